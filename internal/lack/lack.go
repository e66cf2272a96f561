// Package lack marks the errors which say that Salt has something that brine does not.
// They decide whether a job goes to the fallback, and what brine check calls unsupported.
package lack

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Errorf is fmt.Errorf for a lack. The mark survives any wrapping with %w.
func Errorf(format string, args ...any) error { return marked{fmt.Errorf(format, args...)} }

// Is reports whether err is a lack, or wraps one.
func Is(err error) bool {
	_, is := errors.AsType[marked](err)
	return is
}
