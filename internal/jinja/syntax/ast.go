// Package syntax turns the text of a Jinja template into a tree. A tree is
// never changed once parsed, so goroutines may share it.
package syntax

import (
	"fmt"

	"brine/internal/value"
)

// Tree is a parsed template.
type Tree struct {
	Body   []Stmt
	Blocks map[string]*Block
	// Filters and Tests list every use, so that unknown names can be refused early.
	Filters, Tests []Use
	// Tokens is a measure of the memory that the tree holds.
	Tokens int
}

// Use is one mention of a filter or test.
type Use struct {
	Name string
	Line int
	// Conditional is set under an if, where an unknown name fails only when reached.
	Conditional bool
}

// Error is a fault in the text of a template.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// fail unwinds to Parse.
func fail(line int, format string, args ...any) {
	panic(&Error{Line: line, Message: fmt.Sprintf(format, args...)})
}

// Expr is an expression.
type Expr interface{ isExpr() }

type expr struct{}

func (expr) isExpr() {}

// The expressions.
type (
	Const struct {
		expr
		Value value.Value
	}
	Name struct {
		expr
		Name string
	}
	List struct {
		expr
		Items []Expr
	}
	Tuple struct {
		expr
		Items []Expr
	}
	Dict struct {
		expr
		Keys, Values []Expr
	}
	Attr struct {
		expr
		Of   Expr
		Name string
	}
	Item struct {
		expr
		Of, Key Expr
	}
	// Slice has nil for each bound that is left out.
	Slice struct {
		expr
		Of, Start, Stop, Step Expr
	}
	// Unary is "-", "+" or "not".
	Unary struct {
		expr
		Op string
		Of Expr
	}
	// Binary is arithmetic, "and" or "or".
	Binary struct {
		expr
		Op          string
		Left, Right Expr
	}
	Concat struct {
		expr
		Parts []Expr
	}
	// Compare is a chain such as a < b <= c, with one more operand than operators.
	Compare struct {
		expr
		Ops      []string
		Operands []Expr
	}
	// Cond is an inline if. Else may be nil.
	Cond struct {
		expr
		Test, Then, Else Expr
	}
	Call struct {
		expr
		Func Expr
		Args Args
	}
	Filter struct {
		expr
		Of   Expr
		Name string
		Args Args
	}
	Test struct {
		expr
		Of   Expr
		Name string
		Args Args
	}
	// Capture is the text that Body writes: the subject of a set, filter or load block.
	Capture struct {
		expr
		Body []Stmt
	}
)

// Args are the arguments of a call. Star and StarStar may be nil.
type Args struct {
	Positional []Expr
	// Constants holds the values of Positional, if all are literals. It must not be changed.
	Constants      []value.Value
	Names          []string
	Named          []Expr
	Star, StarStar Expr
}

// Stmt is a statement.
type Stmt interface{ Line() int }

type at int

func (a at) Line() int { return int(a) }

// The statements. A target is a Name, a Tuple of targets, or an Attr of a namespace.
type (
	Text struct {
		at
		Text string
	}
	Print struct {
		at
		Value Expr
	}
	Do struct {
		at
		Value Expr
	}
	// If holds an elif as the only statement of Else.
	If struct {
		at
		Test       Expr
		Then, Else []Stmt
	}
	For struct {
		at
		Target, Over, Where Expr
		Body, Else          []Stmt
		Recursive, UsesLoop bool
	}
	Break    struct{ at }
	Continue struct{ at }
	Set      struct {
		at
		Target, Value Expr
	}
	With struct {
		at
		Targets, Values []Expr
		Body            []Stmt
	}
	// Group runs Body in the scope around it.
	Group struct {
		at
		Body []Stmt
	}
	Autoescape struct {
		at
		Enabled Expr
		Body    []Stmt
	}
	// Macro has a default, or nil, for each parameter.
	Macro struct {
		at
		Name                                string
		Params                              []string
		Defaults                            []Expr
		Body                                []Stmt
		UsesCaller, UsesVarargs, UsesKwargs bool
	}
	CallBlock struct {
		at
		Call   *Call
		Caller *Macro
	}
	// FilterBlock writes the result of filters applied to a Capture.
	FilterBlock struct {
		at
		Value Expr
	}
	Block struct {
		at
		Name             string
		Body             []Stmt
		Scoped, Required bool
	}
	Extends struct {
		at
		Template Expr
	}
	Include struct {
		at
		Template                   Expr
		IgnoreMissing, WithContext bool
	}
	// Import with a Filter is one of Salt's import_yaml, import_json and import_text.
	Import struct {
		at
		Template    Expr
		As, Filter  string
		WithContext bool
	}
	FromImport struct {
		at
		Template       Expr
		Names, Aliases []string
		WithContext    bool
	}
)
