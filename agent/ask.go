package agent

import (
	"context"

	"brine/agent/fileclient"
	"brine/agent/modules"
	"brine/internal/value"
)

// AskMaster implements modules.Host.
func (a *Agent) AskMaster(ctx context.Context, load *value.Dict) (value.Value, error) {
	_, l, err := a.linkFor(ctx)
	if err != nil {
		return nil, err
	}
	return l.Ask(ctx, load)
}

// Files implements modules.Host.
func (a *Agent) Files() *fileclient.Client { return fileclient.Remote(a.AskMaster, a.Opts()) }

func (c *caller) AskMaster(ctx context.Context, load *value.Dict) (value.Value, error) {
	if c.local != nil {
		return nil, modules.ErrNoMaster
	}
	l, err := c.links.first()
	if err != nil {
		return nil, err
	}
	return l.Ask(ctx, load)
}

func (c *caller) Files() *fileclient.Client {
	if c.tree != nil {
		return fileclient.Local(c.tree, c.Opts())
	}
	return fileclient.Remote(c.AskMaster, c.Opts())
}
