// Package onmaster is how a master has execution functions and states run on its own machine, as orchestration does.
// The code for those is the minion's, which a master does not import.
package onmaster

import (
	"context"
	"log/slog"

	"brine/internal/config"
	"brine/internal/files"
	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/pillar"
	"brine/internal/value"
)

// Master is what such a call sees of its master.
type Master struct {
	Config *config.Master
	Files  *files.Server
	Pillar *pillar.Compiler
	Log    *slog.Logger
	// JID is that of the runner which makes the call.
	JID string
	// Run runs a "runner" or "wheel" function, and returns the data of its ret event.
	Run func(ctx context.Context, family, fun string, arg []value.Value) *value.Dict
}

// Call is one execution function to run.
type Call struct {
	Fun string
	Arg []value.Value
	// WithPillar compiles the master's own pillar first. A state run always does.
	WithPillar bool
}

// Caller runs a call in a context that carries master.
type Caller func(ctx context.Context, master *Master, call Call) function.Result

type masterKey struct{}

// With returns a context that carries master.
func With(ctx context.Context, master *Master) context.Context {
	return context.WithValue(ctx, masterKey{}, master)
}

// From returns the master whose call ctx belongs to. On a minion the error is errors.ErrUnsupported.
func From(ctx context.Context) (*Master, error) {
	if master, ok := ctx.Value(masterKey{}).(*Master); ok {
		return master, nil
	}
	return nil, lack.Errorf("brine does this only on a master, in an orchestration or through salt.cmd")
}
