package function

import (
	"errors"
	"fmt"

	"brine/internal/lack"
)

// Kind says how Salt words a failure.
type Kind int

const (
	// Failed is a function that could not do its work. Any plain error is of this kind.
	Failed Kind = iota
	// Invalid is a request that makes no sense, Salt's SaltInvocationError.
	Invalid
	// BadArguments is a call that does not fit the declaration, Python's TypeError.
	BadArguments
	// Crashed is a panic, or any other Python exception.
	Crashed
	// Missing is a function that does not exist.
	Missing
)

// Error is a failure of a known Kind.
type Error struct {
	Kind Kind
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an error of the given kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// Lackf is Errorf for a function or an argument that Salt may have, and brine does not.
func Lackf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Err: lack.Errorf(format, args...)}
}

// KindOf returns the kind of any error.
func KindOf(err error) Kind {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return Failed
}

// Describe words err as a minion's return does.
func Describe(name string, err error) string {
	switch KindOf(err) {
	case Invalid:
		return fmt.Sprintf("ERROR executing '%s': %v", name, err)
	case BadArguments:
		return fmt.Sprintf("Passed invalid arguments to %s: %v", name, err)
	case Crashed:
		return fmt.Sprintf("The minion function caused an exception: %v", err)
	case Missing:
		return err.Error()
	default:
		return fmt.Sprintf("ERROR: %v", err)
	}
}
