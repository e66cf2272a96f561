package daemon

import (
	"context"
	"errors"
	"log/slog"

	"brine/agent"
	"brine/internal/config"
	"brine/internal/value"
	"brine/master"
	"brine/master/reactor"
)

type role struct {
	name string // also that of its config file
	load func(dir string) (loadedRole, error)
}

type loadedRole struct {
	settings *config.Common
	start    func(context.Context, *slog.Logger) (stop func(), err error)
}

func masterRole() role {
	return role{"master", func(dir string) (loadedRole, error) {
		settings, err := config.LoadMaster(dir)
		if err != nil {
			return loadedRole{}, err
		}
		return loadedRole{&settings.Common, func(ctx context.Context, log *slog.Logger) (func(), error) {
			running, err := master.Start(ctx, settings, master.Options{Log: log, Caller: callerIn(dir, log)})
			return running.Stop, err
		}}, nil
	}}
}

func minionRole() role {
	return role{"minion", func(dir string) (loadedRole, error) {
		settings, err := config.LoadMinion(dir)
		if err != nil {
			return loadedRole{}, err
		}
		return loadedRole{&settings.Common, func(ctx context.Context, log *slog.Logger) (func(), error) {
			if err := settings.CacheID(); err != nil {
				log.Warn("the minion's id is not stored, so a new host name would change it", "error", err)
			}
			running, err := agent.Start(ctx, settings, agent.Options{Log: log})
			return running.Stop, err
		}}, nil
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
