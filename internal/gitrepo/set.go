package gitrepo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"brine/internal/config"
)

// Set is the remotes of one user, such as the file server. Entries with the
// same address and credentials share a Repo, and so a revision.
type Set struct {
	dir     string
	log     *slog.Logger
	now     func() time.Time
	repos   map[string]*Repo
	changes chan struct{}
}

// NewSet returns an empty set that keeps its copies under dir.
func NewSet(dir string, log *slog.Logger, now func() time.Time) *Set {
	return &Set{dir: dir, log: log, now: now, repos: map[string]*Repo{}, changes: make(chan struct{}, 1)}
}

// Add returns the Repo for remote, with what an earlier process fetched. Add all before any other use.
func (s *Set) Add(remote config.GitRemote) *Repo {
	// The password is left out, so that a new one keeps the copy.
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", append([]string{Redact(remote.URL), remote.User, remote.PrivateKey}, remote.Refspecs...)))
	name := hex.EncodeToString(digest[:12])
	access := fmt.Sprintf("%q %v", []string{name, remote.URL, remote.Password, remote.Passphrase, remote.Proxy}, remote.SSLVerify)
	if repo := s.repos[access]; repo != nil {
		repo.interval = min(repo.interval, remote.UpdateInterval)
		return repo
	}
	repo := &Repo{
		remote: remote, dir: filepath.Join(s.dir, name), interval: remote.UpdateInterval,
		log: s.log, now: s.now, changed: s.signal, fetching: make(chan struct{}, 1),
		retries: rate.NewLimiter(rate.Every(retryInterval), retryBurst),
	}
	var state State
	if saved, fetched, err := loadRefs(repo.dir); err == nil {
		state = State{Snapshot: repo.newSnapshot(saved), Fetched: fetched}
	} else if !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("the saved copy of a git remote is unusable and will be fetched again", "remote", repo.URL(), "error", err)
	}
	repo.state.Store(&state)
	s.repos[access] = repo
	return repo
}

func (s *Set) signal() {
	select {
	case s.changes <- struct{}{}:
	default: // one waiting signal stands for any number of changes
	}
}

// Changes receives after any fetch that brought something new.
func (s *Set) Changes() <-chan struct{} { return s.changes }

// Run fetches each remote now and then at its interval, until ctx ends. A dead remote delays no other.
func (s *Set) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, repo := range s.repos {
		group.Go(func() {
			for ctx.Err() == nil {
				repo.fetchAfter(ctx, repo.state.Load())
				select {
				case <-ctx.Done():
				case <-time.After(repo.interval):
				}
			}
		})
	}
	group.Wait()
}

// Outcome is the result of one fetch.
type Outcome struct {
	Changed bool
	Err     error
}

// FetchAll fetches repos side by side, each once however often it is listed.
func FetchAll(ctx context.Context, repos []*Repo) map[*Repo]*Outcome {
	outcomes := map[*Repo]*Outcome{}
	var group sync.WaitGroup
	for _, repo := range repos {
		if outcomes[repo] == nil {
			outcome := &Outcome{}
			outcomes[repo] = outcome
			group.Go(func() { outcome.Changed, outcome.Err = repo.Fetch(ctx) })
		}
	}
	group.Wait()
	return outcomes
}
