package check

import (
	"context"
	"log/slog"
	"syscall"

	"brine/agent/fileclient"
	"brine/agent/modules"
	"brine/internal/files"
	"brine/internal/value"
)

// host is a minion that only exists on paper: it has no master and no jobs, and its pillar is given.
type host struct {
	modules.Routines // no template needs the scheduler or the beacons

	opts, grains, pillar *value.Dict
	files                *fileclient.Client
}

func (c *checker) openHost(opts, grains *value.Dict, tree *files.Server) *host {
	opts = opts.Copy().SetStr("cachedir", c.scratch).SetStr("file_client", "local").Set("test", value.Bool(true))
	return &host{opts: opts, grains: grains.Copy(), pillar: value.NewDict(), files: fileclient.Local(tree, opts)}
}

func (h *host) Opts() *value.Dict                       { return h.opts }
func (h *host) Grains() *value.Dict                     { return h.grains }
func (h *host) Pillar() *value.Dict                     { return h.pillar }
func (h *host) Files() *fileclient.Client               { return h.files }
func (h *host) Log() *slog.Logger                       { return slog.New(slog.DiscardHandler) }
func (h *host) ReloadGrains(context.Context) error      { return nil }
func (h *host) RefreshPillar(context.Context) error     { return nil }
func (h *host) MasterConnected(string) bool             { return false }
func (h *host) PingMaster(context.Context, string) bool { return false }
func (h *host) RunningJobs() []*value.Dict              { return nil }
func (h *host) SignalJob(string, syscall.Signal) bool   { return false }

func (h *host) SendEvent(context.Context, string, value.Value) error { return modules.ErrNoMaster }

func (h *host) AskMaster(context.Context, *value.Dict) (value.Value, error) {
	return nil, modules.ErrNoMaster
}

func (h *host) CompilePillar(_ context.Context, _, _ string, override *value.Dict) (*value.Dict, error) {
	return value.Merge(h.pillar.Clone(), override.Copy(), "recurse", false), nil
}
