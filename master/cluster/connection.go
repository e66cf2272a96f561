package cluster

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// connect opens a connection that the server ends after idling, so that one from a lost machine holds no lock for long.
func (c *Cluster) connect(ctx context.Context, name string, idle time.Duration, notified pgconn.NotificationHandler) (*pgx.Conn, error) {
	settings := c.database.Copy()
	settings.OnNotification = notified
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = c.Timing.Answer // for each host
	}
	milliseconds := strconv.FormatInt(idle.Milliseconds(), 10)
	settings.RuntimeParams["idle_session_timeout"], settings.RuntimeParams["idle_in_transaction_session_timeout"] = milliseconds, milliseconds
	settings.RuntimeParams["tcp_user_timeout"] = milliseconds // for one that is stuck in sending a reply
	settings.RuntimeParams["default_transaction_isolation"], settings.RuntimeParams["application_name"] = "read committed", name
	// The library would dial again to cancel a statement that timed out, and wait long on a network that has just failed.
	var connected atomic.Bool
	defer connected.Store(true)
	settings.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if connected.Load() {
			return nil, errors.ErrUnsupported
		}
		return c.database.DialFunc(ctx, network, address)
	}
	ctx, cancel := context.WithTimeout(ctx, settings.ConnectTimeout*time.Duration(2+len(settings.Fallbacks)))
	defer cancel()
	return pgx.ConnectConfig(ctx, settings)
}

func disconnect(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = conn.Close(ctx)
	_ = conn.PgConn().Conn().Close()
	<-conn.PgConn().CleanupDone()
}

// clock is one reading of the database's clock, which was taken between two moments of ours.
type clock struct {
	read           int64
	sent, received time.Time
}

// earliest and latest are the bounds of what the database's clock shows now.
func (k clock) earliest() int64 { return k.read + time.Since(k.received).Microseconds() }
func (k clock) latest() int64   { return k.read + elapsed(k.sent).Microseconds() }

// shared turns one of the store's times into the database's.
func (s *session) shared(t time.Time) int64 {
	return s.clock.earliest() - max(0, s.Now().Sub(t)).Microseconds()
}

// age is how long ago the database's clock showed a time.
func (s *session) age(at int64) time.Duration {
	return max(0, time.Duration(s.clock.earliest()-at)*time.Microsecond)
}

// bulk runs a statement that may carry much. Its time limit doubles while that keeps running out, so a slow link makes progress.
func (s *session) bulk(ctx context.Context, statement func(context.Context) error) error {
	const mostDoubles = 6
	ctx, cancel := context.WithTimeout(ctx, s.Timing.Answer<<s.bulkDoubles)
	defer cancel()
	err := statement(ctx)
	if err != nil && ctx.Err() != nil {
		s.bulkDoubles = min(s.bulkDoubles+1, mostDoubles)
	}
	return err
}

// write runs a statement as a transaction of its own, and returns the number of rows that it gave.
func (s *session) write(ctx context.Context, statement string, args ...any) (rows int64, _ error) {
	err := s.bulk(ctx, func(ctx context.Context) error {
		result, err := s.conn.Exec(ctx, statement, args...)
		rows = result.RowsAffected()
		return err
	})
	return rows, err
}

// read returns a statement's rows, whose columns are the fields of Row in order.
func read[Row any](ctx context.Context, s *session, statement string, args ...any) (all []Row, _ error) {
	err := s.bulk(ctx, func(ctx context.Context) (err error) {
		rows, _ := s.conn.Query(ctx, statement, args...) // rows carries the error too
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
		return err
	})
	return all, err
}
