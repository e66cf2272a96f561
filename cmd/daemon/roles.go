package daemon

import (
	"context"
	"errors"
	"log/slog"

	"brine/agent"
	"brine/internal/config"
	"brine/internal/metrics"
	"brine/internal/value"
	"brine/master"
	"brine/master/reactor"
)

type role struct {
	name string // also that of its config file
	load func(dir string) (loadedRole, error)
}

type loadedRole struct {
	settings func() *config.Common          // those in force
	reread   func() (config.Changes, error) // nil for a role without a config file
	start    func(context.Context, *slog.Logger, *metrics.Registry) (service, error)
}

// service is a role that runs.
type service interface {
	// Probe returns once it has been through what all work depends on, and never if that is stuck.
	Probe()
	// Reloaded is called after the configuration was read again.
	Reloaded()
	Stop()
}

func masterRole() role {
	return role{"master", func(dir string) (loadedRole, error) {
		settings, err := config.LoadMaster(dir)
		return loadedRole{
			settings: func() *config.Common { return &settings.Current().Common },
			reread:   settings.Reload,
			start: func(ctx context.Context, log *slog.Logger, registry *metrics.Registry) (service, error) {
				return master.Start(ctx, settings, master.Options{Log: log, Metrics: registry, Caller: callerIn(dir, log), Here: agent.CallOnMaster})
			},
		}, err
	}}
}

func minionRole() role {
	return role{"minion", func(dir string) (loadedRole, error) {
		settings, err := config.LoadMinion(dir)
		return loadedRole{
			settings: func() *config.Common { return &settings.Current().Common },
			reread:   settings.Reload,
			start: func(ctx context.Context, log *slog.Logger, _ *metrics.Registry) (service, error) {
				if err := settings.CacheID(); err != nil {
					log.Warn("the minion's id is not stored, so a new host name would change it", "error", err)
				}
				return agent.Start(ctx, settings, agent.Options{Log: log})
			},
		}, err
	}}
}

// callerIn runs a reactor's caller actions as salt-call would, with the minion configuration
// beside the master's. Where there is none it runs them locally, and never goes looking for a host named salt.
func callerIn(dir string, log *slog.Logger) reactor.Caller {
	return func(ctx context.Context, fun string, arg []value.Value) error {
		settings, err := config.LoadMinion(dir)
		if err != nil {
			return err
		}
		result, err := agent.Call(ctx, settings, agent.Options{Log: log}, agent.CallRequest{Fun: fun, Arg: arg, Local: !isConfigured(dir, "minion")})
		if err == nil && !result.Success {
			err = errors.New(value.Text(result.Return))
		}
		return err
	}
}
