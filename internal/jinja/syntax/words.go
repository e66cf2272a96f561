package syntax

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/value"
)

// maxDigits is Python's limit on an integer written out.
const maxDigits = 4300

// word reads one token inside a tag. brackets holds the closers still owed.
func (l *lexer) word(brackets []byte) []byte {
	rest := l.rest()
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case first >= '0' && first <= '9':
		l.number()
	case first == '_' || unicode.IsLetter(first):
		size := len(rest) - len(strings.TrimLeftFunc(rest, isNameRune))
		l.emit(name, rest[:size], nil)
		l.pos += size
	case first == '\'' || first == '"':
		l.quoted()
	case strings.ContainsRune("+-*/%~[](){}=<>.:|,;", first) || strings.HasPrefix(rest, "!="):
		return l.operator(brackets)
	default:
		fail(l.line, "unexpected char %s", value.Repr(value.Str(first)))
	}
	return brackets
}

func isNameRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func (l *lexer) operator(brackets []byte) []byte {
	rest := l.rest()
	op := rest[:min(2, len(rest))]
	switch op {
	case "//", "**", "==", "!=", ">=", "<=":
	default:
		op = rest[:1]
	}
	if i := strings.Index("([{", op); i >= 0 {
		brackets = append(brackets, ")]}"[i])
	} else if strings.ContainsAny(op, ")]}") {
		if len(brackets) == 0 {
			fail(l.line, "unexpected '%s'", op)
		}
		if owed := brackets[len(brackets)-1]; owed != op[0] {
			fail(l.line, "unexpected '%s', expected '%c'", op, owed)
		}
		brackets = brackets[:len(brackets)-1]
	}
	l.emit(operator, op, nil)
	l.pos += len(op)
	return brackets
}

const decimalDigits = "0123456789"

// digitsEnd skips digits, and single underscores between them, from start.
func digitsEnd(text string, start int, digits string) int {
	end := start
	for end < len(text) {
		next := end
		if text[end] == '_' && end > 0 && end+1 < len(text) {
			next++
		}
		if strings.IndexByte(digits, text[next]) < 0 {
			break
		}
		end = next + 1
	}
	return end
}

func floatEnd(text string) int {
	startsDigits := func(i int) bool { return i < len(text) && text[i] >= '0' && text[i] <= '9' }
	whole := digitsEnd(text, 0, decimalDigits)
	end := whole
	if startsDigits(end+1) && text[end] == '.' {
		end = digitsEnd(text, end+1, decimalDigits)
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		exponent := end + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if startsDigits(exponent) {
			end = digitsEnd(text, exponent, decimalDigits)
		}
	}
	if end == whole {
		return 0
	}
	return end
}

func integerEnd(text string) int {
	if text[0] != '0' {
		return digitsEnd(text, 0, decimalDigits)
	}
	if len(text) > 2 {
		if i := strings.IndexByte("box", text[1]|0x20); i >= 0 {
			if end := digitsEnd(text, 2, [...]string{"01", "01234567", decimalDigits + "abcdefABCDEF"}[i]); end > 2 {
				return end
			}
		}
	}
	return digitsEnd(text, 0, "0")
}

func (l *lexer) number() {
	rest := l.rest()
	// In a.0.1 the digits are two indexes.
	if end := floatEnd(rest); end > 0 && l.source[l.pos-1] != '.' {
		// The only possible error is overflow, and Python too reads that as infinity.
		f, _ := strconv.ParseFloat(strings.ReplaceAll(rest[:end], "_", ""), 64)
		l.emit(number, "float", value.Float(f))
		l.pos += end
		return
	}
	end := integerEnd(rest)
	if end > maxDigits {
		fail(l.line, "an integer has more than %d digits", maxDigits)
	}
	n, _ := new(big.Int).SetString(strings.ReplaceAll(rest[:end], "_", ""), 0)
	l.emit(number, "integer", value.FromBig(n))
	l.pos += end
}

func (l *lexer) quoted() {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case rest[0]:
			l.emit(quoted, l.unescape(l.withNewlines(rest[1:i])), nil)
			l.moveTo(l.pos + i + 1)
			return
		}
	}
	fail(l.line, "unexpected char %s: the string is never closed", value.Repr(value.Str(rest[:1])))
}

// unescape follows Python, where an unknown escape such as \d keeps its backslash.
func (l *lexer) unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for {
		plain, escape, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found || escape == "" {
			return out.String()
		}
		text = l.escape(&out, escape)
	}
}

// escape writes the escape that text starts with, and returns the rest.
func (l *lexer) escape(out *strings.Builder, text string) string {
	c := text[0]
	if i := strings.IndexByte(`\'"abfnrtv`, c); i >= 0 {
		out.WriteByte("\\'\"\a\b\f\n\r\t\v"[i])
		return text[1:]
	}
	switch {
	case c == '\n':
		return text[1:]
	case c >= '0' && c <= '7':
		head := text[:min(3, len(text))]
		size := len(head) - len(strings.TrimLeft(head, "01234567"))
		code, _ := strconv.ParseUint(text[:size], 8, 32)
		out.WriteRune(rune(code))
		return text[size:]
	case c == 'x' || c == 'u' || c == 'U':
		end := 1 + 2<<strings.IndexByte("xuU", c)
		code, err := strconv.ParseUint(text[1:min(end, len(text))], 16, 32)
		if err != nil || end > len(text) || code > unicode.MaxRune {
			fail(l.line, `truncated or illegal \%c escape`, c)
		}
		out.WriteRune(rune(code))
		return text[end:]
	case c == 'N':
		fail(l.line, `the \N{name} escape is not supported; write \u and the code`)
	}
	out.WriteByte('\\')
	return text
}
