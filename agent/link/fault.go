package link

import (
	"errors"

	"brine/internal/event"
	"brine/internal/wire"
)

// Fault is a link's failure, with the code that reports give for it.
type Fault struct {
	Reason event.Reason
	Err    error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// ReasonOf returns the code for any error of this package.
func ReasonOf(err error) event.Reason {
	for _, known := range []struct {
		err    error
		reason event.Reason
	}{
		{wire.Pending, event.ReasonKeyPending},
		{wire.Rejected, event.ReasonKeyRejected},
		{wire.Denied, event.ReasonKeyDenied},
		{wire.Full, event.ReasonMasterFull},
		{wire.ErrMasterChanged, event.ReasonMasterChanged},
		{wire.ErrBadSignature, event.ReasonBadSignature},
		{wire.ErrFingerprint, event.ReasonFingerprint},
	} {
		if errors.Is(err, known.err) {
			return known.reason
		}
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault.Reason
	}
	return event.ReasonProtocol
}
