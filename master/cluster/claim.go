package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"brine/internal/wire"
)

// claimer is a connection of its own, so that a claim waits for no batch of events.
type claimer struct {
	turn chan struct{} // holds a token while conn is in use
	conn *pgx.Conn
}

func (k *claimer) close() {
	k.turn <- struct{}{}
	defer func() { <-k.turn }()
	k.drop()
}

func (k *claimer) drop() {
	if k.conn != nil {
		disconnect(k.conn)
		k.conn = nil
	}
}

// Claim reports whether this master, of all members, is the one to act on something that happened at a
// moment. While the cluster is out of reach it waits, until ctx ends.
//
// With within at 0, the key names one happening for ever. Otherwise it names a kind: a claim is the
// same happening as another member's that lies within that time, unless this master has matched that one already.
func (c *Cluster) Claim(ctx context.Context, key string, moment time.Time, within time.Duration) (won bool, err error) {
	if c == nil {
		return true, nil
	}
	token := wire.NewNonce() // lets a repeated try learn the outcome of the first
	for tries := 0; ; tries++ {
		if err = c.Problem(); err == nil {
			if won, err = c.tryClaim(ctx, key, token, moment, within); err == nil {
				return won, nil
			}
			err = fmt.Errorf("cannot ask the cluster: %s", c.describe(err))
		}
		if ctx.Err() != nil {
			return false, err
		}
		if tries > 0 { // at first, the connection may only have idled too long
			pause(ctx, c.Timing.Poll)
		}
	}
}

func (c *Cluster) tryClaim(ctx context.Context, key, token string, moment time.Time, within time.Duration) (won bool, err error) {
	const idle = 10 * time.Minute
	select {
	case c.claims.turn <- struct{}{}:
		defer func() { <-c.claims.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if c.claims.conn == nil {
		if c.claims.conn, err = c.connect(ctx, "brine claims", idle, nil); err != nil {
			return false, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timing.Answer)
	defer cancel()
	err = c.claims.conn.QueryRow(ctx, "SELECT brine_claim($1, $2, $3, brine_now() - $4, $5)",
		key, c.Config.ID, token, time.Since(moment).Microseconds(), within.Microseconds()).Scan(&won)
	if err != nil {
		c.claims.drop()
	}
	return won, err
}
