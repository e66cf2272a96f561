// Package py gives templates Python's operations on values: arithmetic,
// comparison, iteration, formatting and methods, all within a budget.
//
// As in Python, a failure unwinds: Raise panics with an *Exception, and the
// render that owns the Machine recovers it. No panic leaves package jinja.
package py

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"brine/internal/heavy"
	"brine/internal/value"
)

// Value is any datum that a template can hold.
type Value = value.Value

// Limits on one render.
const (
	MaxSteps = 50_000_000
	// MaxNesting bounds the evaluator's own recursion.
	MaxNesting = 10_000
	// MaxBytes bounds the output and each value. An item of a list counts as ItemBytes.
	MaxBytes  = 64 << 20
	ItemBytes = 16
	// MaxAllocated bounds the sum of all the values made, kept or not.
	MaxAllocated = 512 << 20
	MaxIntBits   = 1 << 16
	// MaxRange is the limit of Jinja's sandbox, which Salt uses.
	MaxRange = 100_000
)

// entryBytes is the rough cost of a key in a map.
const entryBytes = 96

// Kind picks the words that Salt puts before an error.
type Kind string

// The kinds of Exception.
const (
	General       Kind = "Jinja error:"
	UndefinedName Kind = "Jinja variable"
	Syntax        Kind = "Jinja syntax error:"
	SaltFunction  Kind = "Problem running salt function in Jinja template:"
	OverLimit     Kind = "Jinja limit:"
)

// Exception is what ends a render early.
type Exception struct {
	Kind Kind
	Err  error
}

func (e *Exception) Error() string { return string(e.Kind) + " " + e.Err.Error() }
func (e *Exception) Unwrap() error { return e.Err }

// Errorf returns an Exception to panic with.
func (k Kind) Errorf(format string, args ...any) *Exception {
	return &Exception{Kind: k, Err: fmt.Errorf(format, args...)}
}

// Errorf returns a general Exception, for a panic that ends a function.
func Errorf(format string, args ...any) *Exception { return General.Errorf(format, args...) }

// Raise ends the render with a general Exception.
func Raise(format string, args ...any) { panic(Errorf(format, args...)) }

// Must returns v, or raises err.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(&Exception{Kind: General, Err: err})
	}
	return v
}

// Machine is the budget and the surroundings of one render.
type Machine struct {
	Context context.Context
	// Clock and Source stand in for the system's time and randomness, if set.
	Clock  func() time.Time
	Source *rand.Rand
	// Execute calls one of Salt's execution functions. It is nil where there are none.
	Execute func(name string, args Args) Value
	// Lenient makes undefined values empty instead of errors.
	Lenient    bool
	Autoescape bool
	// Allocated is the bytes charged so far.
	Allocated int

	meter     *heavy.Meter
	growing   growing
	ordered   map[*value.Dict]bool
	methods   *methodTables
	steps     int
	nesting   int
	cancelled atomic.Bool
}

// NewMachine returns a Machine that stops when ctx ends, and a function that releases it.
func NewMachine(ctx context.Context) (*Machine, func() bool) {
	m := &Machine{Context: ctx, meter: heavy.MeterOf(ctx), methods: standardMethods()}
	m.cancelled.Store(ctx.Err() != nil)
	return m, context.AfterFunc(ctx, func() { m.cancelled.Store(true) })
}

// Now is the time.
func (m *Machine) Now() time.Time {
	if m.Clock != nil {
		return m.Clock()
	}
	return time.Now()
}

// Rand is the source of randomness. Templates make passwords with it, so by
// default it cannot be predicted.
func (m *Machine) Rand() *rand.Rand {
	if m.Source == nil {
		var seed [32]byte
		_, _ = cryptorand.Read(seed[:]) // never fails
		m.Source = rand.New(rand.NewChaCha8(seed))
	}
	return m.Source
}

// Step counts one unit of work.
func (m *Machine) Step() {
	if m.steps++; m.steps > MaxSteps || m.cancelled.Load() {
		m.stop()
	}
}

func (m *Machine) stop() {
	if m.steps > MaxSteps {
		panic(OverLimit.Errorf("the template took more than %d steps", MaxSteps))
	}
	panic(&Exception{Kind: OverLimit, Err: context.Cause(m.Context)})
}

// Enter counts a step and a level of recursion, which Leave gives back.
func (m *Machine) Enter() {
	m.Step()
	if m.nesting++; m.nesting > MaxNesting {
		panic(OverLimit.Errorf("evaluation is nested more than %d levels deep", MaxNesting))
	}
}

// Leave undoes Enter.
func (m *Machine) Leave() { m.nesting-- }

// Fit refuses a value of the given size, before it is made.
func Fit(bytes int) {
	if bytes > MaxBytes {
		panic(OverLimit.Errorf("a value or the output is larger than %d MiB", MaxBytes>>20))
	}
}

// Times is count * size, and refuses a product that does not Fit.
func Times(count, size int) int {
	if count <= 0 || size <= 0 {
		return 0
	}
	Fit(count)
	Fit(count * size)
	return count * size
}

// Charge records the making of a value of the given size.
func (m *Machine) Charge(bytes int) {
	Fit(bytes)
	if m.Allocated += bytes; m.Allocated > MaxAllocated {
		panic(OverLimit.Errorf("the template made more than %d MiB of values", MaxAllocated>>20))
	}
	m.Await(bytes)
}

// Await holds the render up while others that share its memory leave no room for so many bytes.
func (m *Machine) Await(bytes int) {
	if err := m.meter.Take(m.Context, bytes); err != nil {
		panic(&Exception{Kind: OverLimit, Err: err})
	}
}

// Made charges for v itself, but not for what it holds, and returns it.
func (m *Machine) Made(v Value) Value {
	switch v := v.(type) {
	case value.Str:
		m.Charge(len(v))
	case value.Bytes:
		m.Charge(len(v))
	case Markup:
		m.Charge(len(v))
	case value.BigInt:
		m.Charge(v.BitLen() / 8)
	case value.Tuple:
		m.Charge(ItemBytes * (len(v) + 2))
	case *value.List:
		m.Charge(ItemBytes * (len(v.Items) + 2))
	case *value.Dict:
		m.Charge(entryBytes * (v.Len() + 1))
	}
	return v
}

// deeper guards a walk through data, which may contain itself.
func (m *Machine) deeper(depth int) int {
	m.Step()
	if depth >= value.MaxDepth {
		panic(OverLimit.Errorf("data contains itself, or is nested more than %d levels deep", value.MaxDepth))
	}
	return depth + 1
}
