package agent

import (
	"context"
	"time"

	"brine/agent/link"
)

// PingMaster implements modules.Host. It signs in afresh, so it can tell of a standby too.
func (m *minion) PingMaster(ctx context.Context, name string) bool {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, master := range m.config.Masters {
		if !isNamed(master, name) {
			continue
		}
		if l, err := link.Connect(ctx, m.linkOptions(master)); err == nil {
			l.Close()
			return true
		}
	}
	return false
}
