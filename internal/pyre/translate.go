package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

// translator rewrites Python's syntax as .NET's, which the engine reads. Named
// groups lose their names on the way, since .NET would number them last.
type translator struct {
	rest    string
	flags   Flags
	names   []string
	inClass bool
	out     strings.Builder
}

func (t *translator) options() regexp2.RegexOptions {
	var options regexp2.RegexOptions
	if t.flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	if t.flags&Multiline != 0 {
		options |= regexp2.Multiline
	}
	if t.flags&DotAll != 0 {
		options |= regexp2.Singleline
	}
	return options
}

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	c := t.rest[:size]
	t.rest = t.rest[size:]
	return c
}

func (t *translator) until(end string) string {
	var text string
	text, t.rest, _ = strings.Cut(t.rest, end)
	return text
}

func (t *translator) run() error {
	t.leadingFlags()
	for t.rest != "" {
		piece, err := t.piece()
		if err != nil {
			return err
		}
		t.out.WriteString(piece)
	}
	return nil
}

func (t *translator) leadingFlags() {
	for strings.HasPrefix(t.rest, "(?") {
		letters, rest, closed := strings.Cut(t.rest[2:], ")")
		if !closed || letters == "" || strings.Trim(letters, "aimsux") != "" {
			return
		}
		for _, letter := range letters {
			t.flags |= map[rune]Flags{'a': ASCII, 'i': IgnoreCase, 'm': Multiline, 's': DotAll, 'x': Verbose}[letter]
		}
		t.rest = rest
	}
}

func (t *translator) piece() (string, error) {
	switch c := t.next(); {
	case c == `\`:
		return t.escape()
	case t.inClass && c == "[":
		return `\[`, nil
	case t.inClass:
		t.inClass = c != "]"
		return c, nil
	case c == "[":
		t.inClass = true
		if t.take("^") {
			c += "^"
		}
		if t.take("]") {
			c += `\]`
		}
		return c, nil
	case c == "(":
		return t.group()
	case c == "{" && strings.HasPrefix(t.rest, ",") && strings.HasPrefix(strings.TrimLeft(t.rest[1:], "0123456789"), "}"):
		return "{0", nil
	case t.flags&Verbose != 0 && c == "#":
		t.until("\n")
		return "", nil
	case t.flags&Verbose != 0 && strings.ContainsAny(c, " \t\n\r\f\v"):
		return "", nil
	default:
		return c, nil
	}
}

func (t *translator) group() (string, error) {
	switch {
	case t.take("?P<"):
		name := t.until(">")
		if slices.Contains(t.names, name) {
			return "", fmt.Errorf("missing or repeated group name '%s'", name)
		}
		t.names = append(t.names, name)
	case t.take("?P="):
		number, err := groupNumber(t.names, t.until(")"))
		return fmt.Sprintf(`(?:\%d)`, number), err
	case t.take("?("):
		number, err := groupNumber(t.names, t.until(")"))
		return fmt.Sprintf(`(?(%d)`, number), err
	case t.take("?#"):
		t.until(")")
		return "", nil
	case strings.HasPrefix(t.rest, "?<=") || strings.HasPrefix(t.rest, "?<!"):
	case t.take("?<") || t.take("?'"):
		return "", errors.New("a named group is written (?P<name>...)")
	case !strings.HasPrefix(t.rest, "?"):
		t.names = append(t.names, "")
	}
	return "(", nil
}

func groupNumber(names []string, name string) (int, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		number = slices.Index(names, name)
	}
	if name == "" || number < 0 || number >= len(names) {
		return 0, fmt.Errorf("invalid group reference '%s'", name)
	}
	return number, nil
}

func (t *translator) escape() (string, error) {
	switch c := t.next(); {
	case c == "":
		return "", errors.New("bad escape (end of pattern)")
	case c == "Z":
		return `\z`, nil
	case c == "-":
		return `\x2d`, nil
	case c == "_" || len(c) > 1:
		return c, nil
	case c == "U" && len(t.rest) >= 8:
		code, err := strconv.ParseUint(t.rest[:8], 16, 21)
		t.rest = t.rest[8:]
		return Escape(string(rune(code))), err
	case t.flags&ASCII != 0 && strings.ContainsAny(c, "dswDSW"):
		return t.asciiClass(c), nil
	case strings.ContainsAny(c, "cekpzGP"):
		return "", fmt.Errorf(`bad escape \%s`, c)
	default:
		return `\` + c, nil
	}
}

func (t *translator) asciiClass(letter string) string {
	const beyond = "-\U0010ffff"
	members := map[string]string{
		"d": `0-9`, "D": `\x00-/:` + beyond,
		"s": `\t-\r `, "S": `\x00-\x08\x0e-\x1f!` + beyond,
		"w": `0-9A-Z_a-z`, "W": `\x00-/:-@\x5b-\x5e\x60\x7b` + beyond,
	}[letter]
	if t.inClass {
		return members
	}
	return "[" + members + "]"
}
