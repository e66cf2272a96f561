package jinja

import (
	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// instance is one run of a template, with all that it extends.
type instance struct {
	top *scope
	// lineage starts with the template itself. Earlier blocks override later ones.
	lineage []*template
	// running is the member of lineage whose top level is being run.
	running int
	// extendedAt is the place of the latest extends tag, and the size of the output then.
	extendedAt struct{ line, output int }
}

func (i *instance) extended() bool { return i.running < len(i.lineage)-1 }

// runTemplate runs t and what it extends, and returns their top level.
func (r *render) runTemplate(t *template, around *scope) *scope {
	in := &instance{lineage: []*template{t}}
	in.top = &scope{parent: around, instance: in}
	r.run(t.Body, in.top)
	for in.extended() {
		// What a template writes after its extends tag does not count.
		r.out, r.here.Line = r.out[:in.extendedAt.output], in.extendedAt.line
		in.running++
		r.push("extended", in.lineage[in.running].file)
		r.run(in.lineage[in.running].Body, in.top)
	}
	for range in.running {
		r.pop()
	}
	return in.top
}

func (r *render) runExtends(node *syntax.Extends, s *scope) {
	in := s.instance
	if in.extended() {
		panic(py.Syntax.Errorf("extended multiple times"))
	}
	in.lineage = append(in.lineage, r.mustLoad(r.eval(node.Template, s), "extended"))
	in.extendedAt.line, in.extendedAt.output = node.Line(), len(r.out)
}

func (r *render) runBlockTag(node *syntax.Block, s *scope) {
	in := s.instance
	if s == in.top && in.extended() {
		return
	}
	around := in.top
	if node.Scoped {
		around = s
	}
	b := r.findBlock(in, node.Name, 0, around)
	if b.node.Required {
		panic(py.Syntax.Errorf("Required block '%s' not found", node.Name))
	}
	b.write()
}

// block is one template's version of a block.
type block struct {
	render *render
	node   *syntax.Block
	around *scope
	level  int // in the lineage
}

// findBlock returns the first version of a block from level on, or nil.
func (r *render) findBlock(in *instance, name string, level int, around *scope) *block {
	for ; level < len(in.lineage); level++ {
		if node := in.lineage[level].Blocks[name]; node != nil {
			return &block{r, node, around, level}
		}
	}
	return nil
}

func (*block) TypeName() string { return "BlockReference" }

func (b *block) super() value.Value {
	if above := b.render.findBlock(b.around.instance, b.node.Name, b.level+1, b.around); above != nil {
		return above
	}
	return b.render.Missing("there is no parent block called '%s'.", b.node.Name)
}

func (b *block) Attr(_ *py.Machine, name string) (value.Value, bool) {
	return b.super(), name == "super"
}

func (b *block) write() {
	inner := b.around.child()
	inner.set("super", b.super())
	b.render.push("called", inner.instance.lineage[b.level].file)
	b.render.run(b.node.Body, inner)
	b.render.pop()
}

func (b *block) Call(*py.Machine, py.Args) value.Value {
	start := len(b.render.out)
	b.write()
	return b.render.cut(start)
}

// blockSet is a template's self.
type blockSet struct {
	render   *render
	instance *instance
}

func (*blockSet) TypeName() string { return "TemplateReference" }

func (s *blockSet) Attr(_ *py.Machine, name string) (value.Value, bool) {
	b := s.render.findBlock(s.instance, name, 0, s.instance.top)
	return b, b != nil
}
