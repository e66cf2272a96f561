package py

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"slices"

	"brine/internal/value"
)

// Equal is Python's ==.
func (m *Machine) Equal(a, b Value) bool { return m.equal(a, b, 0) }

func (m *Machine) equal(a, b Value, depth int) bool {
	depth = m.deeper(depth)
	if x, ok := a.(value.Str); ok {
		if y, ok := b.(value.Str); ok {
			return x == y
		}
	}
	m.use(a)
	m.use(b)
	a, b = basic(a), basic(b)
	same := func(x, y Value) bool { return m.equal(x, y, depth) }
	switch x := a.(type) {
	case value.Tuple:
		y, ok := b.(value.Tuple)
		return ok && slices.EqualFunc(x, y, same)
	case *value.List:
		y, ok := b.(*value.List)
		return ok && (x == y || slices.EqualFunc(x.Items, y.Items, same))
	case *value.Dict:
		y, ok := b.(*value.Dict)
		return ok && (x == y || equalDicts(x, y, same))
	case *Set, View:
		return isSetLike(a) && isSetLike(b) && m.Len(a) == m.Len(b) && m.subset(a, b)
	case *Undefined:
		return IsUndefined(b)
	}
	return value.Equal(a, b)
}

func equalDicts(a, b *value.Dict, same func(x, y Value) bool) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, v := range a.All() {
		if other, ok := b.LookupKey(key); !ok || !same(v, other) {
			return false
		}
	}
	return true
}

// Same is Python's is. Equal scalars count as one object.
func Same(a, b Value) bool {
	if x, ok := a.(value.Tuple); ok {
		y, ok := b.(value.Tuple)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
	}
	return a == nil && b == nil || a != nil && reflect.TypeOf(a).Comparable() && a == b
}

// Compare applies one of Jinja's comparison operators.
func (m *Machine) Compare(op string, a, b Value) bool {
	switch op {
	case "==":
		return m.Equal(a, b)
	case "!=":
		return !m.Equal(a, b)
	case "in":
		return m.Contains(b, a)
	case "not in":
		return !m.Contains(b, a)
	}
	switch order := m.order(op, a, b, 0); op {
	case "<":
		return order == -1
	case "<=":
		return order == -1 || order == 0
	case ">":
		return order == 1
	default:
		return order == 1 || order == 0
	}
}

// unordered is the order of NaN, and of sets that overlap.
const unordered = 2

func (m *Machine) order(op string, a, b Value, depth int) int {
	depth = m.deeper(depth)
	if x, ok := a.(value.Str); ok {
		if y, ok := b.(value.Str); ok {
			return cmp.Compare(x, y)
		}
	}
	a, b = promote(basic(m.Defined(a))), promote(basic(m.Defined(b)))
	if IsNumber(a) && IsNumber(b) {
		return orderNumbers(a, b)
	}
	if isSetLike(a) && isSetLike(b) {
		return m.orderSets(a, b)
	}
	if value.TypeName(a) == value.TypeName(b) {
		if x, ok := value.AsString(a); ok {
			y, _ := value.AsString(b)
			return cmp.Compare(x, y)
		}
		if xs, ok := value.AsItems(a); ok {
			ys, _ := value.AsItems(b)
			return slices.CompareFunc(xs, ys, func(x, y Value) int {
				if m.equal(x, y, depth) {
					return 0
				}
				return m.order(op, x, y, depth)
			})
		}
	}
	panic(Errorf("'%s' not supported between instances of '%s' and '%s'", op, value.TypeName(a), value.TypeName(b)))
}

func orderNumbers(a, b Value) int {
	if x, ok := a.(value.Int); ok {
		if y, ok := b.(value.Int); ok {
			return cmp.Compare(x, y)
		}
	}
	x, y := exact(a), exact(b)
	if x == nil || y == nil {
		return unordered
	}
	return x.Cmp(y)
}

// exact returns a number with no rounding, or nil for NaN.
func exact(number Value) *big.Float {
	f, isFloat := number.(value.Float)
	if !isFloat {
		return new(big.Float).SetInt(ToBig(number))
	}
	if math.IsNaN(float64(f)) {
		return nil
	}
	return big.NewFloat(float64(f))
}

// Sort is Python's stable sort, in place.
func (m *Machine) Sort(items []Value, key func(Value) Value, reverse bool) {
	type keyed struct {
		key, item Value
		position  int
	}
	sorted := make([]keyed, len(items))
	for i, item := range items {
		sorted[i] = keyed{key(item), item, i}
	}
	slices.SortFunc(sorted, func(a, b keyed) int {
		order := m.order("<", a.key, b.key, 0) % unordered
		if reverse {
			order = -order
		}
		return cmp.Or(order, a.position-b.position)
	})
	for i := range sorted {
		items[i] = sorted[i].item
	}
}

// Itself is the key that sorts items as they are.
func Itself(v Value) Value { return v }
