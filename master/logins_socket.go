package master

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"brine/internal/accept"
	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/outqueue"
)

const (
	tokenBytes  = 64
	tokenWithin = 5 * time.Second
	// A listener that falls this far behind is disconnected.
	maxReturnsBehind, maxReturnBytesBehind = 100_000, 128 << 20
)

// tokenListeners are the commands of local users who cannot read the bus. Each shows
// a token, and then hears only the returns of the jobs that are published with it.
type tokenListeners struct {
	served bool // only starting and reloading look at it

	mu      sync.Mutex
	byToken map[string]map[*tokenListener]struct{}
	byJob   map[string]map[*tokenListener]struct{}
}

type tokenListener struct {
	queue outqueue.Queue
	jobs  []string
}

// serveTokenListeners opens the socket to every user of the machine, if external_auth is set.
func (m *Master) serveTokenListeners() {
	if len(m.config.Current().Logins.Backends) == 0 || m.tokenListeners.served {
		return
	}
	m.tokenListeners.served = true
	path := filepath.Join(m.config.SockDir, client.LoginSocket)
	socket, err := accept.ListenPrivately(path)
	if err == nil {
		m.tasks.Go(func() { accept.Serve(m.ctx, socket, m.log, m.serveTokenListener) })
		err = errors.Join(os.Chmod(path, 0o666), m.letThrough(m.config.SockDir))
	}
	if err != nil {
		m.log.Warn("users who cannot read the event bus will get no returns from salt -a", "error", err)
	}
}

func (m *Master) serveTokenListener(conn net.Conn) {
	shown := make([]byte, tokenBytes)
	_ = conn.SetReadDeadline(time.Now().Add(tokenWithin))
	_, _ = io.ReadFull(conn, shown) // part of a token is none
	if _, good := m.logins.Lookup(string(shown)); !good || conn.SetReadDeadline(time.Time{}) != nil {
		return
	}
	l := &tokenListener{queue: outqueue.Queue{
		MaxMessages: maxReturnsBehind, MaxBytes: maxReturnBytesBehind,
		Send: func(frames ...[]byte) error { _, err := conn.Write(frames[0]); return err },
		Drop: func() { _ = conn.Close() },
	}}
	defer l.queue.Close()
	defer m.tokenListeners.enrol(string(shown), l)()
	l.queue.Push([]byte{0})          // the client publishes once it has read this
	_, _ = io.Copy(io.Discard, conn) // it says no more; this waits for the end
}

func (t *tokenListeners) enrol(token string, l *tokenListener) (leave func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byToken == nil {
		t.byToken, t.byJob = map[string]map[*tokenListener]struct{}{}, map[string]map[*tokenListener]struct{}{}
	}
	l.addTo(t.byToken, token)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		l.removeFrom(t.byToken, token)
		for _, jid := range l.jobs {
			l.removeFrom(t.byJob, jid)
		}
	}
}

func (l *tokenListener) addTo(index map[string]map[*tokenListener]struct{}, key string) {
	if index[key] == nil {
		index[key] = map[*tokenListener]struct{}{}
	}
	index[key][l] = struct{}{}
}

func (l *tokenListener) removeFrom(index map[string]map[*tokenListener]struct{}, key string) {
	if delete(index[key], l); len(index[key]) == 0 {
		delete(index, key)
	}
}

// own has the returns of a new job go to those who listen with its token.
func (t *tokenListeners) own(token, jid string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for l := range t.byToken[token] {
		l.addTo(t.byJob, jid)
		if l.jobs = append(l.jobs, jid); len(l.jobs) > jobsHeard {
			l.removeFrom(t.byJob, l.jobs[0])
			l.jobs = l.jobs[1:]
		}
	}
}

func (t *tokenListeners) offer(tag string, packed []byte) {
	rest, ofJob := strings.CutPrefix(tag, "salt/job/")
	jid, _, isReturn := strings.Cut(rest, "/ret/")
	if !ofJob || !isReturn {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for l := range t.byJob[jid] {
		l.queue.Push(event.Message(tag, packed))
	}
}
