package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/internal/history"
	"brine/internal/testfleet"
	"brine/internal/value"
)

const pageBytes, storedEvents = 4096, 200

func addBulky(tx *Tx, tag string) error {
	packed, _ := value.Pack(value.NewDict().SetStr("padding", strings.Repeat("x", 500)))
	return tx.AddEvent(hour(4), tag, packed)
}

// soundFile returns a closed file with some of everything, and seven events to a page.
func soundFile(t *testing.T) []byte {
	s := open(t, filepath.Join(t.TempDir(), "brine.db"))
	testfleet.Must(t, s.Write(func(tx *Tx) error {
		err := fill(tx)
		for n := 0; err == nil && n < storedEvents; n++ {
			err = addBulky(tx, fmt.Sprintf("bulk%03d", n))
		}
		return err
	}))
	_, err := s.conn.ExecContext(t.Context(), "PRAGMA wal_checkpoint(truncate)")
	testfleet.Must(t, err)
	data, err := os.ReadFile(s.path)
	testfleet.Must(t, err)
	return data
}

func openContent(t *testing.T, data []byte) *Store {
	path := filepath.Join(t.TempDir(), "brine.db")
	testfleet.Write(t, path, string(data))
	return open(t, path)
}

// tagsOf reads until no damage is met, as an operator who tries again.
func tagsOf(t *testing.T, r *history.Reader) (tags []string) {
	t.Helper()
	testfleet.Eventually(t, "the events to be readable", func() bool {
		tags = nil
		for e, err := range r.Events(t.Context(), time.Time{}, 0) {
			if tags = append(tags, e.Tag); err != nil {
				return false
			}
		}
		return true
	})
	return tags
}

func zeroPageOf(data []byte, texts ...string) []byte {
	data = bytes.Clone(data)
	for _, text := range texts {
		clear(data[bytes.LastIndex(data, []byte(text))/pageBytes*pageBytes:][:pageBytes])
	}
	return data
}

func TestARepairSavesEveryEventOnASoundPageAndKeepsTheFile(t *testing.T) {
	sound := soundFile(t)
	for name, damaged := range map[string][]byte{
		"in the middle": zeroPageOf(sound, "bulk100"),
		"in stretches":  zeroPageOf(sound, "bulk040", "bulk047", "bulk054", "bulk120", "bulk199"),
		"cut short":     sound[:len(sound)-5*pageBytes],
	} {
		t.Run(name, func(t *testing.T) {
			s := openContent(t, damaged)
			tags := tagsOf(t, s.Reader)
			testfleet.Must(t, s.Check())
			for n := range storedEvents {
				if tag := fmt.Sprintf("bulk%03d", n); slices.Contains(tags, tag) != bytes.Contains(damaged, []byte(tag)) {
					t.Errorf("%s: saved is %v", tag, slices.Contains(tags, tag))
				}
			}
			testfleet.Expect(t, "the last event", tags[len(tags)-1], RepairedTag)
			testfleet.ExpectText(t, "the other tables", content(t, s), "job1:web1=1 job2:web1=2 job3:web1=3 r1=1 r2=2 r3=3 web1=3,3")
			kept, err := os.ReadFile(s.kept()[0])
			testfleet.Expect(t, "it is kept", err == nil && bytes.Equal(kept, damaged), "true")
		})
	}
}

func TestAWriteThatMeetsDamageGoesToTheRepairedFile(t *testing.T) {
	s := openContent(t, zeroPageOf(soundFile(t), "bulk199"))
	console, err := history.Open(t.Context(), s.path)
	testfleet.Must(t, err)
	defer console.Close()
	testfleet.Must(t, s.Write(func(tx *Tx) error { return addBulky(tx, "new") }))
	tags := tagsOf(t, console)
	testfleet.Expect(t, "the last events", tags[len(tags)-2:], "["+RepairedTag+" new]")
}

func TestAFileCutShortInUseGivesOutNoIDTwice(t *testing.T) {
	s := openContent(t, soundFile(t))
	add := func(tx *Tx) error { return addBulky(tx, "new") }
	testfleet.Must(t, s.Write(add))
	before, err := s.LastEvent(t.Context())
	testfleet.Must(t, err)
	testfleet.Must(t, os.Truncate(s.path, 0))
	testfleet.Must(t, s.Write(add))
	after, err := s.LastEvent(t.Context())
	testfleet.Expect(t, "repairs, and new ids", fmt.Sprint(s.Repairs(), after-before, err), "1 2 <nil>")
}

func TestAValueThatDoesNotDecodeHidesNoOtherRow(t *testing.T) {
	s := openContent(t, nil)
	testfleet.Must(t, s.Write(func(tx *Tx) error { return tx.SetGrains(hour(1), "db1", []byte{0xc1}) }))
	testfleet.Must(t, s.Write(fill))
	testfleet.ExpectText(t, "minions", content(t, s), "db1=0,0 web1=3,3")
}

func TestNoDamagedPageKeepsTheStoreFromWorking(t *testing.T) {
	sound, random := soundFile(t), rand.New(rand.NewPCG(1, 2))
	pages := random.Perm(len(sound) / pageBytes)[:4]
	if os.Getenv("BRINE_EVERY_PAGE") != "" {
		pages = slices.Repeat(random.Perm(len(sound)/pageBytes), 10)
	}
	for _, page := range append(pages, 0) {
		t.Run(fmt.Sprint(page), func(t *testing.T) {
			damaged := bytes.Clone(sound)
			for range 1 << random.IntN(10) {
				// A version that is too high is refused, as a newer brine's.
				if at := page*pageBytes + random.IntN(pageBytes>>random.IntN(7)); at < 60 || at > 63 {
					damaged[at] ^= byte(1 + random.IntN(255))
				}
			}
			s := openContent(t, damaged)
			testfleet.Must(t, s.Write(fill))
			testfleet.Must(t, s.Prune(t.Context(), hour(5), Retention{MaxEvents: 50, JobAge: time.Minute}))
			testfleet.Must(t, s.Write(func(tx *Tx) error { return addBulky(tx, "new") }))
			testfleet.Expect(t, "the new event is there", slices.Contains(tagsOf(t, s.Reader), "new"), "true")
		})
	}
}

func TestALogCutShortIsDamageUnlessACheckpointDidIt(t *testing.T) {
	s := openContent(t, nil)
	add := func(tx *Tx) error { return addBulky(tx, "new") }
	testfleet.Must(t, s.Write(add))
	other, err := history.Connect(s.path, url.Values{})
	testfleet.Must(t, err)
	_, err = other.ExecContext(t.Context(), "VACUUM; PRAGMA wal_checkpoint(truncate)")
	testfleet.Must(t, errors.Join(err, other.Close(), s.Write(add)))
	testfleet.Expect(t, "repairs", s.Repairs(), "0")
	testfleet.Must(t, errors.Join(os.Truncate(s.path+"-wal", 0), s.Write(add)))
	testfleet.Expect(t, "events", tagsOf(t, s.Reader), "[new new "+RepairedTag+" new]")
}

func TestALogThatSQLiteWouldDropIsKept(t *testing.T) {
	for _, data := range [][]byte{nil, soundFile(t)} {
		path := filepath.Join(t.TempDir(), "brine.db")
		testfleet.Write(t, path, string(data))
		testfleet.Write(t, path+"-wal", "what was acknowledged")
		kept, err := os.ReadFile(open(t, path).kept()[0] + "-wal")
		testfleet.Expect(t, "the log", fmt.Sprint(string(kept), err), "what was acknowledged<nil>")
	}
}

func BenchmarkRepairOfAMillionEvents(b *testing.B) {
	s, err := Open(b.Context(), filepath.Join(b.TempDir(), "brine.db"), slog.New(slog.DiscardHandler))
	testfleet.Must(b, err)
	defer s.Close()
	testfleet.Must(b, s.Write(func(tx *Tx) error {
		_, err := tx.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000000)
			INSERT INTO events (time, tag, data) SELECT i, 'tag', zeroblob(300) FROM n`)
		return err
	}))
	for b.Loop() {
		found, err := s.salvage(b.Context(), s.path+".repair")
		testfleet.Must(b, err)
		b.ReportMetric(float64(found.Rows), "rows")
	}
}
