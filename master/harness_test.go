package master

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
	"brine/internal/yaml"
)

func TestMain(m *testing.M) {
	// The regular expression library keeps one clock for its timeouts.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2.runClock"))
}

// bench is a real master on loopback, with a listener on its bus.
type bench struct {
	*Master
	t      *testing.T
	dir    string
	client *client.Client
	events *event.Subscription
}

func newBench(t *testing.T, settings string) *bench {
	t.Parallel()
	b := &bench{t: t, dir: testfleet.Dir(t)}
	b.write("master", fmt.Sprintf("root_dir: %s\npki_dir: pki\nsock_dir: run\ncachedir: cache\nuser: %s\ninterface: 127.0.0.1\n"+
		"pillar_roots: {base: [%[1]s/pillar]}\nfile_roots: {base: [%[1]s/states]}\n", b.dir, client.UserName()))
	b.write("master.d/test.conf", strings.ReplaceAll(settings, "DIR", b.dir))
	testfleet.WriteKey(t, filepath.Join(b.dir, "pki/master"), testfleet.Key(t, "master"))
	b.start()
	return b
}

func (b *bench) start() {
	settings, err := config.LoadMaster(b.dir)
	testfleet.Must(b.t, err)
	settings.PublishPort, settings.RetPort = 0, 0
	b.Master, err = Start(b.t.Context(), settings, Options{Log: slog.New(slog.NewTextHandler(b.t.Output(), nil))})
	testfleet.Must(b.t, err)
	b.t.Cleanup(b.Stop)
	b.client = client.New(b.config)
	ctx, cancel := context.WithTimeout(b.t.Context(), testfleet.Patience)
	b.t.Cleanup(cancel)
	b.events, err = b.client.Subscribe(ctx)
	testfleet.Must(b.t, err)
	testfleet.Must(b.t, b.client.Fire(ctx, event.Event{Tag: "test/listening"}))
}

func (b *bench) write(name, text string) { testfleet.Write(b.t, filepath.Join(b.dir, name), text) }

// next returns the next event whose tag matches, and passes over those before it.
func (b *bench) next(glob string) event.Event {
	b.t.Helper()
	for {
		e, err := b.events.Next()
		if err != nil {
			b.t.Fatalf("waiting for %s: %v", glob, err)
		}
		if target.Glob(glob, e.Tag) {
			return e
		}
	}
}

// drain returns the matching events that have been fired and not yet read.
func (b *bench) drain(glob string) (events []event.Event) {
	b.t.Helper()
	b.fire("test/drained", value.NewDict())
	for e := b.next("*"); e.Tag != "test/drained"; e = b.next("*") {
		if target.Glob(glob, e.Tag) {
			events = append(events, e)
		}
	}
	return events
}

func (b *bench) dial(address string) net.Conn {
	b.t.Helper()
	conn, err := net.Dial("tcp", address)
	testfleet.Must(b.t, err)
	b.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// visitor speaks the wire by hand, so that it can say what no real minion would.
type visitor struct {
	*bench
	requests *wire.Requester
	identity wire.Identity
	session  wire.Session
}

func (b *bench) visitor(id, key string) *visitor {
	b.t.Helper()
	requests, err := wire.NewRequester(b.t.Context(), b.dial(b.RequestAddress()), zmtp.Heartbeat{})
	testfleet.Must(b.t, err)
	b.t.Cleanup(requests.Close)
	return &visitor{bench: b, requests: requests, identity: wire.NewIdentity(id, testfleet.Key(b.t, key), wire.Algorithms{})}
}

// minion returns a visitor whose key is accepted, signed in.
func (b *bench) minion(id string) *visitor {
	b.t.Helper()
	v := b.visitor(id, "minion")
	b.write("pki/minions/"+id, v.identity.Keys.Public.PEM)
	testfleet.Must(b.t, v.signIn(wire.Trust{}))
	return v
}

func (v *visitor) exchange(request *value.Dict) value.Value {
	v.t.Helper()
	reply, err := v.requests.Exchange(v.t.Context(), request, testfleet.Patience)
	testfleet.Must(v.t, err)
	return reply
}

func (v *visitor) signIn(trust wire.Trust) (err error) {
	v.t.Helper()
	attempt := wire.NewSignIn(v.identity, trust)
	request, err := attempt.Request()
	testfleet.Must(v.t, err)
	v.session, err = attempt.Finish(v.exchange(request))
	return err
}

func (v *visitor) seal(load *value.Dict) (*value.Dict, string) {
	v.t.Helper()
	envelope, nonce, err := v.session.SealRequest(load, time.Now())
	testfleet.Must(v.t, err)
	return envelope, nonce
}

func (v *visitor) try(load *value.Dict) (value.Value, error) {
	v.t.Helper()
	envelope, nonce := v.seal(load)
	return v.session.OpenReply(v.exchange(envelope), nonce)
}

// request sends a load written as YAML and returns the result as Python shows it.
func (v *visitor) request(load string) string {
	v.t.Helper()
	result, err := v.try(dict(v.t, load))
	testfleet.Must(v.t, err)
	return value.Repr(result)
}

func (v *visitor) pillar(load string) *value.Dict {
	v.t.Helper()
	envelope, nonce := v.seal(dict(v.t, load).SetStr("cmd", "_pillar"))
	got, err := v.session.OpenPillar(v.exchange(envelope), nonce)
	testfleet.Must(v.t, err)
	return got.Data
}

// subscribe returns once the master has the topics. A brine minion's notice topic comes first.
func (v *visitor) subscribe(topics ...string) (*zmtp.Conn, wire.NoticeTopic) {
	v.t.Helper()
	socket := v.dial(v.PublishAddress())
	conn, err := zmtp.Open(socket, zmtp.Options{Role: zmtp.Subscribe})
	testfleet.Must(v.t, err)
	testfleet.Must(v.t, socket.SetReadDeadline(time.Now().Add(testfleet.Patience)))
	notices := wire.NoticeTopic{Minion: v.identity.ID, Nonce: wire.NewNonce()}
	for _, topic := range append([]string{notices.String()}, topics...) {
		testfleet.Must(v.t, conn.Send(wire.Subscription(topic)))
	}
	testfleet.Must(v.t, conn.Ping())
	_, err = conn.ReceiveOrPong()
	testfleet.Must(v.t, err)
	return conn, notices
}

func lastFrame(t *testing.T, conn *zmtp.Conn) []byte {
	t.Helper()
	frames, err := conn.Receive()
	testfleet.Must(t, err)
	return frames[len(frames)-1]
}

func (v *visitor) nextJob(conn *zmtp.Conn) *value.Dict {
	v.t.Helper()
	job, err := v.session.OpenPublication(lastFrame(v.t, conn))
	testfleet.Must(v.t, err)
	return job
}

func (b *bench) ping(tgt string) client.Published {
	b.t.Helper()
	published, err := b.client.Publish(b.t.Context(), client.Job{Target: value.Str(tgt), Fun: value.Str("test.ping")})
	testfleet.Must(b.t, err)
	return published
}

func (b *bench) listed(folder pki.Folder) []string {
	ids, err := pki.List(b.config.PKIDir, folder)
	testfleet.Must(b.t, err)
	return ids
}

func dict(t *testing.T, text string) *value.Dict {
	t.Helper()
	d, err := value.RequireDict(yaml.Load([]byte(text)))
	testfleet.Must(t, err)
	return d
}
