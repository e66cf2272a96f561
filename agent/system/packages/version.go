package packages

import (
	"cmp"
	"slices"
	"strings"

	"brine/internal/target"
)

// Compare orders two versions as the package manager does: -1, 0 or 1.
func (m *Manager) Compare(a, b string, ignoreEpoch bool) int {
	if ignoreEpoch {
		_, a = cutEpoch(a)
		_, b = cutEpoch(b)
	}
	return m.provider.compare(a, b)
}

// Rules say how strictly a wanted version is read.
type Rules struct {
	// IgnoreEpoch, if nil, ignores epochs in tests for equality with a version that has none.
	IgnoreEpoch *bool
	// AllowUpdates lets a newer version pass for an exact one.
	AllowUpdates bool
}

// Satisfies reports whether one of versions meets all of the conditions in wanted, such as ">=1.2,<2".
func (m *Manager) Satisfies(versions []string, wanted string, rules Rules) bool {
	conditions := strings.Split(wanted, ",")
	return slices.ContainsFunc(versions, func(have string) bool {
		return wanted == "" || !slices.ContainsFunc(conditions, func(condition string) bool {
			operator, version := cutOperator(condition)
			if operator == "=" && target.Glob(version, have) {
				return false
			}
			if operator == "=" && rules.AllowUpdates && len(conditions) == 1 {
				operator = ">="
			}
			ignoreEpoch := !strings.ContainsAny(operator, "<>") && !strings.Contains(version, ":")
			if rules.IgnoreEpoch != nil {
				ignoreEpoch = *rules.IgnoreEpoch
			}
			return !holdsFor(operator, m.Compare(have, version, ignoreEpoch))
		})
	})
}

func cutOperator(condition string) (operator, version string) {
	condition = strings.TrimSpace(condition)
	version = strings.TrimLeft(condition, "<>=!")
	if operator = condition[:len(condition)-len(version)]; operator == "" || operator == "==" {
		operator = "="
	}
	return operator, strings.TrimSpace(version)
}

func holdsFor(operator string, order int) bool {
	switch {
	case operator == "!=":
		return order != 0
	case order < 0:
		return strings.Contains(operator, "<")
	case order > 0:
		return strings.Contains(operator, ">")
	}
	return strings.Contains(operator, "=")
}

func cutEpoch(version string) (epoch, rest string) {
	if epoch, rest, ok := strings.Cut(version, ":"); ok {
		return epoch, rest
	}
	return "", version
}

func cutRelease(version string) (upstream, release string) {
	if i := strings.LastIndexByte(version, '-'); i >= 0 {
		return version[:i], version[i+1:]
	}
	return version, ""
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// span parts text after its leading bytes of one class.
func span(text string, class func(byte) bool) (head, rest string) {
	i := 0
	for i < len(text) && class(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// compareDigits compares numbers of any length.
func compareDigits(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func (apt) compare(a, b string) int {
	epochA, a := cutEpoch(a)
	epochB, b := cutEpoch(b)
	a, revisionA := cutRelease(a)
	b, revisionB := cutRelease(b)
	return cmp.Or(compareDigits(epochA, epochB), compareDebianPart(a, b), compareDebianPart(revisionA, revisionB))
}

func compareDebianPart(a, b string) int {
	notDigit := func(c byte) bool { return !isDigit(c) }
	for a != "" || b != "" {
		var headA, headB string
		headA, a = span(a, notDigit)
		headB, b = span(b, notDigit)
		for i := range max(len(headA), len(headB)) {
			if order := cmp.Compare(debianWeight(headA, i), debianWeight(headB, i)); order != 0 {
				return order
			}
		}
		headA, a = span(a, isDigit)
		headB, b = span(b, isDigit)
		if order := compareDigits(headA, headB); order != 0 {
			return order
		}
	}
	return 0
}

// debianWeight puts a tilde before the end, the end before letters, and letters before the rest.
func debianWeight(text string, i int) int {
	switch {
	case i >= len(text):
		return 0
	case text[i] == '~':
		return -1
	case isLetter(text[i]):
		return int(text[i])
	}
	return int(text[i]) + 256
}

func (dnf) compare(a, b string) int {
	epochA, a := cutEpoch(a)
	epochB, b := cutEpoch(b)
	a, releaseA := cutRelease(a)
	b, releaseB := cutRelease(b)
	if releaseA == "" || releaseB == "" {
		releaseA, releaseB = "", ""
	}
	return cmp.Or(compareDigits(epochA, epochB), compareRPMPart(a, b), compareRPMPart(releaseA, releaseB))
}

func compareRPMPart(a, b string) int {
	separator := func(c byte) bool { return !isDigit(c) && !isLetter(c) && c != '~' && c != '^' }
	for {
		_, a = span(a, separator)
		_, b = span(b, separator)
		if order := cmp.Compare(rpmWeight(a), rpmWeight(b)); order != 0 || a == "" {
			return order
		}
		class, compare := isLetter, strings.Compare
		if isDigit(a[0]) {
			class, compare = isDigit, compareDigits
		} else if !isLetter(a[0]) {
			a, b = a[1:], b[1:]
			continue
		}
		var headA, headB string
		headA, a = span(a, class)
		headB, b = span(b, class)
		if order := compare(headA, headB); order != 0 {
			return order
		}
	}
}

// rpmWeight orders what may come next: a tilde, the end, a caret, letters, digits.
func rpmWeight(rest string) int {
	switch {
	case rest == "":
		return 1
	case rest[0] == '~':
		return 0
	case rest[0] == '^':
		return 2
	case isLetter(rest[0]):
		return 3
	}
	return 4
}
