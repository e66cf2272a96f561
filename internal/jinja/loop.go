package jinja

import (
	"fmt"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func (r *render) runFor(node *syntax.For, over value.Value, s *scope, depth int) flow {
	l := &loop{render: r, node: node, outer: s, file: r.here.File, depth: depth, source: r.Iter(over), index: -1}
	if node.Where != nil {
		l.source = r.where(node, l.source, s)
	}
	inner, completed := s.child(), false
	for l.advance() {
		r.here.Line = node.Line()
		inner.variables = inner.variables[:0]
		r.assign(node.Target, l.current, inner)
		if node.UsesLoop {
			inner.set("loop", l)
		}
		ended := r.run(node.Body, inner)
		if ended == broke {
			break
		}
		// As in Jinja2, a pass that continue cut short does not rule out the else.
		completed = completed || ended == finished
	}
	if completed || node.Else == nil {
		return finished
	}
	return r.run(node.Else, s.child())
}

// where tests each item only when the loop asks for it, so the test sees what the body did.
func (r *render) where(node *syntax.For, next py.Next, s *scope) py.Next {
	inner := s.child()
	return func() (value.Value, bool) {
		line := r.here.Line
		r.here.Line = node.Line()
		item, ok := next()
		for ; ok; item, ok = next() {
			if r.assign(node.Target, item, inner); r.Truth(r.eval(node.Where, inner)) {
				break
			}
		}
		r.here.Line = line
		return item, ok
	}
}

// loop is the state of a for tag, and its loop variable.
type loop struct {
	render *render
	node   *syntax.For
	outer  *scope
	file   string
	depth  int

	source            py.Next
	ahead             []value.Value // taken from source, but not yet reached
	index             int
	previous, current value.Value
	lastChanged       value.Value
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) String() string { return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, l.Len()) }

func (l *loop) advance() bool {
	var item value.Value
	ok := len(l.ahead) > 0
	if ok {
		item, l.ahead = l.ahead[0], l.ahead[1:]
	} else if item, ok = l.source(); !ok {
		return false
	}
	l.previous, l.current = l.current, item
	l.index++
	return true
}

func (l *loop) hasNext() bool {
	if len(l.ahead) == 0 {
		if item, ok := l.source(); ok {
			l.ahead = append(l.ahead, item)
		}
	}
	return len(l.ahead) > 0
}

// Len is the number of passes in all.
func (l *loop) Len() int {
	rest := l.render.Drain(l.source)
	l.ahead = append(l.ahead, rest...)
	return l.index + 1 + len(l.ahead)
}

func (l *loop) Attr(m *py.Machine, name string) (value.Value, bool) {
	switch name {
	case "index":
		return value.Int(l.index + 1), true
	case "index0":
		return value.Int(l.index), true
	case "revindex":
		return value.Int(l.Len() - l.index), true
	case "revindex0":
		return value.Int(l.Len() - l.index - 1), true
	case "first":
		return value.Bool(l.index == 0), true
	case "last":
		return value.Bool(!l.hasNext()), true
	case "length":
		return value.Int(l.Len()), true
	case "depth":
		return value.Int(l.depth + 1), true
	case "depth0":
		return value.Int(l.depth), true
	case "previtem":
		if l.index == 0 {
			return m.Missing("there is no previous item"), true
		}
		return l.previous, true
	case "nextitem":
		if !l.hasNext() {
			return m.Missing("there is no next item"), true
		}
		return l.ahead[0], true
	case "cycle":
		return py.Func(l.cycle), true
	case "changed":
		return py.Func(l.changed), true
	}
	return nil, false
}

func (l *loop) cycle(_ *py.Machine, args py.Args) value.Value {
	if len(args.Positional) == 0 {
		py.Raise("no items for cycling given")
	}
	return args.Positional[l.index%len(args.Positional)]
}

func (l *loop) changed(m *py.Machine, args py.Args) value.Value {
	before := l.lastChanged
	l.lastChanged = value.Tuple(args.Positional)
	return value.Bool(!m.Equal(before, l.lastChanged))
}

// Call runs a recursive loop one level further down.
func (l *loop) Call(_ *py.Machine, args py.Args) value.Value {
	if !l.node.Recursive {
		py.Raise("The loop must have the 'recursive' marker to be called recursively.")
	}
	if len(args.Positional) != 1 {
		py.Raise("loop() takes one argument")
	}
	r := l.render
	start := len(r.out)
	r.push("called", l.file)
	r.runFor(l.node, args.Positional[0], l.outer, l.depth+1)
	r.pop()
	return r.cut(start)
}
