package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/keys"
	"brine/internal/metrics"
	"brine/internal/pki"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/testpg"
	"brine/internal/value"
	"brine/master/store"
)

var postgres testpg.Shared

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		postgres.Close()
		os.Exit(status)
	}))
}

// site is one test's database.
type site struct {
	t    *testing.T
	name string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{t, postgres.Database(t)}
}

func (s *site) exec(statements string) {
	s.t.Helper()
	testfleet.Must(s.t, postgres.Exec(s.name, statements))
}

// ask returns the one value of a query, as text.
func (s *site) ask(query string) (answer string) {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), testpg.URL(postgres.Address(), s.name))
	testfleet.Must(s.t, err)
	defer conn.Close(s.t.Context())
	testfleet.Must(s.t, conn.QueryRow(s.t.Context(), "SELECT coalesce(("+query+")::text, '')").Scan(&answer))
	return answer
}

// node is a member with a real store and key folders, whose way to the database fails on demand.
type node struct {
	*site
	*Cluster
	id, dir string
	route   *relay.Relay
	keeps   time.Duration // history_max_age
	skew    time.Duration
	timing  Timing
	stop    func()

	mu        sync.Mutex
	fired     []event.Event
	announced []string
	published []string
}

// node returns a member that has its store open, but has not joined.
func (s *site) node(id string) *node {
	route, err := relay.Listen("127.0.0.1:0", postgres.Address())
	testfleet.Must(s.t, err)
	s.t.Cleanup(route.Close)
	n := &node{site: s, id: id, dir: testfleet.Dir(s.t), route: route, keeps: 48 * time.Hour}
	n.timing = Timing{Poll: 50 * time.Millisecond, Answer: testfleet.Patience, Silence: 2 * time.Second, JobLife: testfleet.Patience}
	testfleet.Must(s.t, n.keyDir().Prepare())
	return n
}

func (s *site) pair() (a, b *node) { return s.node("a").start().joined(), s.node("b").start().joined() }

func (n *node) keyDir() keys.Dir { return keys.Dir(filepath.Join(n.dir, "pki")) }
func (n *node) now() time.Time   { return time.Now().Add(n.skew) }

func (n *node) start() *node {
	n.t.Helper()
	file, err := store.Open(n.t.Context(), history.Path(n.dir), slog.New(slog.DiscardHandler))
	testfleet.Must(n.t, err)
	settings := &config.Master{
		Common: config.Common{ID: n.id, PKIDir: string(n.keyDir())}, Interface: "127.0.0.1",
		Brine: config.MasterBrine{Cluster: testpg.URL(n.route.Addr(), n.name), HistoryMaxAge: n.keeps, HistoryMaxEvents: 10},
	}
	c, err := Open(n.t.Context(), Env{
		Config: settings, Store: file, Log: slog.New(slog.NewTextHandler(n.t.Output(), nil)).With("node", n.id), Metrics: metrics.New(), Timing: n.timing, Now: n.now,
		Fire:     func(tag string, data *value.Dict) { note(n, &n.fired, event.Event{Tag: tag, Data: data}) },
		Announce: func(tag string, _ []byte) { note(n, &n.announced, tag) },
		Present:  func() map[string]string { return map[string]string{"on-" + settings.ID: "::1"} },
		Publish: func(job *value.Dict, _ []string) error {
			accepted, err := pki.List(settings.PKIDir, pki.Accepted)
			note(n, &n.published, fmt.Sprint(job.Str("jid"), accepted))
			return err
		},
	})
	testfleet.Must(n.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	n.Cluster, n.stop = c, sync.OnceFunc(func() {
		cancel()
		running.Wait()
		testfleet.Must(n.t, file.Close())
	})
	n.t.Cleanup(n.stop)
	return n
}

func note[T any](n *node, list *[]T, item T) {
	n.mu.Lock()
	defer n.mu.Unlock()
	*list = append(*list, item)
}

func noted[T any](n *node, list *[]T) []T {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(*list)
}

// await waits until what got returns prints as want.
func (n *node) await(what string, got func() any, want string) {
	n.t.Helper()
	for deadline := time.Now().Add(testfleet.Patience); fmt.Sprint(got()) != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.t.Fatalf("%s on %s: got %v, want %s", what, n.id, got(), want)
		}
	}
}

func (n *node) joined() *node {
	n.t.Helper()
	n.await("problem", func() any { return n.Problem() }, "<nil>")
	return n
}

func (n *node) troubled(part string) {
	n.t.Helper()
	testfleet.Eventually(n.t, n.id+" to report "+part, func() bool { return n.Problem() != nil && strings.Contains(n.Problem().Error(), part) })
}

func (n *node) cutOff() {
	n.t.Helper()
	n.route.Refuse()
	n.troubled("failed to connect")
}

func (n *node) reconnect() {
	n.t.Helper()
	testfleet.Must(n.t, n.route.Reopen())
	n.joined()
}

// report waits for an event that the member fires, and returns its data.
func (n *node) report(kind string) (data string) {
	n.t.Helper()
	testfleet.Eventually(n.t, kind+" on "+n.id, func() bool {
		fired := noted(n, &n.fired)
		i := slices.IndexFunc(fired, func(e event.Event) bool { return e.Tag == event.ClusterPrefix+kind })
		if i >= 0 {
			data = value.Repr(fired[i].Data)
		}
		return i >= 0
	})
	return data
}

func pack(v value.Value) []byte {
	packed, _ := value.Pack(v)
	return packed
}

func (n *node) write(change func(*store.Tx) error) {
	n.t.Helper()
	testfleet.Must(n.t, n.Store.Write(change))
	n.Wake()
}

func (n *node) emit(tags ...string) {
	n.t.Helper()
	n.write(func(tx *store.Tx) (err error) {
		for i := 0; err == nil && i < len(tags); i++ {
			err = tx.AddEvent(n.now(), tags[i], pack(event.Stamped(tags[i], value.NewDict(), n.now()).Data))
		}
		return err
	})
}

// history lists the stored events in order of name, each with the member that it came from.
func (n *node) history() any {
	var tags []string
	for e, err := range n.Store.Events(n.t.Context(), time.Time{}, 0) {
		testfleet.Must(n.t, err)
		_, member, _ := event.Attribution(e.Event)
		tags = append(tags, strings.TrimSuffix(e.Tag+"@"+member, "@"))
	}
	slices.Sort(tags)
	return tags
}

// setKey changes the folders as a hand would. No folder deletes the key.
func (n *node) setKey(id string, to pki.Folder, key string) {
	n.t.Helper()
	if to != "" {
		testfleet.Write(n.t, filepath.Join(string(n.keyDir()), string(to), id), testfleet.Key(n.t, key).Public.PEM+"\n")
	}
	for _, folder := range pki.Folders() {
		if folder != to {
			_ = os.Remove(filepath.Join(string(n.keyDir()), string(folder), id))
		}
	}
}

// keyList lists the key files as folder/id=key.
func (n *node) keyList() any {
	entries, err := n.keyDir().Find(func(string) bool { return true }, pki.Folders()...)
	testfleet.Must(n.t, err)
	var list []string
	for _, e := range entries {
		text, _ := n.keyDir().Read(e)
		name := "k2"
		if pki.CleanPEM(text) == testfleet.Key(n.t, "k1").Public.PEM {
			name = "k1"
		}
		list = append(list, fmt.Sprintf("%s/%s=%s", e.Folder, e.ID, name))
	}
	return list
}

// backUp copies a stopped member's files, and returns what puts them back.
func (n *node) backUp() (restore func()) {
	copied := testfleet.Dir(n.t)
	testfleet.Must(n.t, os.CopyFS(copied, os.DirFS(n.dir)))
	return func() { n.dir = copied }
}
