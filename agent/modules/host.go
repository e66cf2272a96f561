// Package modules holds the minion's execution functions, one file for each Salt module.
package modules

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"brine/internal/pillar"
	"brine/internal/value"
)

// Host is the minion, or the salt-call, that functions run in. Its methods are called from
// many jobs at once. The maps that it returns are only read.
type Host interface {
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

// TreeHost is a Host that may have the files behind salt:// at hand.
type TreeHost interface {
	// Tree returns nil if they are on a master.
	Tree() pillar.FileServer
}

var errMasterTree = errors.New("a brine minion does not fetch files from its master; salt:// works with salt-call --local")

// masterTree stands for files that are on a master. They must not pass for missing.
type masterTree struct{}

func (masterTree) ReadFile(_ context.Context, _, path string) ([]byte, error) {
	return nil, fmt.Errorf("salt://%s: %w", path, errMasterTree)
}

func (masterTree) ListFiles(context.Context, string) ([]string, error) { return nil, errMasterTree }
