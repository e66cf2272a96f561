package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/testfleet"
	"brine/internal/testpg"
	"brine/internal/value"
)

func job(jid string) *value.Dict { return value.NewDict().SetStr("jid", jid) }

func TestAJobCrossesSoonOrNever(t *testing.T) {
	s := newSite(t)
	a, b := s.node("a"), s.node("b")
	a.timing.JobLife, b.timing.JobLife, b.skew = time.Second, time.Second, -time.Hour
	a.start().joined()
	b.start().joined()

	a.cutOff()
	a.Relay(job("unsent"), nil)
	testfleet.Expect(t, "the publisher's report", a.report("missed"), "{'publisher': 'a', 'count': 1, 'jids': ['unsent']}")
	a.reconnect()

	b.cutOff()
	tries := 0
	testfleet.Eventually(t, "a job in the database", func() bool {
		if tries%10 == 0 {
			a.Relay(job("late"), nil) // again, in case a loaded machine lets it expire
		}
		tries++
		return s.ask("SELECT count(*) FROM brine_jobs") != "0"
	})
	a.await("the jobs' age", func() any {
		return len(a.outbox.waiting()) == 0 && s.ask("SELECT brine_now() - max(at) > 1e6 FROM brine_jobs") == "true"
	}, "true")
	b.reconnect()
	testfleet.ExpectText(t, "the other's report", b.report("missed"), "'jids': ['late'")

	testfleet.Eventually(t, "a job to cross", func() bool {
		a.Relay(job("fresh"), nil)
		return len(noted(b, &b.published)) > 0
	})
	testfleet.Expect(t, "the first to be published", noted(b, &b.published)[0], "fresh[]")
}

func TestAClaimHasOneWinnerAndWaitsForTheDatabase(t *testing.T) {
	a, b := newSite(t).pair()
	const repeats = 10
	now := time.Now()
	var exact, alike atomic.Int32
	var claiming sync.WaitGroup
	for _, n := range []*node{a, b} {
		claiming.Go(func() {
			for i := range repeats {
				for within, wins := range map[time.Duration]*atomic.Int32{0: &exact, time.Hour: &alike} {
					if won, err := n.Claim(t.Context(), fmt.Sprint(within), now.Add(time.Duration(i)*time.Second), within); won && err == nil {
						wins.Add(1)
					}
				}
			}
		})
	}
	claiming.Wait()
	testfleet.Expect(t, "wins of one happening, and of ten alike", fmt.Sprint(exact.Load(), alike.Load()), "1 10")
	claim := func(ctx context.Context, n *node, key string, at time.Time) string {
		return fmt.Sprint(n.Claim(ctx, key, at, time.Minute))
	}
	testfleet.Expect(t, "far apart", claim(t.Context(), a, "k", now.Add(-time.Hour))+claim(t.Context(), b, "k", now), "true <nil>true <nil>")

	a.cutOff()
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	testfleet.ExpectText(t, "given up", claim(impatient, a, "away", now), "false this master is cut off")
	claiming.Go(func() { testfleet.Expect(t, "after the wait", claim(t.Context(), a, "away", now), "true <nil>") })
	a.reconnect()
	claiming.Wait()
}

func TestASecondMasterWithAnIDIsKeptOut(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	twin := s.node("a").start()
	twin.troubled("another master in the cluster has the id a")
	twin.emit("twin")
	a.emit("first")
	b.await("history", b.history, "[first@a]")
	a.stop()
	b.await("history", b.history, "[first@a twin@a]")
}

// Each dump in testdata holds a key, an event and a minion's grains of the member old, in a released schema.
func TestEveryReleasedSchemaIsTakenOver(t *testing.T) {
	for version := 1; version <= len(migrations()); version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			s := newSite(t)
			dump, err := os.ReadFile(fmt.Sprintf("testdata/v%d.sql", version))
			testfleet.Must(t, err)
			s.exec(string(dump))
			a := s.node("a")
			a.keeps = 100 * 365 * 24 * time.Hour
			a.start().await("history", a.history, "[hello@old]")
			a.await("keys", a.keyList, "[minions/web1=k2]")
			a.await("grains", func() (system any) {
				for m := range a.Store.Minions(t.Context(), "web1", false) {
					system = m.Grains.Str("os")
				}
				return system
			}, "Debian")
			testfleet.Expect(t, "a claim", fmt.Sprint(a.Claim(t.Context(), "taken", time.Now(), 0)), "false <nil>")
		})
	}
}

func TestANewerSchemaIsRefusedAndLeftAlone(t *testing.T) {
	s := newSite(t)
	a := s.node("a").start().joined()
	s.exec("INSERT INTO brine_schema VALUES (99)")
	a.troubled("schema is version 99")
	s.node("b").start().troubled("schema is version 99")
	testfleet.Expect(t, "members", s.ask("SELECT string_agg(id, ',') FROM brine_members"), "a")
}

func TestNoMessageHoldsThePassword(t *testing.T) {
	s := newSite(t)
	s.name = testpg.Password // which does not exist, so that the server's answer names it
	a := s.node("a").start()
	a.troubled(`database "<hidden>" does not exist`)
	_, err := Open(t.Context(), Env{Config: &config.Master{Brine: config.MasterBrine{Cluster: "postgres://h/d?sslmode=odd&password=" + testpg.Password}}})
	if text := fmt.Sprint(a.report("status"), err); err == nil || strings.Contains(text, testpg.Password) {
		t.Errorf("got %s", text)
	}
}
