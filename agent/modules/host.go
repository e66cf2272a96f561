// Package modules holds the minion's execution functions, one file for each Salt module.
package modules

import (
	"context"
	"log/slog"
	"syscall"

	"brine/agent/fileclient"
	"brine/internal/value"
)

// Host is the minion, or the salt-call, that functions run in. Its methods are called from
// many jobs at once. The maps that it returns are only read.
type Host interface {
	Routines

	// Opts is the configuration under Salt's names, with id and conf_file. The grains file
	// lies beside conf_file.
	Opts() *value.Dict
	Grains() *value.Dict
	// ReloadGrains collects grains afresh, with the grains file, and returns when they are in use.
	ReloadGrains(ctx context.Context) error

	// Pillar is the pillar that is held in memory.
	Pillar() *value.Dict
	// CompilePillar compiles a pillar and leaves the held one alone. An empty environment
	// means the configured one, and override may be nil.
	CompilePillar(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error)
	// RefreshPillar returns when a newly compiled pillar is in use.
	RefreshPillar(ctx context.Context) error

	// SendEvent sends an event to the masters. With no master it returns ErrNoMaster.
	SendEvent(ctx context.Context, tag string, data value.Value) error
	// AskMaster sends load, which names its cmd, to the master that sent the job, or else to any that
	// is up, and returns the answer. With no master it returns ErrNoMaster.
	AskMaster(ctx context.Context, load *value.Dict) (value.Value, error)
	// Files reaches salt://, on that master or on this machine.
	Files() *fileclient.Client
	// MasterConnected reports whether the link to a configured master is up.
	MasterConnected(name string) bool
	// PingMaster reports whether a master answers now.
	PingMaster(ctx context.Context, name string) bool

	// RunningJobs returns the fields of each running job, with pid. It may include the one that asks.
	RunningJobs() []*value.Dict
	// SignalJob sends a signal to a job's processes and reports whether the job was running.
	// SIGTERM, SIGKILL and SIGINT also end the job's context.
	SignalJob(jid string, signal syscall.Signal) bool

	Log() *slog.Logger
}
