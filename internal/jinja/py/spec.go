package py

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"brine/internal/value"
)

// spec says how to write one value, for both % and format. Zero bytes are options not given.
type spec struct {
	fill                  string
	align, sign, grouping byte
	alternate, zero       bool
	width, precision      int // precision is -1 if not given
	verb                  byte
}

// cutByte removes the first byte of text if it is one of choices, and returns it or 0.
func cutByte(text *string, choices string) byte {
	if *text == "" || strings.IndexByte(choices, (*text)[0]) < 0 {
		return 0
	}
	c := (*text)[0]
	*text = (*text)[1:]
	return c
}

// cutSize removes the digits that text starts with, and returns their value or 0.
func cutSize(text *string) int {
	size := 0
	for digit := cutByte(text, allDigits[:10]); digit != 0; digit = cutByte(text, allDigits[:10]) {
		size = size*10 + int(digit-'0')
		Fit(size)
	}
	return size
}

func parseSpec(text string) spec {
	s, rest := spec{precision: -1}, text
	_, size := utf8.DecodeRuneInString(rest)
	if after := rest[size:]; cutByte(&after, "<>=^") != 0 {
		s.fill, rest = rest[:size], rest[size:]
	}
	s.align, s.sign = cutByte(&rest, "<>=^"), cutByte(&rest, "+- ")
	s.alternate, s.zero = cutByte(&rest, "#") != 0, cutByte(&rest, "0") != 0
	s.width, s.grouping = cutSize(&rest), cutByte(&rest, ",_")
	if cutByte(&rest, ".") != 0 {
		s.precision = cutSize(&rest)
	}
	if s.verb = cutByte(&rest, "bcdeEfFgGnosxX%"); rest != "" {
		Raise("Invalid format specifier '%s'", text)
	}
	if s.grouping == ',' && strings.IndexByte("bcnoxX", s.verb) >= 0 {
		Raise("Cannot specify ',' with '%c'.", s.verb)
	}
	if s.zero {
		s.fill = cmp.Or(s.fill, "0")
	}
	return s
}

// Format is Python's format(v, text).
func (m *Machine) Format(v Value, text string) string {
	if text == "" {
		return m.Text(v)
	}
	s := parseSpec(text)
	is := func(verbs string) bool { return strings.IndexByte(verbs, s.verb) >= 0 }
	switch content, isText := AsText(m.Defined(v)); {
	case isText && is("\x00s") && s.sign == 0 && s.grouping == 0 && s.align != '=':
		return s.text(content)
	case IsInteger(v) && is("c"):
		return s.pad("", character(m.Index(v)), '>')
	case IsInteger(v) && is("\x00bdnoxX") && s.precision < 0:
		return s.integer(ToBig(v))
	case IsNumber(v) && is("eEfFgG%") || IsNumber(v) && !IsInteger(v) && is("\x00n"):
		return s.float(m.Float(v))
	}
	panic(Errorf("Unknown format code '%s' for object of type '%s'", text, value.TypeName(v)))
}

func (s spec) pad(prefix, body string, usual byte) string {
	fill, gap := cmp.Or(s.fill, " "), max(s.width-runeCount(prefix)-runeCount(body), 0)
	switch cmp.Or(s.align, usual) {
	case '<':
		return prefix + body + Repeat(fill, gap)
	case '^':
		return Repeat(fill, gap/2) + prefix + body + Repeat(fill, gap-gap/2)
	case '=':
		return prefix + Repeat(fill, gap) + body
	}
	return Repeat(fill, gap) + prefix + body
}

func (s spec) text(text string) string {
	if s.precision >= 0 {
		text = Substring(text, 0, s.precision)
	}
	return s.pad("", text, '<')
}

func (s spec) integer(n *big.Int) string {
	base, group, prefix := 10, 3, ""
	if i := strings.IndexByte("boxX", s.verb); i >= 0 {
		base, group = [...]int{2, 8, 16, 16}[i], 4
		if s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := new(big.Int).Abs(n).Text(base)
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.number(n.Sign() < 0, prefix, Repeat("0", s.precision-len(digits))+digits, "", group)
}

func (s spec) float(f float64) string {
	text := s.floatDigits(math.Abs(f))
	if s.verb >= 'A' && s.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	tail := strings.TrimLeft(text, allDigits[:10])
	whole := text[:len(text)-len(tail)]
	if s.alternate && whole != "" && !strings.HasPrefix(tail, ".") {
		tail = "." + tail
	}
	return s.number(math.Signbit(f) && !math.IsNaN(f), "", whole, tail, 3)
}

func (s spec) floatDigits(f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) || s.verb == 0 && s.precision < 0 {
		return value.Repr(value.Float(f))
	}
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	switch s.verb {
	case 'e', 'E', 'f', 'F':
		return strconv.FormatFloat(f, s.verb|0x20, precision, 64)
	case '%':
		return strconv.FormatFloat(f*100, 'f', precision, 64) + "%"
	}
	return s.generalDigits(f, max(precision, 1))
}

// generalDigits is the g format. With no verb, a whole number keeps its ".0".
func (s spec) generalDigits(f float64, precision int) string {
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	size, _ := strconv.Atoi(exponent)
	suffix := "e" + exponent
	if size >= -4 && (size < precision-1 || size < precision && s.verb != 0) {
		digits, suffix = strconv.FormatFloat(f, 'f', precision-1-size, 64), ""
	}
	if !s.alternate && strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if s.verb == 0 && suffix == "" && !strings.Contains(digits, ".") {
		suffix = ".0"
	}
	return digits + suffix
}

func (s spec) number(negative bool, prefix, whole, tail string, group int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	usual := byte('>')
	if s.zero {
		usual = '='
	}
	if s.grouping != 0 {
		if room := s.width - len(prefix) - len(tail); s.fill == "0" && cmp.Or(s.align, usual) == '=' {
			whole = Repeat("0", room-(room-1)/(group+1)-len(whole)) + whole
		}
		whole = grouped(whole, group, s.grouping)
	}
	return s.pad(prefix, whole+tail, usual)
}

func grouped(digits string, group int, separator byte) string {
	var out []byte
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%group == 0 {
			out = append(out, separator)
		}
		out = append(out, digits[i])
	}
	return string(out)
}
