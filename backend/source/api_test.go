package source

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"brine/internal/client"
	"brine/internal/value"
)

// apiSite answers as rest_cherrypy does, with a clock an hour ahead. Each event stream is handed to the test.
type apiSite struct {
	url     string
	logins  atomic.Int32
	valid   atomic.Int32 // the oldest token that it knows
	streams chan *io.PipeWriter
	posted  chan string
}

func newAPISite(t *testing.T, tokenLife float64) *apiSite {
	s := &apiSite{streams: make(chan *io.PipeWriter, 8), posted: make(chan string, 8)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var token int32
		_, _ = fmt.Sscan(r.Header.Get("X-Auth-Token"), &token)
		switch {
		case r.URL.Path == "/login" && string(body) == `{"username":"ops","password":"right","eauth":"pam"}`:
			start := float64(time.Now().Add(time.Hour).UnixMicro()) / 1e6
			fmt.Fprintf(w, `{"return": [{"token": "%d", "start": %f, "expire": %f}]}`, s.logins.Add(1), start, start+tokenLife)
		case token == 0 || token < s.valid.Load():
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/events":
			s.stream(w, r)
		default:
			s.posted <- string(body)
			fmt.Fprint(w, `{"return": [{"jid": "1", "minions": ["web1"]}]}`)
		}
	}))
	t.Cleanup(server.Close)
	s.url = strings.Replace(server.URL, "//", "//ops@", 1)
	t.Setenv("SALTAPI_PASS", "right")
	t.Setenv("SALTAPI_EAUTH", "")
	return s
}

func (s *apiSite) stream(w http.ResponseWriter, r *http.Request) {
	from, to := io.Pipe()
	go func() { <-r.Context().Done(); _ = from.Close() }()
	s.streams <- to
	text := []byte("retry: 400\n")
	for n, err := len(text), error(nil); err == nil; n, err = from.Read(text) {
		_, _ = w.Write(text[:n])
		_ = http.NewResponseController(w).Flush()
	}
}

func sendTags(to io.Writer, tags ...string) {
	for _, tag := range tags {
		fmt.Fprintf(to, "tag: %s\ndata: {\"data\": {\"_stamp\": \"s\"}, \"tag\": %[1]q}\n\n", tag)
	}
}

func TestAPIReplaysARecordedStreamAndLogsInAgainAfterARestart(t *testing.T) {
	s := newAPISite(t, 3600)
	r := watch(t, Options{}, s.url).expect("Description")
	if skew, _ := r.next().Fact.(Skew); (skew.Ahead - time.Hour).Abs() > skew.Within+time.Millisecond {
		t.Errorf("a clock an hour ahead was measured as %+v", skew)
	}
	recorded, err := os.ReadFile("testdata/salt-api-3008.events")
	check(t, err)
	first := <-s.streams
	_, _ = first.Write(recorded)
	const job, forging = "salt/job/20261225090925418000/", "x\ndata: {\"data\": {}, \"tag\": \"salt/key\"}"
	sendTags(first, forging)
	r.expect("Connected", job+"new", job+"publish", job+"ret/web1", forging)

	s.valid.Store(2)
	_ = first.Close()
	sendTags(<-s.streams, "after")
	r.expect("gap true", "Skew", "Connected", "after")
}

func TestAPIRenewsItsTokenWithNothingLostOrDoubled(t *testing.T) {
	s := newAPISite(t, 1)
	sources, err := Open([]string{s.url})
	check(t, err)
	opened, err := sources[0].master.dial(t.Context(), Options{}, func(Fact) {})
	check(t, err)
	defer opened.Close()
	first, second := <-s.streams, <-s.streams
	for stream, _ := opened.(*apiStream); len(stream.next) == 0; {
		time.Sleep(time.Millisecond)
	}
	sendTags(first, "early", "both")
	_ = first.Close()
	sendTags(second, "both", "late")
	for _, want := range []string{"early", "both", "late"} {
		if e, err := opened.Next(); e.Tag != want {
			t.Fatalf("got %q, %v; want %s", e.Tag, err, want)
		}
	}
}

func TestAPIPublishesAndExplainsARefusal(t *testing.T) {
	s := newAPISite(t, 3600)
	sources, err := Open([]string{s.url})
	check(t, err)
	actor, err := sources[0].Actor()
	check(t, err)
	s.valid.Store(2) // the first token is forgotten before it is used
	got, err := actor.Publish(t.Context(), client.Job{Target: value.Str("G@a:b"), TargetType: "compound", Fun: value.Str("test.ping")})
	check(t, err)
	const want = `[{"client":"local_async","tgt":"G@a:b","fun":"test.ping","arg":[],"tgt_type":"compound"}]`
	if sent := <-s.posted; sent != want || got.JID != "1" {
		t.Errorf("sent %s and got %v", sent, got)
	}

	t.Setenv("SALTAPI_PASS", "wrong")
	gap, _ := watch(t, Options{}, s.url).expect("Description").next().Fact.(Gap)
	if !gap.Denied || gap.Reason != "salt-api refused the login of ops with eauth pam" {
		t.Errorf("got %+v", gap)
	}
}

func TestASourceThatIsSlowToAnswerHoldsUpNoOther(t *testing.T) {
	s, local := newAPISite(t, 3600), newSite(t).listen()
	sources, err := Open([]string{s.url, local.dir})
	check(t, err)
	slow, _ := sources[0].master.actor.(*api)
	slow.mu.Lock() // as if its login were under way
	r := &reader{T: t, feed: Start(t.Context(), sources, Options{Patience: time.Millisecond, Now: time.Now})}
	t.Cleanup(r.feed.Close)
	local.fire("near", "{}")
	r.expect("Description", "Description", "Connected", "near")
	slow.mu.Unlock()
	sendTags(<-s.streams, "far")
	r.expect("Skew", "Connected", "far")
}

func TestAPISendsThePasswordAfterNoRedirect(t *testing.T) {
	elsewhere := newAPISite(t, 3600)
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.url+"/login", http.StatusTemporaryRedirect))
	defer moved.Close()
	gap, _ := watch(t, Options{}, strings.Replace(moved.URL, "//", "//ops@", 1)).expect("Description").next().Fact.(Gap)
	if gap.Reason != "salt-api answered 307 Temporary Redirect" || elsewhere.logins.Load() != 0 {
		t.Errorf("got %+v, and %d logins elsewhere", gap, elsewhere.logins.Load())
	}
}
