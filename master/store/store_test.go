package store

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"brine/internal/history"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, slog.New(slog.DiscardHandler))
	testfleet.Must(t, err)
	t.Cleanup(func() { testfleet.Must(t, s.Close()) })
	return s
}

func numbered(n int) []byte {
	packed, _ := value.Pack(value.NewDict().Set("n", value.Int(n)))
	return packed
}

func hour(n int) time.Time { return time.Date(2026, 1, 1, n, 0, 0, 0, time.UTC) }

// fill writes one of everything for each of the hours 1 to 3.
func fill(tx *Tx) (err error) {
	for n := 1; n <= 3; n++ {
		at, name := hour(n), fmt.Sprint(n)
		_, jobErr := tx.AddJob(at, name, "request"+name, numbered(n))
		_, seenErr := tx.Remember(at, "key"+name)
		err = errors.Join(err, jobErr, seenErr, tx.AddEvent(at, "tag"+name, numbered(n)), tx.AddReturn(at, name, "web1", numbered(n)),
			tx.SetGrains(at, "web1", numbered(n)), tx.SetPillar(at, "web1", Pillar{Digest: name, Revision: "r" + name, Data: numbered(n)}))
	}
	return err
}

func content(t *testing.T, s *Store) (text string) {
	t.Helper()
	ctx := t.Context()
	for e, err := range s.Events(ctx, time.Time{}, 0) {
		testfleet.Must(t, err)
		text += fmt.Sprintf("%s@%d=%d ", e.Tag, e.Received.Hour(), e.Data.Int("n"))
	}
	for job, err := range s.Jobs(ctx, "") {
		testfleet.Must(t, err)
		for ret := range s.Returns(ctx, job.ID) {
			text += fmt.Sprintf("job%s:%s=%d ", job.ID, ret.Minion, ret.Data.Int("n"))
		}
	}
	for g, err := range s.Generations(ctx, "", 0) {
		testfleet.Must(t, err)
		text += fmt.Sprintf("%s=%d ", g.Revision, g.Data.Int("n"))
	}
	for m, err := range s.Minions(ctx, "", true) {
		testfleet.Must(t, err)
		text += fmt.Sprintf("%s=%d,%d ", m.ID, m.Grains.Int("n"), m.Pillar.Int("n"))
	}
	return text
}

// Each file in testdata holds what fill wrote, in a released format.
func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	for version := 1; version <= len(history.Migrations()); version++ {
		fixture, err := os.ReadFile(fmt.Sprintf("testdata/v%d.db", version))
		testfleet.Must(t, err)
		path := filepath.Join(t.TempDir(), "odd ?#% name.db")
		testfleet.Write(t, path, string(fixture))
		s := open(t, path)
		testfleet.Expect(t, "content", content(t, s), "tag1@1=1 tag2@2=2 tag3@3=3 job1:web1=1 job2:web1=2 job3:web1=3 r1=1 r2=2 r3=3 web1=3,3 ")
		testfleet.Must(t, s.Write(func(tx *Tx) error {
			isNew, err := tx.Remember(hour(4), "key1")
			jid, _ := tx.JobOfRequest("request2")
			testfleet.Expect(t, "a seen key, a request's job", fmt.Sprint(isNew, " ", jid), "false 2")
			return err
		}))
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "brine.db")
	db, err := history.Connect(path, url.Values{})
	testfleet.Must(t, err)
	_, err = db.Exec("PRAGMA user_version = 99")
	testfleet.Must(t, errors.Join(err, db.Close()))
	_, err = Open(t.Context(), path, slog.New(slog.DiscardHandler))
	testfleet.ExpectText(t, "error", fmt.Sprint(err), "version 99")
}

func TestRetention(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "brine.db"))
	testfleet.Must(t, s.Write(fill))
	testfleet.Must(t, s.Prune(t.Context(), hour(4), Retention{MaxAge: 2 * time.Hour, JobAge: time.Hour}))
	testfleet.Expect(t, "by age", content(t, s), "tag2@2=2 tag3@3=3 job3:web1=3 r1=1 r2=2 r3=3 web1=3,3 ")

	testfleet.Must(t, s.Write(func(tx *Tx) (err error) {
		for n := range pruneSlice + 10 {
			err = errors.Join(err, tx.AddEvent(hour(4), "many", numbered(n)))
		}
		for n := range 3 * generationsKept {
			err = errors.Join(err, tx.SetPillar(hour(4), "db1", Pillar{Digest: fmt.Sprint(n / 2), Data: numbered(n)}))
		}
		return errors.Join(err, tx.ForgetMinion("web1"))
	}))
	var kept []int64
	for g := range s.Generations(t.Context(), "db1", 0) {
		kept = append(kept, g.Data.Int("n"))
	}
	testfleet.Expect(t, "generations, first and last", []int64{int64(len(kept)), kept[0], kept[len(kept)-1]}, "[20 20 58]")
	testfleet.Must(t, s.Write(func(tx *Tx) error { return tx.ForgetMinion("db1") }))
	testfleet.Must(t, s.Prune(t.Context(), hour(4), Retention{MaxEvents: 1}))
	testfleet.Expect(t, "by count", content(t, s), "many@4=2009 job3:web1=3 ")
}
