package python

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	versionSyntax = `^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|c|rc|alpha|beta|pre|preview)[-_.]?(\d*))?` +
		`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z0-9._-]+))?$`
	requirementSyntax = `^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[[^\]]*\])?\s*(?:@.*|\(?([^;()]*)\)?\s*(;.*)?)$`
	final             = math.MaxInt
)

// version is a version as PEP 440 defines it.
type version struct {
	// release starts with the epoch.
	release []int
	// stage holds the kind and number of a pre-release, the number of a post-release and that of a development release.
	stage [4]int
	local string
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimLeft(text, "-_.abcdefghijklmnopqrstuvwxyz")) // none stands for 0
	return n
}

func parseVersion(text string) (version, bool) {
	parts := regexp.MustCompile(versionSyntax).FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return version{}, false
	}
	v := version{release: []int{number(parts[1])}, stage: [4]int{final, 0, -1, final}, local: parts[7]}
	for part := range strings.SplitSeq(parts[2], ".") {
		v.release = append(v.release, number(part))
	}
	pre, post, dev := parts[3], parts[5], parts[6]
	if pre != "" {
		v.stage[0], v.stage[1] = int(min(pre[0], 'c')), number(parts[4])
	} else if post == "" && dev != "" {
		v.stage[0] = 0
	}
	if post != "" {
		v.stage[2] = number(post)
	}
	if dev != "" {
		v.stage[3] = number(dev)
	}
	return v, true
}

func (v version) prerelease() bool { return v.stage[0] != final || v.stage[3] != final }

// padded is the first n numbers of the release.
func (v version) padded(n int) []int { return slices.Concat(v.release, make([]int, n))[:n] }

func (v version) compareRelease(other version) int {
	n := max(len(v.release), len(other.release))
	return slices.Compare(v.padded(n), other.padded(n))
}

// compare leaves local labels aside.
func (v version) compare(other version) int {
	return cmp.Or(v.compareRelease(other), slices.Compare(v.stage[:], other.stage[:]))
}

// Compare orders two versions. What is no version comes first.
func Compare(a, b string) int {
	versionA, _ := parseVersion(a)
	versionB, _ := parseVersion(b)
	return versionA.compare(versionB)
}

// Prerelease reports whether pip passes over a version unless it is asked for such.
func Prerelease(text string) bool {
	v, ok := parseVersion(text)
	return ok && v.prerelease()
}

// Normalize spells a project's name as indexes do.
func Normalize(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}

// Requirement is one thing to install.
type Requirement struct {
	Text string
	// Project is empty for a path or an address that does not say what it holds.
	Project string
	// Conditional requirements have a marker, which only pip can weigh.
	Conditional bool
	clauses     [][2]string
}

// ParseRequirement reads a name with versions, a path or an address.
func ParseRequirement(text string) (Requirement, error) {
	r := Requirement{Text: text}
	if _, egg, ok := strings.Cut(text, "egg="); ok && strings.Contains(text, "#") {
		text, _, _ = strings.Cut(egg, "&")
	} else if name, _, _ := strings.Cut(text, "@"); strings.Contains(name, "/") || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".whl") {
		if wheel := strings.Split(text[strings.LastIndexByte(text, '/')+1:], "-"); strings.HasSuffix(text, ".whl") && len(wheel) > 2 {
			r.Project, r.clauses = Normalize(wheel[0]), [][2]string{{"==", wheel[1]}}
		}
		return r, nil
	}
	parts := regexp.MustCompile(requirementSyntax).FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return r, fmt.Errorf("'%s' is not a valid requirement", r.Text)
	}
	r.Project, r.Conditional = Normalize(parts[1]), parts[3] != ""
	for clause := range strings.FieldsFuncSeq(strings.ReplaceAll(parts[2], " ", ""), func(c rune) bool { return c == ',' }) {
		wanted := strings.TrimLeft(clause, "<>=!~")
		operator := strings.TrimSuffix(clause, wanted)
		if operator == "=" {
			return r, fmt.Errorf("Invalid version specification in package %s. '=' is not supported, use '==' instead.", r.Text)
		}
		_, valid := parseVersion(strings.TrimSuffix(wanted, ".*"))
		if operator != "===" && (!valid || !slices.Contains([]string{"==", "!=", "~=", "<", "<=", ">", ">="}, operator)) {
			return r, fmt.Errorf("'%s' is not a valid requirement", r.Text)
		}
		r.clauses = append(r.clauses, [2]string{operator, wanted})
	}
	return r, nil
}

// NamesPrerelease reports whether the requirement itself speaks of a pre-release, and so lets pip choose one.
func (r Requirement) NamesPrerelease() bool {
	return slices.ContainsFunc(r.clauses, func(clause [2]string) bool { return Prerelease(clause[1]) })
}

// Allows reports whether a version meets the requirement.
func (r Requirement) Allows(text string) bool {
	return !slices.ContainsFunc(r.clauses, func(clause [2]string) bool { return !meets(text, clause[0], clause[1]) })
}

func meets(text, operator, wantedText string) bool {
	have, valid := parseVersion(text)
	if operator == "===" || !valid {
		return strings.HasPrefix(operator, "==") && strings.EqualFold(text, wantedText)
	}
	prefix, wild := strings.CutSuffix(wantedText, ".*")
	wanted, _ := parseVersion(prefix)
	order, sameRelease := have.compare(wanted), have.compareRelease(wanted) == 0
	startsWith := func(n int) bool { return slices.Equal(have.padded(n), wanted.release[:n]) }
	switch operator {
	case "==", "!=":
		equal := order == 0 && (wanted.local == "" || wanted.local == have.local)
		if wild {
			equal = startsWith(len(wanted.release))
		}
		return equal == (operator == "==")
	case "~=":
		return order >= 0 && startsWith(len(wanted.release)-1)
	case "<":
		return order < 0 && (!sameRelease || !have.prerelease() || wanted.prerelease())
	case ">":
		return order > 0 && (!sameRelease || have.stage[2] < 0 || wanted.stage[2] >= 0)
	case "<=":
		return order <= 0
	}
	return order >= 0
}
