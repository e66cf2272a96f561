// Package gitrepo keeps local copies of git remotes and reads files from their commits.
//
// Nothing is ever checked out, and there are no lock files. A fetch adds a pack
// of objects and then replaces the list of refs in one step, so a reader, or a
// crash, sees one whole revision.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"brine/internal/config"
)

const (
	fetchTimeout = 10 * time.Minute
	// firstWait is how long a copy from before a restart is held back for a fresh one.
	firstWait = 10 * time.Second

	retryInterval = time.Second
	retryBurst    = 10
)

// Repo is the local copy of one remote, safe for concurrent use.
type Repo struct {
	remote   config.GitRemote
	dir      string
	interval time.Duration
	log      *slog.Logger
	now      func() time.Time
	changed  func()

	fetching chan struct{} // holds a token during a fetch
	state    atomic.Pointer[State]
	waited   atomic.Bool // readers no longer wait for the first fetch
	retries  *rate.Limiter
	blobs    blobCache
}

// State is what is known of a remote at one moment.
type State struct {
	// Snapshot is the last good revision, or nil if there has never been one.
	Snapshot *Snapshot
	// Fetched is when the remote last answered.
	Fetched time.Time
	// Err is why the latest fetch failed. It holds no credentials.
	Err error
}

// URL is the remote's address without credentials.
func (r *Repo) URL() string { return Redact(r.remote.URL) }

// State returns the latest state without waiting.
func (r *Repo) State() State { return *r.state.Load() }

// Current is State once this process has tried the remote, which it does if nobody has.
func (r *Repo) Current(ctx context.Context) State {
	state := r.state.Load()
	if r.waited.Load() {
		return r.State()
	}
	if state.Snapshot != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, firstWait)
		defer cancel()
		defer r.waited.Store(true)
	}
	return r.fetchAfter(ctx, state)
}

// Retry fetches on a reader's behalf. It is rate-limited, so that a fleet cannot hammer a server with a wrong password.
func (r *Repo) Retry(ctx context.Context) State {
	if r.waited.Load() && !r.retries.Allow() {
		return r.State()
	}
	return r.fetchAfter(ctx, r.state.Load())
}

// fetchAfter fetches, unless another fetch has ended since seen was the state.
func (r *Repo) fetchAfter(ctx context.Context, seen *State) State {
	if err := r.acquire(ctx); err != nil {
		state := r.State()
		state.Err = err
		return state
	}
	defer r.release()
	if r.state.Load() == seen {
		_, _ = r.fetch(ctx) // the state holds the error
	}
	return r.State()
}

// Fetch brings the copy up to date with what the remote holds now, and reports whether that changed it.
func (r *Repo) Fetch(ctx context.Context) (changed bool, err error) {
	if err := r.acquire(ctx); err != nil {
		return false, err
	}
	defer r.release()
	return r.fetch(ctx)
}

func (r *Repo) acquire(ctx context.Context) error {
	select {
	case r.fetching <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting to fetch %s: %w", r.URL(), ctx.Err())
	}
}

func (r *Repo) release() { <-r.fetching }

func (r *Repo) fetch(parent context.Context) (changed bool, err error) {
	ctx, cancel := context.WithTimeout(parent, fetchTimeout)
	defer cancel()
	defer r.waited.Store(true)
	state := r.State()
	var known refs
	if state.Snapshot != nil {
		known = state.Snapshot.refs
	}
	latest, downloaded, err := download(ctx, r.remote, r.dir, known)
	if err != nil {
		state.Err = fmt.Errorf("fetching %s: %w", r.URL(), err)
		r.state.Store(&state)
		if !errors.Is(parent.Err(), context.Canceled) {
			r.logFailure(state)
		}
		return false, state.Err
	}
	changed = state.Snapshot == nil || !maps.Equal(known, latest)
	if changed || downloaded {
		state.Snapshot = r.newSnapshot(latest)
	}
	state.Fetched, state.Err = r.now(), nil
	if err := saveRefs(r.dir, latest, state.Fetched); err != nil {
		r.log.Warn("a fetched revision will not survive a restart", "remote", r.URL(), "error", err)
	}
	r.state.Store(&state)
	if changed || downloaded {
		r.changed()
	}
	if downloaded {
		if err := mergePacks(r.dir); err != nil {
			r.log.Warn("the packs of a git remote's copy were not merged", "remote", r.URL(), "error", err)
		}
	}
	return changed, nil
}

func (r *Repo) logFailure(state State) {
	if state.Snapshot == nil {
		r.log.Error("a git remote has never been fetched", "error", state.Err)
		return
	}
	r.log.Warn("a git remote is down; serving its last good revision",
		"age", r.now().Sub(state.Fetched).Round(time.Second), "error", state.Err)
}
