package cluster

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/master/store"
)

func TestAMasterJoinsWithItsHistoryJobsAndMinionData(t *testing.T) {
	s := newSite(t)
	a, b := s.node("a"), s.node("b").start()
	a.skew = 3 * time.Hour
	alone, err := store.Open(t.Context(), history.Path(a.dir), slog.New(slog.DiscardHandler))
	testfleet.Must(t, err)
	dict := func(key, text string) []byte { return pack(value.NewDict().SetStr(key, text)) }
	then := a.now().Add(-2 * time.Hour)
	testfleet.Must(t, errors.Join(alone.Write(func(tx *store.Tx) error {
		_, err := tx.AddJob(then, "1", "", dict("fun", "test.ping"))
		return errors.Join(err, tx.AddEvent(then, "salt/job/1/new", dict("jid", "1")),
			tx.AddEvent(then, "salt/job/1/ret/web1", dict("return", "VALUE_TRIMMED")), tx.AddReturn(then, "1", "web1", dict("return", "whole")),
			tx.AddEvent(then, "salt/job/1/ret/forged", dict("return", "forged")),
			tx.SetGrains(then, "web1", dict("os", "Debian")), tx.SetPillar(then, "web1", store.Pillar{Digest: "d", Data: dict("role", "web")}),
			tx.SetMine(then, "web1", "ip", pack(value.Str("10.0.0.1"))))
	}), alone.Close()))
	a.start().emit("live")

	b.await("history", b.history, "[live@a salt/job/1/new@a salt/job/1/ret/forged@a salt/job/1/ret/web1@a]")
	b.await("on the bus", func() any { return noted(b, &b.announced) }, "[live]")
	for e := range b.Store.Events(t.Context(), time.Time{}, 0) {
		if _, _, delay := event.Attribution(e.Event); (delay.Round(time.Hour) == 2*time.Hour) == (e.Tag == "live") || delay > 2*time.Hour+time.Hour/2 {
			t.Errorf("%s is %v old, on a master whose clock is 3 hours behind", e.Tag, delay)
		}
	}
	stored := func(n *node) func() any {
		return func() (all any) {
			text := ""
			for job := range n.Store.Jobs(t.Context(), "") {
				text += job.Load.Str("fun")
			}
			for ret := range n.Store.Returns(t.Context(), "1") {
				text += " " + ret.Minion + "=" + ret.Data.Str("return")
			}
			for m := range n.Store.Minions(t.Context(), "", true) {
				text += " " + m.Grains.Str("os") + " " + m.Pillar.Str("role")
			}
			for g := range n.Store.Generations(t.Context(), "", 0) {
				text += " by:" + g.Member
			}
			for e := range n.Store.MineOf(t.Context(), "web1") {
				text += " " + value.Text(e.Data)
			}
			return text
		}
	}
	b.await("jobs and data", stored(b), "test.ping web1=whole Debian web by:a 10.0.0.1")

	// The later change wins, though by its own clock it is the earlier.
	b.write(func(tx *store.Tx) error {
		return errors.Join(tx.SetGrains(b.now(), "web1", dict("os", "Alma")), tx.DeleteMine(b.now(), "web1", "ip"))
	})
	a.await("jobs and data", stored(a), "test.ping web1=whole Alma web by:")
}

func TestHugeReturnsBehindSmallEventsMakeNoHugeBatch(t *testing.T) {
	a, b := newSite(t).pair()
	huge := pack(value.NewDict().SetStr("return", strings.Repeat("x", bytesInBatch)))
	a.write(func(tx *store.Tx) (err error) {
		for _, minion := range []string{"m1", "m2"} {
			err = errors.Join(err, tx.AddEvent(a.now(), event.ReturnTag("1", minion), pack(value.NewDict())), tx.AddReturn(a.now(), "1", minion, huge))
		}
		return err
	})
	b.await("history", b.history, "[salt/job/1/ret/m1@a salt/job/1/ret/m2@a]")
	stored, err := b.Store.PackedReturn(t.Context(), "1", "m2")
	testfleet.Expect(t, "whole, batches", fmt.Sprint(len(stored) == len(huge), err, " ", a.ask("SELECT count(*) FROM brine_batches")), "true <nil> 2")
}

// lossyProxy passes statements on but, once armed, cuts the connection in place of the reply to the next that holds a text.
type lossyProxy struct {
	text  atomic.Pointer[string]
	fired atomic.Int32
}

func (n *node) lossy() *lossyProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testfleet.Must(n.t, err)
	n.route.SetTarget(listener.Addr().String())
	p := &lossyProxy{}
	var serving sync.WaitGroup
	serving.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			serving.Go(func() { p.serve(client) })
		}
	})
	n.t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return p
}

func (p *lossyProxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", postgres.Address())
	if err != nil {
		return
	}
	var doomed atomic.Bool
	var replies sync.WaitGroup
	replies.Go(func() {
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
			if !doomed.Load() {
				return client.Write(reply)
			} else if strings.HasSuffix(string(reply), "Z\x00\x00\x00\x05I") { // ready again, so it has committed
				p.fired.Add(1)
				return 0, io.EOF
			}
			return len(reply), nil
		}), server)
	})
	_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
		if text := p.text.Load(); text != nil && strings.Contains(string(request), *text) && p.text.CompareAndSwap(text, nil) {
			doomed.Store(true)
		}
		return server.Write(request)
	}), client)
	_ = server.Close()
	replies.Wait()
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

func (p *lossyProxy) loseReplyTo(text string) { p.text.Store(&text) }

func TestACommitWhoseReplyIsLostCountsOnce(t *testing.T) {
	s := newSite(t)
	a, b := s.node("a"), s.node("b").start().joined()
	proxy := a.lossy()
	a.start().joined()

	proxy.loseReplyTo("unlucky")
	a.emit("unlucky")
	a.await("replies lost", func() any { return proxy.fired.Load() }, "1")
	a.emit("next")
	b.await("history", b.history, "[next@a unlucky@a]")
	testfleet.Expect(t, "events in the database", s.ask("SELECT sum(events) FROM brine_batches"), "2")

	proxy.loseReplyTo("job1")
	a.Relay(value.NewDict().SetStr("jid", "job1"), nil)
	a.await("replies lost", func() any { return proxy.fired.Load() }, "2")
	a.Relay(value.NewDict().SetStr("jid", "job2"), nil)
	b.await("jobs", func() any { return noted(b, &b.published) }, "[job1[] job2[]]")

	for i, claim := range []struct {
		by     *node
		within time.Duration
		want   string
	}{{a, 0, "true <nil>"}, {b, time.Hour, "true <nil>"}, {a, time.Hour, "false <nil>"}} {
		key := fmt.Sprint("claimed", claim.within)
		proxy.loseReplyTo(key)
		testfleet.Expect(t, fmt.Sprint("claim ", i), fmt.Sprint(claim.by.Claim(t.Context(), key, time.Now(), claim.within)), claim.want)
	}
	testfleet.Expect(t, "replies lost", proxy.fired.Load(), "4")
}

func TestABlackHoledConnectionIsGivenUpAndNothingIsLostOrDoubled(t *testing.T) {
	s := newSite(t)
	a, b := s.node("a"), s.node("b").start()
	a.timing.Answer = time.Second
	a.start().joined().emit("before")
	a.route.Freeze()
	a.emit("during")
	b.emit("meanwhile")
	a.troubled("does not answer")
	testfleet.ExpectText(t, "health", fmt.Sprint(a.Metrics.Health(t.Context())), "cut off from its cluster")
	testfleet.ExpectText(t, "metrics", string(a.Metrics.Text()), "\nbrine_cluster_connected 0\n")
	b.await("a's state", func() any { _, doubt := b.Elsewhere(); return doubt }, "the cluster's member a is silent")

	a.route.Thaw()
	a.emit("after")
	b.await("history", b.history, "[after@a before@a during@a meanwhile]")
	a.await("history", a.history, "[after before during meanwhile@b]")
	b.await("presence", func() any { return fmt.Sprint(b.Elsewhere()) }, "map[on-a:{a ::1}] <nil>")
	a.joined().stop()
	b.await("presence", func() any { return fmt.Sprint(b.Elsewhere()) }, "map[] <nil>")
}

func TestARestoredMemberGetsItsOwnHistoryBack(t *testing.T) {
	a, b := newSite(t).pair()
	a.emit("a1")
	b.await("history", b.history, "[a1@a]")
	a.cutOff()
	a.stop()
	restore := a.backUp()
	testfleet.Must(t, a.route.Reopen())
	a.start().emit("a2", "a3")
	b.emit("b1")
	a.await("history", a.history, "[a1 a2 a3 b1@b]")
	b.await("history", b.history, "[a1@a a2@a a3@a b1]")
	a.stop()

	restore()
	a.start().emit("a4") // with the id that a2 had
	a.await("history", a.history, "[a1 a2@a a3@a a4 b1@b]")
	b.await("history", b.history, "[a1@a a2@a a3@a a4@a b1]")
}

func TestAMemberPutBackToASnapshotBeginsANewRun(t *testing.T) {
	a, b := newSite(t).pair()
	a.emit("a1")
	b.await("history", b.history, "[a1@a]")
	a.cutOff()
	a.exec("UPDATE brine_streams SET shipped = 50") // what it sent in the future that it has lost
	a.emit("a2")
	a.reconnect()
	b.await("history", b.history, "[a1@a a2@a]")
}

func TestRetentionWaitsForAnOutageAndOwnsUpBeyondItsBound(t *testing.T) {
	a, b := newSite(t).pair()
	a.cutOff()
	var tags []string
	for i := range 53 {
		tags = append(tags, fmt.Sprintf("e%02d", i))
	}
	a.emit(tags...)
	testfleet.Must(t, a.Store.Prune(t.Context(), time.Now().Add(time.Hour), store.Retention{MaxAge: time.Second, MaxEvents: 10, MaxUnshared: a.MaxUnshared()}))
	testfleet.ExpectText(t, "metrics", string(a.Metrics.Text()), "\nbrine_cluster_unsent_events 53\n")
	a.reconnect()
	b.await("history", b.history, "["+strings.Join(tags[3:], "@a ")+"@a]")
	testfleet.ExpectText(t, "gap", a.report("gap"), "'events': 3")
}

func TestTheDatabaseIsPrunedAndALateMemberIsTold(t *testing.T) {
	a, b := newSite(t).pair()
	a.emit("seen")
	b.await("history", b.history, "[seen@a]")
	b.cutOff()
	sent := func() any { return a.ask("SELECT sum(events) FROM brine_batches") }
	a.emit("pruned")
	a.await("sent", sent, "2")
	a.emit(strings.Fields(strings.Repeat("kept ", 10))...)
	a.await("sent", sent, "12")
	testfleet.Must(t, a.prune(t.Context()))
	testfleet.Expect(t, "while all are young", sent(), "12")

	a.exec(`UPDATE brine_batches SET at = at - 3600e6;
		INSERT INTO brine_members VALUES ('gone', 'old', '', 1, false, 0, 0, '{}'); INSERT INTO brine_streams VALUES ('old', 'gone', 1, 1);
		INSERT INTO brine_batches VALUES ('old', 0, 1, 1, 1, ''); INSERT INTO brine_jobs VALUES ('old', 1, 1, '', '');
		INSERT INTO brine_claims VALUES ('', 1, '', '{}', '{}'); INSERT INTO brine_data VALUES ('mine', 'x', 1, '', '', 0, '');
		INSERT INTO brine_keys VALUES ('x', '', '', 1, 1, 0), ('y', 'minions_rejected', '', 1, 1, 0)`)
	a.await("members, streams, events, jobs, claims, data, keys", func() any {
		testfleet.Must(t, a.prune(t.Context()))
		return a.ask(`SELECT ((SELECT count(*) FROM brine_members), (SELECT count(*) FROM brine_streams), (SELECT sum(events) FROM brine_batches),
			(SELECT count(*) FROM brine_jobs), (SELECT count(*) FROM brine_claims), (SELECT count(*) FROM brine_data), (SELECT count(*) FROM brine_keys))`)
	}, "(2,1,10,0,0,0,1)")
	b.reconnect()
	b.await("history", b.history, "["+strings.Repeat("kept@a ", 10)+"seen@a]")
	testfleet.ExpectText(t, "gap", b.report("gap"), "pruned from the database")
}

func TestMembersThatWriteAtOnceLoseNothing(t *testing.T) {
	s := newSite(t)
	nodes := []*node{s.node("a").start(), s.node("b").start(), s.node("c").start()} // they also migrate at once
	const rounds, inRound = 10, 120
	var writers sync.WaitGroup
	for _, n := range nodes {
		writers.Go(func() {
			for round := range rounds {
				var tags []string
				for i := range inRound {
					tags = append(tags, fmt.Sprint(n.id, round, "-", i))
				}
				n.emit(tags...)
				n.setKey(fmt.Sprint(n.id, round), "minions", "k1")
				if round%4 == 3 {
					n.route.Cut()
				}
			}
		})
	}
	writers.Wait()
	for _, n := range nodes {
		n.await("events of others", func() any { return len(noted(n, &n.announced)) }, fmt.Sprint(2*rounds*inRound))
		n.await("keys", func() any { return strings.Count(fmt.Sprint(n.keyList()), "=k1") }, fmt.Sprint(3*rounds))
		distinct := map[string]bool{}
		for _, tag := range noted(n, &n.announced) {
			distinct[tag] = true
		}
		testfleet.Expect(t, "distinct events", len(distinct), fmt.Sprint(2*rounds*inRound))
	}
	testfleet.Expect(t, "migrations", s.ask("SELECT count(*) FROM brine_schema"), fmt.Sprint(len(migrations())))
}
