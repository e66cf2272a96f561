package pyre

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MaxResult bounds what Sub may build, in bytes.
const MaxResult = 64 << 20

// part is a piece of a replacement: literal text, or else a group.
type part struct {
	text  string
	group int
}

// Sub is re.sub, with \1 and \g<name> in replacement. A count of 0 replaces every occurrence.
func (r *Regexp) Sub(replacement, text string, count int) (string, error) {
	parts, err := r.parseReplacement(replacement)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	runes, done := []rune(text), 0
	for match, err := range r.each(text, count) {
		if err != nil {
			return "", err
		}
		out.WriteString(string(runes[done:match.Groups[0].Start]))
		done = match.Groups[0].End
		for _, p := range parts {
			if p.text == "" {
				p.text = match.Groups[p.group].Text
			}
			if out.WriteString(p.text); out.Len() > MaxResult {
				return "", fmt.Errorf("the replaced text is larger than %d MiB", MaxResult>>20)
			}
		}
	}
	return out.String() + string(runes[done:]), nil
}

func (r *Regexp) parseReplacement(rest string) ([]part, error) {
	var parts []part
	for {
		literal, escaped, found := strings.Cut(rest, `\`)
		if literal != "" {
			parts = append(parts, part{text: literal})
		}
		if !found {
			return parts, nil
		}
		p, size, err := r.parseEscape(escaped)
		if err != nil {
			return nil, err
		}
		parts, rest = append(parts, p), escaped[size:]
	}
}

// parseEscape reads what follows a backslash, and says how many bytes that was.
func (r *Regexp) parseEscape(text string) (p part, size int, err error) {
	if text == "" {
		return p, 0, errors.New("bad escape (end of pattern)")
	}
	octal := min(3, len(text)-len(strings.TrimLeft(text, "01234567")))
	digits := min(2, len(text)-len(strings.TrimLeft(text, "0123456789")))
	switch c := text[0]; {
	case strings.HasPrefix(text, "g<") && strings.Contains(text, ">"):
		end := strings.Index(text, ">")
		p.group, err = groupNumber(r.names, text[2:end])
		return p, end + 1, err
	case c == '0' || octal == 3:
		code, err := strconv.ParseUint(text[:octal], 8, 8)
		return part{text: string(rune(code))}, octal, err
	case digits > 0:
		p.group, err = groupNumber(r.names, text[:digits])
		return p, digits, err
	case strings.IndexByte(`abfnrtv\`, c) >= 0:
		i := strings.IndexByte(`abfnrtv\`, c)
		return part{text: "\a\b\f\n\r\t\v\\"[i : i+1]}, 1, nil
	case c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z':
		return p, 0, fmt.Errorf(`bad escape \%c`, c)
	}
	return part{text: `\`}, 0, nil
}
