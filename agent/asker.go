package agent

import "context"

// AskingMaster implements modules.ManyMasters.
func (a *Agent) AskingMaster(ctx context.Context) string {
	if p, _, err := a.linkFor(ctx); err == nil && len(a.config.Masters) > 1 {
		return p.master.Name
	}
	return ""
}

// AskingMaster implements modules.ManyMasters.
func (c *caller) AskingMaster(context.Context) string {
	if c.links == nil || len(c.config.Masters) < 2 {
		return ""
	}
	if _, err := c.links.first(); err != nil {
		return ""
	}
	return c.links.winner.master.Name
}
