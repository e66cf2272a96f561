package jinja

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// template is a file that one render has loaded.
type template struct {
	*syntax.Tree
	file string
	// module is the result of importing it without context, which happens once.
	module *module
}

// parse reads source. A fault in it is reported at r.here, which must be in that file.
func (r *render) parse(file, source string) *template {
	tree, err := r.env.Cache.parse(source, r.env.Syntax)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		r.here.Line = fault.Line
		panic(py.Syntax.Errorf("%s", fault.Message))
	}
	r.Allocated += weight(source, tree)
	r.checkNames(tree.Filters, r.library.Filter)
	r.checkNames(tree.Tests, r.library.Test)
	return &template{Tree: tree, file: file}
}

func (r *render) checkNames(uses []syntax.Use, mustExist func(string) *py.Builtin) {
	for _, use := range uses {
		if !use.Conditional {
			r.here.Line = use.Line
			mustExist(use.Name)
		}
	}
}

// load returns the named template, or nil if there is none.
func (r *render) load(nameValue value.Value, how string) *template {
	name, ok := py.AsText(r.Defined(nameValue))
	if !ok {
		py.Raise("the name of a template must be text, not %s", value.TypeName(nameValue))
	}
	if t := r.templates[name]; t != nil {
		return t
	}
	file := r.locate(name)
	if r.env.Loader == nil || !fs.ValidPath(file) || strings.ContainsAny(file, "\\\x00") {
		return nil
	}
	source, err := r.env.Loader.Load(r.Context, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	py.Must(source, err)
	r.push(how, file)
	t := r.parse(file, source)
	r.pop()
	if r.Charge(len(name)); r.templates == nil {
		r.templates = map[string]*template{}
	}
	r.templates[name] = t
	return t
}

// locate turns a name into a path. Like Salt, it reads ./ and ../ against the
// folder of the template that was last loaded by its full name, and leaves
// tpldir and its kin describing this one for those imported without context.
func (r *render) locate(name string) string {
	file := path.Clean(name)
	folder := path.Dir(file)
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		if r.located != nil {
			folder = r.Text(r.located.find("tpldir").value)
		} else {
			folder = r.env.Globals.Str("tpldir")
		}
		file = path.Join(folder, name)
	}
	dotted := strings.ReplaceAll(folder, "/", ".")
	if folder == "." && path.Clean(name) == name {
		dotted = ""
	}
	r.located = &scope{variables: []variable{
		{name: "tplfile", value: value.Str(name)},
		{name: "tpldir", value: value.Str(folder)},
		{name: "tpldot", value: value.Str(dotted)},
	}}
	return file
}

func (r *render) mustLoad(name value.Value, how string) *template {
	t := r.load(name, how)
	if t == nil {
		py.Raise("TemplateNotFound: %s", r.Text(name))
	}
	return t
}

func (r *render) runTemplateTag(statement syntax.Stmt, s *scope) {
	switch st := statement.(type) {
	case *syntax.Include:
		r.runInclude(st, s)
	case *syntax.Import:
		r.runImport(st, s)
	case *syntax.FromImport:
		r.runFromImport(st, s)
	case *syntax.Extends:
		r.runExtends(st, s)
	case *syntax.Block:
		r.runBlockTag(st, s)
	}
}

func (r *render) runInclude(include *syntax.Include, s *scope) {
	named := r.eval(include.Template, s)
	choices, several := value.AsItems(named)
	if !several {
		choices = []value.Value{r.Defined(named)}
	}
	for _, name := range choices {
		if r.Step(); py.IsUndefined(name) {
			continue
		}
		t := r.load(name, "included")
		switch {
		case t == nil:
			continue
		case include.WithContext:
			r.enter(t, "included", s)
		default:
			r.write(r.sharedModule(t, "included").text)
		}
		return
	}
	if !include.IgnoreMissing {
		py.Raise("TemplateNotFound: %s", r.Text(named))
	}
}

// enter runs another template, which sees the variables of around, and returns its top level.
func (r *render) enter(t *template, how string, around *scope) *scope {
	outside := r.Autoescape
	r.Autoescape = false
	r.push(how, t.file)
	top := r.runTemplate(t, around)
	r.pop()
	r.Autoescape = outside
	return top
}

// module is an imported template: its variables and macros, and the text that it wrote.
type module struct {
	top        *scope
	file, text string
}

func (*module) TypeName() string { return "TemplateModule" }
func (m *module) String() string { return "<TemplateModule '" + m.file + "'>" }
func (m *module) Text() string   { return m.text }
func (m *module) File() string   { return m.file }

func (m *module) Attr(_ *py.Machine, name string) (value.Value, bool) {
	if v := m.top.find(name); v != nil && !v.imported && !strings.HasPrefix(name, "_") {
		return v.value, true
	}
	return nil, false
}

func (r *render) newModule(t *template, how string, around *scope) *module {
	start := len(r.out)
	top := r.enter(t, how, around)
	r.Charge(4 * py.ItemBytes * (len(top.variables) + 1))
	return &module{top: top, file: t.file, text: r.Text(r.cut(start))}
}

func (r *render) sharedModule(t *template, how string) *module {
	if t.module == nil {
		t.module = r.newModule(t, how, r.located)
	}
	return t.module
}

func (r *render) importModule(name syntax.Expr, withContext bool, s *scope) *module {
	t := r.mustLoad(r.eval(name, s), "imported")
	if withContext {
		return r.newModule(t, "imported", r.snapshot(s))
	}
	return r.sharedModule(t, "imported")
}

func (r *render) runImport(node *syntax.Import, s *scope) {
	imported := r.importModule(node.Template, node.WithContext, s)
	if node.Filter == "" {
		s.define(variable{name: node.As, value: imported, imported: true})
		return
	}
	s.set(node.As, r.library.Filter(node.Filter).Invoke(r.Machine, imported, py.Args{}))
}

func (r *render) runFromImport(node *syntax.FromImport, s *scope) {
	imported := r.importModule(node.Template, node.WithContext, s)
	for i, name := range node.Names {
		v, ok := imported.Attr(r.Machine, name)
		if !ok {
			v = r.Missing("the template '%s' (imported on line %d) does not export the requested name '%s'",
				imported.file, node.Line(), name)
		}
		s.define(variable{name: node.Aliases[i], value: v, imported: true})
	}
}
