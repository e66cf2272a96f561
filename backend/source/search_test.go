package source

import (
	"net/url"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"brine/internal/history"
	"brine/internal/value"
	"brine/internal/wire"
)

func TestSearchingFindsWhatIsStoredInAnotherForm(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store("INSERT INTO events (time, tag, data) VALUES (1, 'App/Deploy', ?)", s.packed(
		`{"zero": 0, "pid": 4711, "load": 0.25, "ok": true, "none": null, "host": "Web-01.Example", "ip": "10.0.0.7", "name": "ÉMILE", "jid": "20261225104825123456"}`))
	sources, err := Open([]string{s.dir})
	check(t, err)
	for word, want := range map[string]int{
		"app/deploy": 1, "4711": 1, "0.25": 1, "TRUE": 1, "null": 1, "web-01.example": 1, "10.0.0.7": 1, "émile": 1, `"pid":4711`: 1,
		"20261225104825123456": 1, "web-02": 0, "4712": 0,
	} {
		if found, err := sources[0].Stored(t.Context(), Query{Words: []string{word}}); len(found) != want || err != nil {
			t.Errorf("%s: found %d, %v; want %d", word, len(found), err, want)
		}
	}
}

func TestASearchThatPausesMissesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const count, atOnce = 2*searchSlice + 500, 7
	s := newSite(t)
	s.store(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?) INSERT INTO events (time, tag, data)
		SELECT 1 + i / ?, iif(i % 3, 'other/', 'wanted/') || i, ? FROM n`, count, atOnce, s.packed(`{}`))
	sources, err := Open([]string{s.dir})
	check(t, err)
	for limit, want := range map[int]struct{ events, steps int }{0: {(count + 2) / 3, 3}, 400: {400, 2}} {
		q, steps := Query{Words: []string{"wanted"}, Limit: limit}.withDefaults(), 0
		var found Found
		for ; steps == 0 || !found.Paused.IsZero(); steps++ {
			found, err = q.inFile(t.Context(), "master", sources[0].master.historyPath(), found, 0)
			check(t, err)
		}
		if len(found.Events) != want.events || steps != want.steps {
			t.Fatalf("limit %d: %d events in %d steps, want %+v", limit, len(found.Events), steps, want)
		}
		for i, o := range found.Events {
			if tag, want := o.Fact.(Event).Tag, "wanted/"+strconv.Itoa(count-1-3*(want.events-1-i)); tag != want {
				t.Fatalf("limit %d: event %d is %s, want %s", limit, i, tag, want)
			}
		}
	}
}

// BenchmarkHistory times the console's queries on a master's file. EVENTS says how many it holds.
func BenchmarkHistory(b *testing.B) {
	const perSecond, minions, scrollback = 20, 10_000, 5000
	count, err := strconv.Atoi(os.Getenv("EVENTS"))
	if err != nil {
		count = 200_000
	}
	path, end := history.Path(b.TempDir()), time.Now()
	start := end.Add(-time.Duration(count) * time.Second / perSecond)
	db, err := history.Connect(path, url.Values{"_pragma": {"synchronous(off)", "journal_mode(off)"}})
	check(b, err)
	defer db.Close()
	for i, migration := range history.Migrations() {
		_, err = db.Exec(migration + "PRAGMA user_version = " + strconv.Itoa(i+1))
		check(b, err)
	}
	jid := wire.JobID(end)
	data, err := value.Pack(value.NewDict().SetStr("cmd", "_return").SetStr("id", "minion-0.example.test").SetStr("jid", jid).SetStr("fun", "test.ping").
		Set("fun_args", value.NewList()).SetStr("user", "root").Set("return", value.Bool(true)).Set("retcode", value.Int(0)).
		Set("success", value.Bool(true)).SetStr("brine_origin", "0123456789abcdef-12").SetStr("_stamp", "2026-01-01T00:00:00.000000"))
	check(b, err)
	_, err = db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1) INSERT INTO events (time, tag, data)
		SELECT ?2 + i * ?3, 'salt/job/' || ?4 || '/ret/minion-' || (i % ?5) || '.example.test', ?6 FROM n`,
		count, start.UnixMicro(), 1_000_000/perSecond, jid, minions, data)
	check(b, err)

	middle := start.Add(end.Sub(start) / 2)
	for name, q := range map[string]Query{
		"an incident's moment":      {Since: middle, Before: middle.Add(2*time.Minute + 20*time.Second)},
		"a page of the newest":      {},
		"a page of older ones":      {Before: middle},
		"a common word":             {Words: []string{"test.ping"}},
		"one minion in ten minutes": {Since: middle, Before: middle.Add(10 * time.Minute), Words: []string{"minion-4711."}},
		"a word that is in none":    {Words: []string{"absent"}},
	} {
		b.Run(name, func(b *testing.B) {
			var steps []time.Duration
			for b.Loop() {
				for found := (Found{Paused: q.withDefaults().Before}); !found.Paused.IsZero(); {
					began := time.Now()
					found, err = q.withDefaults().inFile(b.Context(), "master", path, found, searchPause)
					check(b, err)
					steps = append(steps, time.Since(began))
				}
			}
			slices.Sort(steps)
			b.ReportMetric(steps[len(steps)/2].Seconds()*1000, "ms/median-step")
			b.ReportMetric(steps[len(steps)-1].Seconds()*1000, "ms/slowest-step")
		})
	}
	b.Run("the scrollback at start", func(b *testing.B) {
		for b.Loop() {
			file, err := history.Open(b.Context(), path)
			check(b, err)
			for _, err := range file.Events(b.Context(), start, scrollback) {
				check(b, err)
			}
			check(b, file.Close())
		}
	})
}
