package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/jinja/py"
)

// Place is a line of a template.
type Place struct {
	File string
	Line int
	// How, in a chain, is "included", "imported", "extended" or "called".
	How string
}

// Error is a render that failed.
type Error struct {
	Place
	// Chain lists the lines that led to Place, nearest first.
	Chain []Place
	Err   error
}

// ErrInternal marks a fault in this package, not in the template.
var ErrInternal = errors.New("internal error in brine's Jinja")

// shownPlaces keeps the message of an endless recursion short.
const shownPlaces = 12

func (e *Error) Error() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s:%d: %v", e.File, e.Line, e.Err)
	for i, place := range e.Chain {
		if i < shownPlaces || i == len(e.Chain)-1 {
			fmt.Fprintf(&out, "\n  %s from %s:%d", place.How, place.File, place.Line)
		} else if i == shownPlaces {
			fmt.Fprintf(&out, "\n  (%d more)", len(e.Chain)-shownPlaces-1)
		}
	}
	return out.String()
}

func (e *Error) Unwrap() error { return e.Err }

// failure describes what a render panicked with. Even a bug fails only that render.
func (r *render) failure(fault any) *Error {
	slices.Reverse(r.chain)
	failure := &Error{Place: r.here, Chain: r.chain}
	if exception, ok := fault.(*py.Exception); ok {
		failure.Err = exception
	} else {
		failure.Err = fmt.Errorf("%w: %v", ErrInternal, fault)
	}
	return failure
}
