package outbox

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"brine/internal/value"
)

// rig is a Box on a real file, with masters a and b.
type rig struct {
	*Box
	t      testing.TB
	path   string
	limits Config
	file   *File
	now    time.Time
	opened int
}

func newRig(t testing.TB, limits Config) *rig {
	return rigAt(t, filepath.Join(t.TempDir(), "outbox"), limits).restart()
}

func rigAt(t testing.TB, path string, limits Config) *rig {
	limits.Masters, limits.Log = []string{"a", "b"}, slog.New(slog.DiscardHandler)
	limits.MaxBytes, limits.MaxAge = cmp.Or(limits.MaxBytes, 64<<20), cmp.Or(limits.MaxAge, time.Hour)
	r := &rig{t: t, path: path, limits: limits, file: &File{}, now: time.Unix(1_800_000_000, 0)}
	t.Cleanup(func() { r.file.Close() })
	return r
}

// restart opens the file as a new process would, with no goodbye from the old one.
func (r *rig) restart() *rig {
	r.t.Helper()
	r.file.Close()
	file, found, err := OpenFile(r.path)
	must(r.t, err)
	r.opened++
	limits := r.limits
	limits.Epoch += "e" + strconv.Itoa(r.opened)
	r.file, r.Box = file, Open(limits, file, found, r.now)
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func eventOf(tag string, padding int) *value.Dict {
	return value.NewDict().SetStr("cmd", "_minion_event").SetStr("tag", tag).SetStr("data", strings.Repeat("x", padding))
}

func (r *rig) put(padding int, tags ...string) {
	r.t.Helper()
	for _, tag := range tags {
		must(r.t, r.PutEvent(eventOf(tag, padding), r.now))
	}
}

func (r *rig) begin(jid, master, once string) bool {
	return r.Begin(Job{ID: jid, Master: master, Once: once, Fields: value.NewDict().SetStr("fun", "test.echo")}, r.now)
}

func (r *rig) end(jid, result string) { r.Finish(jid, value.NewDict().SetStr("return", result), r.now) }

func (r *rig) job(jid, master, once, result string) {
	r.t.Helper()
	expect(r.t, jid+" runs", r.begin(jid, master, once), true)
	r.end(jid, result)
}

// take acknowledges all that master is sent.
func (r *rig) take(master string) (loads []*value.Dict) {
	r.t.Helper()
	for message, ok := r.Next(master); ok; message, ok = r.Next(master) {
		load, err := value.UnpackDict(message.Load)
		must(r.t, err)
		loads = append(loads, load)
		r.Ack(master, message.Origin)
	}
	return loads
}

// drain is take, in words: an event's tag, or a job's id and the start of its result.
func (r *rig) drain(master string) string {
	r.t.Helper()
	var words []string
	for _, load := range r.take(master) {
		word := load.Str("tag")
		if result, _, _ := strings.Cut(load.Str("return"), ","); word == "" {
			word = load.Str("jid") + "=" + result[:min(len(result), 11)]
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// connect makes master active and drains it.
func (r *rig) connect(master string) string {
	r.t.Helper()
	r.SetRole(master, Active)
	return r.drain(master)
}

func (r *rig) lost() Dropped {
	_, dropped := r.Status()
	return dropped
}

func (r *rig) report() Dropped {
	return r.ReportDrops(func(counts *value.Dict) *value.Dict { return eventOf("drops", 0).Set("data", counts) }, r.now)
}

// noDisk is for tests that need more records than a real disk syncs in a moment.
type noDisk struct {
	records  [][]byte
	err      error
	rewrites int
}

func (d *noDisk) Append(records [][]byte, _ bool) error {
	if d.err == nil {
		d.records = append(d.records, records...)
	}
	return d.err
}

func (d *noDisk) Rewrite(records [][]byte) error {
	if d.rewrites++; d.err == nil {
		d.records = records
	}
	return d.err
}

func (d *noDisk) open(t testing.TB) *rig {
	r := rigAt(t, "", Config{Epoch: strconv.Itoa(d.rewrites)})
	r.Box = Open(r.limits, d, Recovered{Records: d.records}, r.now)
	return r
}
