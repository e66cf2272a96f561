package py

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// TrimSpace is Python's strip.
func TrimSpace(text string) string { return strings.TrimFunc(text, syntax.IsSpace) }

// withoutUnderscores drops those that Python allows in a number: single ones between digits.
func withoutUnderscores(text, digits string) (string, bool) {
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 ||
			strings.IndexByte(digits, text[i-1]) < 0 || strings.IndexByte(digits, text[i+1]) < 0) {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), true
}

const allDigits = "0123456789abcdefghijklmnopqrstuvwxyz"

// ParseInt is Python's int(text, base).
func ParseInt(text string, base int) (Value, bool) {
	text = strings.ToLower(TrimSpace(text))
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	for i, prefix := range [...]string{"0b", "0o", "0x"} {
		if named := [...]int{2, 8, 16}[i]; strings.HasPrefix(text, prefix) && (base == 0 || base == named) {
			text, base = strings.TrimPrefix(text[2:], "_"), named
			break
		}
	}
	if base == 0 && (!strings.HasPrefix(text, "0") || strings.Trim(text, "0_") == "") {
		base = 10
	}
	text, ok := withoutUnderscores(text, allDigits)
	if !ok || base < 2 || base > len(allDigits) || len(text) > MaxIntBits/6 || strings.ContainsAny(text, "+-") {
		return nil, false
	}
	n, ok := new(big.Int).SetString(text, base)
	if !ok {
		return nil, false
	}
	if negative {
		n.Neg(n)
	}
	return value.FromBig(n), true
}

// ToFloat is Python's float(v), with false where that would raise.
func (m *Machine) ToFloat(v Value) (float64, bool) {
	switch v := promote(basic(m.Defined(v))).(type) {
	case value.Float:
		return float64(v), true
	case value.Int:
		return float64(v), true
	case value.BigInt:
		return bigToFloat(v.Int), true
	case value.Str, value.Bytes:
		text, _ := value.AsString(v)
		text, ok := withoutUnderscores(TrimSpace(text), allDigits[:10])
		f, err := strconv.ParseFloat(text, 64)
		return f, ok && !strings.ContainsAny(text, "xX") && (err == nil || errors.Is(err, strconv.ErrRange))
	}
	return 0, false
}

// Float returns v, which must be a number.
func (m *Machine) Float(v Value) float64 {
	f, _ := m.ToFloat(v)
	if !IsNumber(v) {
		Raise("must be real number, not %s", value.TypeName(v))
	}
	return f
}

// ToInt is Python's int(v), with false where that would raise.
func (m *Machine) ToInt(v Value) (Value, bool) {
	switch v := promote(basic(m.Defined(v))).(type) {
	case value.Int, value.BigInt:
		return v, true
	case value.Float:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return nil, false
		}
		n, _ := big.NewFloat(float64(v)).Int(nil)
		return value.FromBig(n), true
	case value.Str, value.Bytes:
		text, _ := value.AsString(v)
		return ParseInt(text, 10)
	}
	return nil, false
}

// Round is Python's round(number, digits), which takes a half to the even side.
func (m *Machine) Round(number Value, digits int) Value {
	f, isFloat := number.(value.Float)
	if !isFloat && !IsInteger(m.Defined(number)) {
		Raise("type %s doesn't define __round__ method", value.TypeName(number))
	}
	if !isFloat && digits >= 0 {
		return promote(number)
	}
	if digits >= 0 || math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		// Formatting rounds the exact value; no float has more decimals than this.
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'f', min(digits, 1100), 64), 64)
		return value.Float(rounded)
	}
	unit := power(big.NewInt(10), big.NewInt(int64(-digits)))
	quotient := m.Binary("//", number, unit)
	twice := m.Binary("*", m.Binary("%", number, unit), value.Int(2))
	if m.Compare(">", twice, unit) || m.Equal(twice, unit) && m.Truth(m.Binary("%", quotient, value.Int(2))) {
		quotient = m.Binary("+", quotient, value.Int(1))
	}
	return m.Binary("*", quotient, unit)
}

func numberMethods() (integers, floats Table) {
	integers, floats = Table{}, Table{}
	integers.Def("bit_length", "", func(c Call) Value { return value.Int(ToBig(c.Self).BitLen()) })
	floats.Def("is_integer", "", func(c Call) Value {
		return value.Bool(math.Mod(c.Float(c.Self), 1) == 0)
	})
	return integers, floats
}
