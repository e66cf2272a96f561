package modules

import (
	"context"
	"errors"

	"brine/internal/function"
	"brine/internal/value"
)

// ErrNoMaster is what a Host without a master answers to SendEvent.
var ErrNoMaster = errors.New("there is no master to send to")

// Modules is every function of one minion.
type Modules struct {
	host     Host
	registry *function.Registry
}

// New returns the functions, bound to host.
func New(host Host) *Modules { return &Modules{host: host, registry: function.NewRegistry()} }

// Run runs one function of a job; a compound job takes one call for each. job holds the
// publication's fields (jid, fun, arg, tgt...), and arg is the function's argument list as
// published. Run never panics, and returns soon after ctx ends.
func (m *Modules) Run(ctx context.Context, job *value.Dict, fun string, arg []value.Value) function.Result {
	return m.registry.Run(ctx, job, fun, arg)
}
