package py

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"brine/internal/value"
)

// promote turns a bool into the integer that it is in Python.
func promote(v Value) Value {
	b, ok := v.(value.Bool)
	switch {
	case !ok:
		return v
	case bool(b):
		return value.Int(1)
	}
	return value.Int(0)
}

// IsNumber reports whether v is a bool, an integer or a float.
func IsNumber(v Value) bool {
	_, isFloat := v.(value.Float)
	return isFloat || IsInteger(v)
}

// IsInteger reports whether v is a bool or an integer.
func IsInteger(v Value) bool {
	switch v.(type) {
	case value.Bool, value.Int, value.BigInt:
		return true
	}
	return false
}

// ToBig returns a value for which IsInteger holds. The result must not be changed.
func ToBig(integer Value) *big.Int {
	if n, ok := integer.(value.BigInt); ok {
		return n.Int
	}
	return big.NewInt(int64(promote(integer).(value.Int)))
}

// Unary applies - or +.
func (m *Machine) Unary(op string, v Value) Value {
	if !IsNumber(m.Defined(v)) {
		Raise("bad operand type for unary %s: '%s'", op, value.TypeName(v))
	}
	if op == "+" {
		return promote(v)
	}
	if f, ok := v.(value.Float); ok {
		return -f
	}
	return m.Binary("-", value.Int(0), v)
}

// Binary applies an arithmetic operator.
func (m *Machine) Binary(op string, a, b Value) Value {
	if format, ok := AsText(a); ok && op == "%" {
		_, escape := a.(Markup)
		return m.Made(Like(a, m.percent(format, b, escape)))
	}
	if head, ok := a.(value.Str); ok && op == "+" && len(head) >= shortText {
		if tail, ok := b.(value.Str); ok {
			return m.extend(head, tail)
		}
	}
	var result Value
	switch x, y := promote(m.Defined(a)), promote(m.Defined(b)); {
	case IsInteger(x) && IsInteger(y):
		result = integerOp(op, x, y)
	case IsNumber(x) && IsNumber(y):
		result = value.Float(floatOp(op, m.Float(x), m.Float(y)))
	case op == "+":
		result = m.add(a, b)
	case op == "*" && IsInteger(y):
		result = repeat(a, m.Index(y))
	case op == "*" && IsInteger(x):
		result = repeat(b, m.Index(x))
	case op == "-" && (isSetLike(a) && isSetLike(b) || isView(a) || isView(b)):
		result = m.NewSet(a).Difference(m.NewSet(b))
	}
	if result == nil {
		Raise("unsupported operand type(s) for %s: '%s' and '%s'", op, value.TypeName(a), value.TypeName(b))
	}
	return m.Made(result)
}

// add joins two sequences, or returns nil.
func (m *Machine) add(a, b Value) Value {
	x, y := basic(a), basic(b)
	if kind := value.TypeName(x); kind != value.TypeName(y) {
		if kind == "str" || kind == "list" || kind == "tuple" {
			Raise(`can only concatenate %s (not "%s") to %s`, kind, value.TypeName(b), kind)
		}
		return nil
	}
	switch x := x.(type) {
	case value.Str:
		if a != x || b != y {
			return m.Escape(a) + m.Escape(b)
		}
		return x + y.(value.Str)
	case value.Bytes:
		return x + y.(value.Bytes)
	case value.Tuple:
		return slices.Concat(x, y.(value.Tuple))
	case *value.List:
		return value.NewList(slices.Concat(x.Items, y.(*value.List).Items)...)
	}
	return nil
}

// repeat repeats a sequence, or returns nil.
func repeat(sequence Value, count int) Value {
	count = max(count, 0)
	if text, ok := value.AsString(basic(sequence)); ok {
		return Like(sequence, Repeat(text, count))
	}
	items, ok := value.AsItems(basic(sequence))
	if !ok {
		return nil
	}
	Times(count, ItemBytes*len(items))
	items = slices.Repeat(items, count)
	if _, isList := sequence.(*value.List); isList {
		return value.NewList(items...)
	}
	return value.Tuple(items)
}

// Repeat is Python's text * count, for a result that must Fit.
func Repeat(text string, count int) string {
	if Times(count, len(text)) == 0 {
		return ""
	}
	return strings.Repeat(text, count)
}

func integerOp(op string, a, b Value) Value {
	x, smallX := a.(value.Int)
	y, smallY := b.(value.Int)
	// Within these bounds nothing overflows.
	if smallX && smallY && max(x, y) <= math.MaxInt32 && min(x, y) >= math.MinInt32 {
		switch {
		case op == "+":
			return x + y
		case op == "-":
			return x - y
		case op == "*":
			return x * y
		case op == "//" && x >= 0 && y > 0:
			return x / y
		case op == "%" && x >= 0 && y > 0:
			return x % y
		}
	}
	return bigOp(op, ToBig(a), ToBig(b))
}

func bigOp(op string, x, y *big.Int) Value {
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "**":
		return power(x, y)
	case "/":
		if y.Sign() == 0 {
			Raise("division by zero")
		}
		quotient, _ := new(big.Rat).SetFrac(x, y).Float64()
		return value.Float(math.Copysign(finite(quotient), float64(x.Sign()|1)*float64(y.Sign())))
	default:
		return floorDivide(op, x, y)
	}
	return integer(z)
}

func floorDivide(op string, x, y *big.Int) Value {
	if y.Sign() == 0 {
		Raise("integer division or modulo by zero")
	}
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if remainder.Sign()*y.Sign() < 0 {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, y)
	}
	if op == "%" {
		return integer(remainder)
	}
	return integer(quotient)
}

func power(x, y *big.Int) Value {
	if y.Sign() < 0 {
		return value.Float(floatOp("**", bigToFloat(x), bigToFloat(y)))
	}
	if x.BitLen() > 1 {
		fitBits(y.BitLen() << 11)
		fitBits((x.BitLen() - 1) * int(y.Int64()))
	}
	return integer(new(big.Int).Exp(x, y, nil))
}

func fitBits(bits int) {
	if bits > MaxIntBits {
		panic(OverLimit.Errorf("an integer has more than %d bits", MaxIntBits))
	}
}

func integer(n *big.Int) Value {
	fitBits(n.BitLen())
	return value.FromBig(n)
}

func bigToFloat(n *big.Int) float64 {
	f, _ := n.Float64()
	return finite(f)
}

func finite(f float64) float64 {
	if math.IsInf(f, 0) {
		Raise("the number is too large for a float")
	}
	return f
}

func floatOp(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "**":
		if x == 0 && y < 0 {
			Raise("0.0 cannot be raised to a negative power")
		}
		if x < 0 && y != math.Trunc(y) {
			Raise("complex numbers are not supported")
		}
		return finite(math.Pow(x, y))
	}
	if y == 0 {
		Raise("float division by zero")
	}
	if op == "/" {
		return x / y
	}
	remainder := math.Mod(x, y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
	}
	if op == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(math.Round((x-remainder)/y), x/y)
}
