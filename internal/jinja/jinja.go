// Package jinja renders templates as Salt's Jinja2 environment does.
//
// Package syntax parses, py supplies Python's values, builtin the filters,
// tests and globals, and this package walks the tree.
package jinja

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"brine/internal/jinja/builtin"
	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

// Limits on one render, beside those of packages syntax and py.
const (
	DefaultTimeout = time.Minute
	// MaxCallDepth bounds macros, includes, imports and recursive loops within one another.
	MaxCallDepth = 500
	// MaxRenderDepth bounds renders that start others through a salt function.
	MaxRenderDepth = 16
)

// Loader finds the templates that others import, include or extend.
type Loader interface {
	// Load returns the text at a clean, relative, slash-separated path.
	// The error for a missing file matches fs.ErrNotExist.
	Load(ctx context.Context, path string) (string, error)
}

// Functions are the execution functions behind a template's salt variable.
type Functions interface {
	Has(name string) bool
	// Call may change args, but must not keep them. kwargs is never nil.
	// The template gets a copy of the result, but for the parts that it passed in.
	Call(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error)
}

// Environment is all that a template can reach. Any field may be left out.
type Environment struct {
	Syntax syntax.Options
	// AllowUndefined makes an undefined value empty instead of an error.
	AllowUndefined bool
	// Globals are seen by every template, however it is imported.
	// Templates may change the lists and maps among them.
	Globals   *value.Dict
	Loader    Loader
	Functions Functions
	Cache     *Cache
	Timeout   time.Duration
	Now       func() time.Time
	// Rand is used by one render at a time.
	Rand *rand.Rand
	// Library defaults to builtin.Standard.
	Library *builtin.Library
}

// outerRenders travels in the context of a salt function, so that a render
// which the function starts continues the budget of those around it.
type outerRenders struct{ depth, allocated int }

// Render renders source. name is its path, for errors, which are of type *Error.
func (e *Environment) Render(ctx context.Context, name, source string) (text string, err error) {
	timeout := cmp.Or(e.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
	defer cancel()
	machine, release := py.NewMachine(ctx)
	defer release()
	outer, _ := ctx.Value(outerRenders{}).(outerRenders)
	machine.Lenient, machine.Allocated = e.AllowUndefined, outer.allocated
	machine.Clock, machine.Source = e.Now, e.Rand
	r := &render{Machine: machine, env: e, library: cmp.Or(e.Library, builtin.Standard()), outer: outer.depth}
	r.here = Place{File: name, Line: 1}
	if (salt{r}).has("http.query") {
		machine.Execute = func(name string, args py.Args) value.Value { return saltFunction{r, name}.Call(machine, args) }
	}
	defer func() {
		if fault := recover(); fault != nil {
			text, err = "", r.failure(fault)
		}
	}()
	if outer.depth >= MaxRenderDepth {
		panic(py.OverLimit.Errorf("templates render one another more than %d levels deep", MaxRenderDepth))
	}
	main := r.parse(name, source)
	r.out = make([]byte, 0, len(source)*3/2)
	r.runTemplate(main, nil)
	return string(r.out), nil
}

type timeoutError time.Duration

func (t timeoutError) Error() string {
	return fmt.Sprintf("the template took longer than %s", time.Duration(t))
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// render is the state of one call of Render.
type render struct {
	*py.Machine
	env     *Environment
	library *builtin.Library
	outer   int
	out     []byte
	// pending is a break or continue on its way out of a set or filter block.
	pending flow

	// A failure leaves these as they were, which is how it knows where it happened.
	here  Place
	chain []Place

	templates map[string]*template
	// located holds tpldir and its kin for the template that was loaded last.
	located *scope
}

func (r *render) write(text string) {
	py.Fit(len(r.out) + len(text))
	r.Await(len(text))
	r.out = append(r.out, text...)
}

// cut takes back what was written since start.
func (r *render) cut(start int) value.Value {
	r.Charge(len(r.out) - start)
	text := string(r.out[start:])
	r.out = r.out[:start]
	if r.Autoescape {
		return py.Markup(text)
	}
	return value.Str(text)
}

// push notes that the current line leads into file, until pop.
func (r *render) push(how, file string) {
	if len(r.chain) >= MaxCallDepth {
		panic(py.OverLimit.Errorf("macros, includes and imports are nested more than %d levels deep", MaxCallDepth))
	}
	r.here.How = how
	r.chain = append(r.chain, r.here)
	r.here = Place{File: file, Line: 1}
}

func (r *render) pop() {
	last := len(r.chain) - 1
	r.here, r.chain = r.chain[last], r.chain[:last]
	r.here.How = ""
}
