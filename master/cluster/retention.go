package cluster

import (
	"context"
	"time"
)

const (
	pruneEvery = 5 * time.Minute
	// Whatever the settings, members have this long to take what another has sent.
	leastLife = 10 * time.Minute
	// During an outage, the master's own file may grow to this many times history_max_events.
	unsharedFactor = 5
)

// MaxUnshared is how many events the master's own retention must leave while the cluster lacks them.
func (c *Cluster) MaxUnshared() int64 {
	if c == nil {
		return 0
	}
	return unsharedFactor * int64(c.Config.Brine.HistoryMaxEvents)
}

func (c *Cluster) keepBounded(ctx context.Context) {
	for pause(ctx, pruneEvery/10); ctx.Err() == nil; pause(ctx, pruneEvery) {
		if c.Problem() != nil {
			continue
		}
		if err := c.prune(ctx); err != nil && ctx.Err() == nil {
			c.Log.Error("cannot prune the cluster's database", "error", c.describe(err))
		}
	}
}

// prune deletes what is past its retention, unless another member is at it.
func (c *Cluster) prune(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pruneEvery)
	defer cancel()
	conn, err := c.connect(ctx, "brine retention", 3*c.Timing.Answer, nil)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	var turn bool
	if err := conn.QueryRow(ctx, "SELECT pg_try_advisory_lock(0, hashtext('brine retention'))").Scan(&turn); err != nil || !turn {
		return err
	}
	const cutoff = "(SELECT brine_now() - $1)"
	history := max(c.Config.Brine.HistoryMaxAge, leastLife)
	for _, rule := range []struct {
		statement string
		age       time.Duration
		more      []any
	}{
		{"brine_batches WHERE at < " + cutoff, history, nil},
		{"brine_batches WHERE at < " + cutoff + ` AND at <= (SELECT at FROM
			(SELECT at, sum(events) OVER (ORDER BY at DESC) - events AS newer FROM brine_batches) counted WHERE newer >= $2 ORDER BY at DESC LIMIT 1)`,
			leastLife, []any{c.Config.Brine.HistoryMaxEvents}},
		{"brine_members WHERE seen < " + cutoff, history, nil},
		{"brine_streams s WHERE begun < " + cutoff + " AND NOT EXISTS (SELECT FROM brine_batches WHERE run = s.run) AND run NOT IN (SELECT run FROM brine_members)", 2 * history, nil},
		{"brine_jobs WHERE at < " + cutoff, time.Hour, nil},
		{"brine_claims WHERE at < " + cutoff, max(history, 24*time.Hour), nil},
		{"brine_keys WHERE folder = '' AND version < " + cutoff, tombstoneLife, nil},
		{"brine_data d WHERE at < " + cutoff + " AND NOT EXISTS (SELECT FROM brine_keys WHERE id = d.minion AND folder = 'minions')", leastLife, nil},
	} {
		if _, err := conn.Exec(ctx, "DELETE FROM "+rule.statement, append([]any{rule.age.Microseconds()}, rule.more...)...); err != nil {
			return err
		}
	}
	return nil
}
