// Package builtin holds the filters, tests and globals of Jinja2 and of Salt.
// Where both have one of a name, it is the one that Salt uses.
package builtin

import (
	"sync"

	"brine/internal/jinja/py"
	"brine/internal/lack"
	"brine/internal/value"
)

// Library is never changed once built.
type Library struct {
	Globals        py.Table
	filters, tests py.Table
}

// Standard returns the library, and builds it on first use.
var Standard = sync.OnceValue(func() *Library {
	l := Confined()
	defineHost(l.filters)
	defineWeb(l.filters)
	return l
})

// Confined builds a library without the filters that reach files, accounts or the network.
func Confined() *Library {
	l := &Library{Globals: globals(), filters: py.Table{}}
	l.defineTests()
	l.defineSelection()
	for _, define := range []func(py.Table){
		defineText, defineHTML, defineNumbers, defineSequences, defineSorting,
		defineSerializers, defineSaltText, defineSaltData, defineSaltSets, defineKeyPaths, defineRegex,
		defineHashes, defineRandom, defineCombinatorics, defineNetwork, defineDates,
	} {
		define(l.filters)
	}
	return l
}

// Filter returns the named filter, or raises.
func (l *Library) Filter(name string) *py.Builtin { return find(l.filters, "filter", name) }

// Test returns the named test, or raises.
func (l *Library) Test(name string) *py.Builtin { return find(l.tests, "test", name) }

func find(t py.Table, kind, name string) *py.Builtin {
	found := t[name]
	if found == nil {
		panic(py.Syntax.Errorf("No %s named '%s'.", kind, name))
	}
	return found
}

func defineWeb(t py.Table) {
	t.Def("http_query", "*, **", func(c py.Call) value.Value {
		if c.Execute == nil {
			panic(py.Errorf("%w", lack.Errorf("brine cannot call http.query from here")))
		}
		return c.Execute("http.query", py.Args{Positional: append([]value.Value{c.Self}, c.Rest...), Named: c.Named})
	})
}

// method calls a method of one of Python's own types.
func method(c py.Call, owner value.Value, name string, args ...value.Value) value.Value {
	if builtin := c.MethodOf(owner, name); builtin != nil {
		return builtin.Invoke(c.Machine, owner, py.Args{Positional: args})
	}
	return c.Call(c.Attr(owner, name), py.Args{Positional: args})
}

// softText is v as text, which stays Markup if it was.
func softText(c py.Call, v value.Value) value.Value {
	if isText(v) {
		return v
	}
	return value.Str(c.Text(v))
}

// isA returns a check for a Go type.
func isA[T value.Value](v value.Value) bool {
	_, ok := v.(T)
	return ok
}
