package source

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a master's folders and its event socket.
type site struct {
	*testing.T
	dir      string
	listener net.Listener
	conn     net.Conn
}

func newSite(t *testing.T) *site {
	dir, err := os.MkdirTemp("", "site") //nolint:usetesting // t.TempDir is too long for a socket
	check(t, err)
	s := &site{T: t, dir: dir}
	t.Cleanup(func() { s.stop(); _ = os.RemoveAll(dir) })
	s.write("master", fmt.Sprintf("sock_dir: %s\ncachedir: %s/cache\npki_dir: %s/pki\ninterface: 192.0.2.1\n", dir, dir, dir))
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dict(t *testing.T, text string) *value.Dict {
	data, err := value.RequireDict(value.DecodeJSON(text))
	check(t, err)
	return data
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	check(s.T, os.MkdirAll(filepath.Dir(path), 0o700))
	check(s.T, os.WriteFile(path+".tmp", []byte(text), 0o600))
	check(s.T, os.Rename(path+".tmp", path))
}

func (s *site) packed(text string) []byte {
	packed, err := value.Pack(dict(s.T, text))
	check(s.T, err)
	return packed
}

func (s *site) listen() *site {
	var err error
	s.listener, err = net.Listen("unix", filepath.Join(s.dir, event.PubSocket))
	check(s.T, err)
	return s
}

func (s *site) stop() {
	if s.listener != nil {
		_ = s.listener.Close()
	}
	if s.conn != nil {
		_ = s.conn.Close()
	}
	s.listener, s.conn = nil, nil
}

func (s *site) send(message []byte) {
	var err error
	if s.conn == nil {
		s.conn, err = s.listener.Accept()
		check(s.T, err)
	}
	_, err = s.conn.Write(message)
	check(s.T, err)
}

func (s *site) fire(tag, data string) { s.send(event.Message(tag, s.packed(data))) }

func (s *site) store(statement string, args ...any) {
	path := history.Path(filepath.Join(s.dir, "cache"))
	fresh := !exists(path)
	s.write("cache/other", "")
	db, err := history.Connect(path, map[string][]string{})
	check(s.T, err)
	defer db.Close()
	if fresh {
		_, err = db.Exec(strings.Join(history.Migrations(), ";") + fmt.Sprintf("; PRAGMA user_version = %d", len(history.Migrations())))
		check(s.T, err)
	}
	_, err = db.Exec(statement, args...)
	check(s.T, err)
}

// storeEvent returns the event's data.
func (s *site) storeEvent(tag string, at time.Time) string {
	data := fmt.Sprintf(`{"_stamp": %q}`, event.FormatTime(at))
	s.store("INSERT INTO events (time, tag, data) VALUES (?, ?, ?)", at.UnixMicro(), tag, s.packed(data))
	return data
}

type reader struct {
	*testing.T
	feed    *Feed
	pending []Observation
}

func watch(t *testing.T, options Options, specs ...string) *reader {
	sources, err := Open(specs)
	check(t, err)
	options.Now = time.Now
	r := &reader{T: t, feed: Start(t.Context(), sources, options)}
	t.Cleanup(r.feed.Close)
	return r
}

func gist(o Observation) string {
	switch fact := o.Fact.(type) {
	case Event:
		return fact.Tag
	case Gap:
		return fmt.Sprint("gap ", fact.Down)
	case Pillar:
		return strings.Join(strings.Fields(fact.Minion+" "+fact.Env+" "+fact.Revision+" "+value.JSON(fact.Data)), " ")
	case Keys:
		return fmt.Sprint(map[string]KeyState(fact))
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", o.Fact), "source.")
}

func (r *reader) next() Observation {
	r.Helper()
	if len(r.pending) == 0 {
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		var err error
		r.pending, err = r.feed.Next(ctx)
		check(r.T, err)
	}
	o := r.pending[0]
	r.pending = r.pending[1:]
	return o
}

func (r *reader) expect(gists ...string) *reader {
	r.Helper()
	for _, want := range gists {
		if o := r.next(); gist(o) != want {
			r.Fatalf("got %s, want %s", o.JSON(), want)
		}
	}
	return r
}

func TestBusInBothFramingsWithGapsMarked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := watch(t, Options{}, filepath.Join(s.dir, event.PubSocket)).expect("Description", "gap true")
	s.listen().fire("bare", "{}")
	message := event.Message("prefixed", s.packed("{}"))
	s.send(append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...))
	s.send(event.Message("broken", []byte{0xc1}))
	s.fire(event.DuplicateTag, `{"tag": "inner", "data": {}}`)
	r.expect("Connected", "bare", "prefixed", "gap false", "inner")
	s.stop()
	r.expect("gap true")
	s.listen().fire("back", "{}")
	r.expect("Connected", "back")
}

func TestHistoryMeetsTheBusWithNothingLostOrDoubled(t *testing.T) {
	t.Parallel()
	s, other, now := newSite(t).listen(), newSite(t).listen(), time.Now()
	s.storeEvent("too old", now.Add(-2*time.Hour))
	s.storeEvent("old", now.Add(-time.Minute))
	other.storeEvent("between", now.Add(-time.Second))
	late := s.storeEvent("stored, then on the bus", now)
	r := watch(t, Options{Since: now.Add(-time.Hour)}, s.dir, other.dir)
	s.fire("stored, then on the bus", late)
	s.fire("live", s.storeEvent("live", time.Now()))
	r.expect("Description", "Description", "old", "between", "stored, then on the bus", "Connected", "Connected", "live")

	s.stop()
	r.expect("gap true")
	s.storeEvent("while away", time.Now())
	late = s.storeEvent("just before", time.Now())
	s.listen().fire("just before", late)
	s.fire("after", "{}")
	r.expect("while away", "just before", "Connected", "after")
}

func TestStockCacheInBothLayouts(t *testing.T) {
	t.Parallel()
	s := newSite(t).listen()
	s.write("pki/minions/new", "key")
	s.write("pki/minions_denied/new", "key")
	s.write("pki/minions_pre/waiting", "key")
	s.write("cache/minions/old/data.p", string(s.packed(`{"grains": {}, "pillar": {"v": 1}}`)))
	s.write("cache/pillar/new.p", string(s.packed(`{"v": 2}`)))
	s.write("cache/pillar/new:dev.p", string(s.packed(`{"v": 3}`)))
	r := watch(t, Options{KeysAndData: true}, s.dir)
	r.expect("Description", "Connected", "map[new:accepted waiting:pending]", "Fingerprints", `new {"v":2}`, `new dev {"v":3}`, `old {"v":1}`, "Grains")

	s.fire("minion/refresh/../../master", "{}")
	s.fire("minion/refresh/old", "{}") // before the write
	r.expect("minion/refresh/../../master", "minion/refresh/old")
	s.write("cache/minions/old/data.p", string(s.packed(`{"pillar": {"v": 40000}}`)))
	r.expect(`old {"v":40000}`)

	s.write("cache/pillar/new.p", "\xc1")
	s.fire("minion/refresh/new", "{}")
	r.expect("minion/refresh/new", "Notice")
}

func TestBrineGenerationsSupersedeAnOldStockCache(t *testing.T) {
	t.Parallel()
	s := newSite(t).listen()
	s.write("cache/pillar/web.p", string(s.packed(`{"v": 0}`)))
	add := func(revision, data string) {
		s.store("INSERT INTO pillars (minion, env, time, digest, revision, data) VALUES ('web', '', ?, ?, ?, ?)",
			time.Now().UnixMicro(), data, revision, s.packed(data))
	}
	add("r1", `{"v": 1}`)
	r := watch(t, Options{KeysAndData: true}, s.dir).expect("Description", "Connected", `web r1 {"v":1}`)
	s.fire("minion/refresh/web", "{}")
	r.expect("minion/refresh/web")
	add("r2", `{"v": 2}`)
	r.expect(`web r2 {"v":2}`)
}

func TestFullQueueDropsEventsAndSaysHowMany(t *testing.T) {
	t.Parallel()
	q := newQueue()
	for _, tag := range []string{"kept", "dropped", "dropped"} {
		q.put(t.Context(), Observation{Source: "a", Fact: Event{Event: event.Event{Tag: tag}, Weight: maxQueueBytes}})
	}
	got, err := q.take(t.Context())
	check(t, err)
	if gap, _ := got[len(got)-1].Fact.(Gap); len(got) != 2 || gist(got[0]) != "kept" || gap.Missed != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestNames(t *testing.T) {
	s := newSite(t)
	for _, dir := range []string{"x/conf", "y/conf", "z/etc/salt"} {
		s.write(dir+"/master", "root_dir: "+s.dir+"/"+dir)
	}
	sources, err := Open([]string{s.dir + "/x/conf", s.dir + "/y/conf", s.dir + "/z/etc/salt", "main=" + s.dir, s.dir + "/w/var/run/salt/master/master_event_pub.ipc", s.dir + "/edge.ipc"})
	check(t, err)
	var names []string
	for _, source := range sources {
		names = append(names, source.Names()...)
	}
	if got, want := strings.Join(names, " "), "x/conf y/conf z main w edge"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadSourcesAreExplained(t *testing.T) {
	s := newSite(t)
	s.write("broken/master", "a: [\n")
	s.write("tcp/master", "ipc_mode: tcp\n")
	s.write("newer", `{"brine_recording": 2}`)
	s.write("damaged", `{"time": "2026-01-02T03:04:05Z", "source": "a", "connected": true}`+"\n{\n")
	for specs, want := range map[string]string{
		"ssh://-oProxyCommand=x":          "looks like an option",
		"ssh://-x@salt1":                  "looks like an option",
		"ssh://$(id)@salt1":               "looks like an option or a command",
		"ssh:///etc/salt":                 "with a host",
		"ftp://salt1":                     "no kind of source",
		"a=https://me:hunter2@salt1:8000": "source a=https://salt1:8000: a password may not be in a URL",
		"https://me@salt1/?password=x":    "source https://me@salt1/: a source's URL takes no ?",
		"http://me@salt1:8000":            "in the clear",
		"DIR/nowhere":                     "there is no such",
		"DIR/broken":                      "broken/master",
		"DIR/tcp":                         "ipc_mode",
		"DIR/master":                      "is not a recording",
		"DIR/newer":                       "this one is version 2",
		"DIR/damaged":                     "damaged, line 2",
		"=DIR":                            "name before = is empty",
		"DIR DIR/master_event_pub.ipc":    "the same event bus",
		"a=DIR a=DIR/other.ipc":           `two sources are called "a"`,
	} {
		if _, err := Open(strings.Fields(strings.ReplaceAll(specs, "DIR", s.dir))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", specs, err, want)
		}
	}
}
