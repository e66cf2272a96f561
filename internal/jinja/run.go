package jinja

import (
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// flow is how a list of statements ended.
type flow uint8

const (
	finished flow = iota
	broke
	continued
)

func (r *render) run(body []syntax.Stmt, s *scope) flow {
	r.Enter()
	ended := finished
	for i := 0; i < len(body) && ended == finished; i++ {
		r.here.Line = body[i].Line()
		ended = r.runStatement(body[i], s)
	}
	r.Leave()
	return ended
}

func (r *render) runStatement(statement syntax.Stmt, s *scope) flow {
	switch st := statement.(type) {
	case *syntax.Text:
		r.Step()
		r.write(st.Text)
	case *syntax.Print:
		r.print(r.eval(st.Value, s))
	case *syntax.If:
		if r.Truth(r.eval(st.Test, s)) {
			return r.run(st.Then, s)
		}
		return r.run(st.Else, s)
	case *syntax.Set:
		return r.unlessLeft(st.Value, s, func(v value.Value) { r.assign(st.Target, v, s) })
	case *syntax.FilterBlock:
		return r.unlessLeft(st.Value, s, func(v value.Value) { r.write(r.Text(v)) })
	case *syntax.Do:
		r.eval(st.Value, s)
	case *syntax.For:
		return r.runFor(st, r.eval(st.Over, s), s, 0)
	case *syntax.Break:
		return broke
	case *syntax.Continue:
		return continued
	case *syntax.Group:
		return r.run(st.Body, s)
	case *syntax.With:
		return r.runWith(st, s)
	case *syntax.Autoescape:
		return r.runAutoescape(st, s)
	case *syntax.Macro:
		s.set(st.Name, r.newMacro(st, s))
	case *syntax.CallBlock:
		r.runCallBlock(st, s)
	default:
		r.runTemplateTag(statement, s)
	}
	return finished
}

func (r *render) print(v value.Value) {
	if r.Autoescape {
		v = r.Escape(v)
	}
	r.write(r.Output(v))
}

// unlessLeft passes on the value of e, unless a break or continue left the block that e captures.
func (r *render) unlessLeft(e syntax.Expr, s *scope, use func(value.Value)) flow {
	v := r.eval(e, s)
	ended := r.pending
	if r.pending = finished; ended == finished {
		use(v)
	}
	return ended
}

func (r *render) runWith(with *syntax.With, s *scope) flow {
	inner := s.child()
	for i, target := range with.Targets {
		r.assign(target, r.eval(with.Values[i], s), inner)
	}
	return r.run(with.Body, inner)
}

func (r *render) runAutoescape(block *syntax.Autoescape, s *scope) flow {
	outside := r.Autoescape
	r.Autoescape = r.Truth(r.eval(block.Enabled, s))
	ended := r.run(block.Body, s.child())
	r.Autoescape = outside
	return ended
}
