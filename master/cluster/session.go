package cluster

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// session is one connection to the database, until its first fault. It assumes
// nothing of what the database holds: that may have been restored from a backup.
type session struct {
	*Cluster
	conn     *pgx.Conn
	notified bool // by another member, since the last poll
	more     bool // this round left work undone

	clock                 clock
	keySerial, dataSerial int64 // the database's latest
	members               []memberRow
	streams               []stream

	heartbeat time.Time
	present   []string // as last sent
	keyFeed   keyFeed
	dataFeed  dataFeed
}

// attend works in rounds until something fails or ctx ends. Statements run until lingering ends.
func (c *Cluster) attend(ctx, lingering context.Context) (err error) {
	s := &session{Cluster: c}
	s.conn, err = c.connect(ctx, "brine "+c.run, 3*c.Timing.Answer, func(_ *pgconn.PgConn, n *pgconn.Notification) {
		s.notified = s.notified || n.Payload != c.run
	})
	if err != nil {
		return err
	}
	defer disconnect(s.conn)
	if err := s.join(lingering); err != nil {
		return err
	}
	for ctx.Err() == nil {
		began := time.Now()
		if err := s.round(lingering); err != nil {
			return err
		}
		if c.report(nil); !s.more {
			c.bulkDoubles = 0
			pause(ctx, roundGap-time.Since(began))
			if err := s.idle(ctx); err != nil {
				return err
			}
		}
	}
	return s.leave(lingering)
}

// join takes the master's id, which a lock keeps for as long as the connection lives.
func (s *session) join(ctx context.Context) error {
	if err := s.bulk(ctx, func(ctx context.Context) error { return migrate(ctx, s.conn) }); err != nil {
		return err
	}
	// An earlier connection of this process may live on at the server's end, with a statement on its way.
	if _, err := s.write(ctx, `SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND usename = current_user AND pid <> pg_backend_pid()`); err != nil {
		return err
	}
	locked, err := s.write(ctx, "SELECT WHERE pg_try_advisory_lock(hashtextextended('brine member ' || $1, 0))", s.Config.ID)
	if err != nil {
		return err
	}
	if locked == 0 {
		return fmt.Errorf("another master in the cluster has the id %s; give each an id of its own", s.Config.ID)
	}
	if _, err := s.write(ctx, "LISTEN brine"); err != nil {
		return err
	}
	if err := s.poll(ctx); err != nil {
		return err
	}
	if err := s.resumeRuns(ctx); err != nil {
		return err
	}
	_, err = s.write(ctx, `INSERT INTO brine_members AS m VALUES ($1, $2, $3, brine_now(), false, 0, 0, '{}') ON CONFLICT (id) DO UPDATE
		SET run = $2, address = $3, seen = brine_now(), stopped = false, published = CASE WHEN m.run = $2 THEN m.published ELSE 0 END`,
		s.Config.ID, s.run, s.address())
	return err
}

// address is where minions probably know this master.
func (c *Cluster) address() string {
	host := c.Config.Interface
	if ip, _ := netip.ParseAddr(host); ip.IsUnspecified() {
		host, _ = os.Hostname() // it only helps a console to name a column
	}
	return net.JoinHostPort(host, strconv.Itoa(c.Config.RetPort))
}

// round keeps keys ahead of jobs, on both ways: a job reaches a key accepted before it, and none that was removed.
func (s *session) round(ctx context.Context) error {
	s.more = false
	jobs := s.outbox.waiting()
	if err := s.keys.scan(len(jobs) > 0); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		s.poll, s.beat, s.exchangeKeys, func(ctx context.Context) error { return s.sendJobs(ctx, jobs) }, s.relayJobs,
		s.sendEvents, s.takeEvents, s.sendData, s.takeData, s.readPresence,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// poll asks, in one round trip, how far everything has got.
func (s *session) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timing.Answer)
	defer cancel()
	var batch pgx.Batch
	batch.Queue("SELECT id, run, address, seen, stopped, published, presence FROM brine_members ORDER BY id").Query(func(rows pgx.Rows) (err error) {
		s.members, err = pgx.CollectRows(rows, pgx.RowToStructByPos[memberRow])
		return err
	})
	batch.Queue("SELECT run, member, shipped FROM brine_streams ORDER BY begun").Query(func(rows pgx.Rows) (err error) {
		s.streams, err = pgx.CollectRows(rows, pgx.RowToStructByPos[stream])
		return err
	})
	var version int
	batch.Queue(`SELECT brine_now(), (SELECT max(version) FROM brine_schema),
		(SELECT serial FROM brine_serials WHERE name = 'keys'), (SELECT serial FROM brine_serials WHERE name = 'data')`).QueryRow(func(row pgx.Row) error {
		return row.Scan(&s.clock.read, &version, &s.keySerial, &s.dataSerial)
	})
	s.notified, s.clock.sent = false, time.Now()
	if err := s.conn.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	s.clock.received = time.Now()
	return checkVersion(version)
}

// idle waits for news from here or from another member, but no longer than until the next poll.
func (s *session) idle(ctx context.Context) error {
	var waker sync.WaitGroup
	defer waker.Wait()
	ctx, cancel := context.WithTimeout(ctx, s.Timing.Poll)
	defer cancel()
	waker.Go(func() {
		select {
		case <-s.wake:
			cancel()
		case <-ctx.Done():
		}
	})
	for !s.notified && ctx.Err() == nil {
		if err := s.conn.PgConn().WaitForNotification(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// leave sends what is left, and says that this master has stopped.
func (s *session) leave(ctx context.Context) error {
	if err := s.keys.scan(true); err != nil {
		return err
	}
	s.dataFeed.due = time.Time{}
	for s.more = true; s.more; {
		if err := s.round(ctx); err != nil {
			return err
		}
	}
	_, err := s.write(ctx, "UPDATE brine_members SET stopped = true, present = '{}', presence = brine_now() WHERE id = $1", s.Config.ID)
	return err
}
