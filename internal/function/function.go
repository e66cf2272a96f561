// Package function declares and calls Salt-style functions. A declaration gives the
// name, the summary and the typed parameters once; binding, checking, sys.doc and the
// reference page all come from it.
package function

import (
	"context"
	"strings"

	"brine/internal/value"
)

// Function is one callable, such as "test.echo".
type Function struct {
	Name string
	// Doc says in a sentence what the function does.
	Doc string
	// Params are in Salt's order, so that positional arguments land where they would there.
	Params []Param
	// Out names the outputter that suits the result. Empty leaves the choice to the caller.
	Out string
	Run func(ctx context.Context, call *Call) (value.Value, error)
}

// Type is what a parameter accepts. None passes for an optional parameter of any type.
type Type int

const (
	// Any takes every value unchanged.
	Any Type = iota
	// Text takes text, and a number or boolean as its text, since command lines are typed by YAML.
	Text
	// Bool takes every value and keeps its truth.
	Bool
	// Int takes an integer, or a number or text that Python's int would.
	Int
	// Number takes an integer or a float, or the text of one.
	Number
	// Dict takes a map.
	Dict
	// List takes a list or a tuple.
	List
)

func (t Type) String() string {
	return [...]string{"any", "str", "bool", "int", "number", "dict", "list"}[t]
}

type role int

const (
	required role = iota
	optional
	lacking
	rest
	byName
	keywords
)

// Param is one parameter. Those that follow Rest or ByName can only be given by name.
type Param struct {
	name     string
	kind     Type
	role     role
	fallback value.Value
}

// Required declares a parameter that must be given.
func Required(name string, kind Type) Param { return Param{name: name, kind: kind} }

// Optional declares a parameter with a default, which may be None.
func Optional(name string, kind Type, fallback value.Value) Param {
	return Param{name: name, kind: kind, role: optional, fallback: fallback}
}

// Lacking declares a parameter that Salt has and brine does not. Giving it anything but
// None or Salt's default is an error that names it.
func Lacking(name string, fallback value.Value) Param {
	return Param{name: name, role: lacking, fallback: fallback}
}

// Rest collects the remaining positional arguments in Call.Rest.
func Rest(name string) Param { return Param{name: name, role: rest} }

// ByName ends the positional parameters.
func ByName() Param { return Param{role: byName} }

// Keywords collects the undeclared keyword arguments in Call.Keywords.
func Keywords(name string) Param { return Param{name: name, role: keywords} }

// Params lists parameters.
func Params(params ...Param) []Param { return params }

// Alias returns f under another name.
func (f Function) Alias(name string) Function {
	f.Doc = "Another name for " + f.Name + "."
	f.Name = name
	return f
}

// Signature shows the parameters that brine honours, as Python would.
func (f *Function) Signature() string {
	var parts []string
	for _, p := range f.Params {
		part := p.name
		if p.kind != Any {
			part += ": " + p.kind.String()
		}
		switch p.role {
		case required:
			parts = append(parts, part)
		case optional:
			parts = append(parts, part+" = "+value.Repr(p.fallback))
		case rest, byName:
			parts = append(parts, "*"+part)
		case keywords:
			parts = append(parts, "**"+part)
		case lacking:
		}
	}
	return f.Name + "(" + strings.Join(parts, ", ") + ")"
}

// Lacks names the parameters that Salt has and brine refuses.
func (f *Function) Lacks() []string {
	var names []string
	for _, p := range f.Params {
		if p.role == lacking {
			names = append(names, p.name)
		}
	}
	return names
}

// Usage is the text that sys.doc shows.
func (f *Function) Usage() string {
	usage := f.Doc + "\n\n    " + f.Signature() + "\n"
	if lacks := f.Lacks(); len(lacks) > 0 {
		usage += "\nNot supported: " + strings.Join(lacks, ", ") + "\n"
	}
	return usage
}
