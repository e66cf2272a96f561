package py

import (
	"strings"

	"brine/internal/value"
)

// percentArgs is the right side of the % operator.
type percentArgs struct {
	*Machine
	whole Value
	left  []Value
}

func (a *percentArgs) take() Value {
	if len(a.left) == 0 {
		Raise("not enough arguments for format string")
	}
	v := a.left[0]
	a.left = a.left[1:]
	return v
}

// percent is Python's format % operand.
func (m *Machine) percent(format string, operand Value, escape bool) string {
	args := percentArgs{Machine: m, whole: operand, left: []Value{operand}}
	if tuple, ok := basic(operand).(value.Tuple); ok {
		args.left = tuple
	}
	var out Builder
	for {
		m.Step()
		plain, rest, found := strings.Cut(format, "%")
		out.Add(plain)
		if format = rest; !found {
			break
		}
		if cutByte(&format, "%") != 0 {
			out.Add("%")
			continue
		}
		s := args.parse(&format)
		v := args.take()
		if escape && s.verb == 's' {
			v = m.Escape(v)
		}
		out.Add(m.percentField(s, v))
	}
	// Python lets anything with items go unused, since it may be there for %(name)s.
	if kind := value.TypeName(operand); len(args.left) > 0 && kind != "dict" && kind != "list" {
		Raise("not all arguments converted during string formatting")
	}
	return out.String()
}

// parse removes what follows a % from format.
func (a *percentArgs) parse(format *string) spec {
	if cutByte(format, "(") != 0 {
		a.choose(format)
	}
	s := spec{precision: -1}
	for flag := cutByte(format, "-+ #0"); flag != 0; flag = cutByte(format, "-+ #0") {
		switch flag {
		case '-':
			s.align = '<'
		case '#':
			s.alternate = true
		case '0':
			s.zero = true
		default:
			s.sign = max(s.sign, flag)
		}
	}
	if s.width = a.size(format); s.width < 0 {
		s.width, s.align = -s.width, '<'
	}
	if cutByte(format, ".") != 0 {
		s.precision = max(a.size(format), 0)
	}
	cutByte(format, "hlL")
	if *format == "" {
		Raise("incomplete format")
	}
	if s.verb = cutByte(format, "srcadiuoxXeEfFgG"); s.verb == 0 {
		Raise("unsupported format character '%s'", Substring(*format, 0, 1))
	}
	return s
}

func (a *percentArgs) choose(format *string) {
	name, rest, closed := strings.Cut(*format, ")")
	d, isDict := a.Defined(a.whole).(*value.Dict)
	switch {
	case !isDict:
		Raise("format requires a mapping")
	case !closed:
		Raise("incomplete format key")
	case !d.Has(name):
		Raise("KeyError: '%s'", name)
	}
	*format, a.left = rest, []Value{d.Get(name)}
}

func (a *percentArgs) size(format *string) int {
	if cutByte(format, "*") == 0 {
		return cutSize(format)
	}
	size := a.Index(a.take())
	Fit(max(size, -size))
	return size
}

func (m *Machine) percentField(s spec, v Value) string {
	if strings.IndexByte("srac", s.verb) >= 0 {
		if s.align == 0 {
			s.align = '>'
		}
		return s.text(m.convert(v, s.verb))
	}
	if s.zero && s.align == 0 {
		s.fill = "0"
	}
	if strings.IndexByte("eEfFgG", s.verb) >= 0 {
		return s.float(m.Float(v))
	}
	n, ok := m.ToInt(v)
	if !ok || !IsNumber(v) || !IsInteger(v) && strings.IndexByte("oxX", s.verb) >= 0 {
		Raise("%%%c format: a real number is required, not %s", s.verb, value.TypeName(v))
	}
	return s.integer(ToBig(n))
}

// convert applies the s, r, a or c of a format.
func (m *Machine) convert(v Value, conversion byte) string {
	switch conversion {
	case 'r':
		return m.Repr(v)
	case 'a':
		return escapeNonASCII(m.Repr(v))
	case 'c':
		if text, ok := AsText(v); !ok || runeCount(text) != 1 {
			return character(m.Index(v))
		}
	}
	return m.Text(v)
}
