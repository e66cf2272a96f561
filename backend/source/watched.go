package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/stockcache"
	"brine/internal/value"
)

// In a history that brine daemon --watch keeps, these events say when it could not listen.
const (
	watchGapTag  = "brine/watch/gap"
	watchBackTag = "brine/watch/connected"
)

// WatchEnded is the gap that lasts while brine daemon --watch does not run.
func WatchEnded() Gap { return Gap{Down: true, Reason: "brine daemon --watch was not running"} }

// WatchFile is the name of a watch's history in a master's cachedir.
const WatchFile = "brine-watch.db"

// watchPath is beside a master's cache, where any user of that master finds it, or else in this user's state folder.
func (m *master) watchPath() string {
	if m.cache != "" {
		return filepath.Join(m.cache, WatchFile)
	}
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) {
		dir = expandHome("~/.local/state")
	}
	sum := sha256.Sum256([]byte(m.socket))
	return filepath.Join(dir, "brine", "watch-"+hex.EncodeToString(sum[:8])+".db")
}

// keepsOwnHistory is true of a brine master, until its folder goes back to stock Salt.
func (m *master) keepsOwnHistory() bool {
	return m.cache != "" && exists(history.Path(m.cache)) && !stockcache.RanLast(m.cache, filepath.Dir(m.socket))
}

// historyPath prefers a brine master's own file.
func (m *master) historyPath() string {
	own := history.Path(m.cache)
	if m.keepsOwnHistory() || m.cache != "" && !exists(own) && !exists(m.watchPath()) {
		return own
	}
	return m.watchPath()
}

// asksRemote reports whether the history is on the far side of ssh.
func (m *master) asksRemote() bool { return m.remote != nil && !exists(m.watchPath()) }

// ClaimHistory returns the file in which to keep the source's history, which
// no other process may keep until release is called.
func (s Source) ClaimHistory(ctx context.Context) (path string, release func(), _ error) {
	if !s.Live() {
		return "", nil, fmt.Errorf("%s is a recording, and only a live source can be watched", s.where)
	}
	if s.master.keepsOwnHistory() {
		return "", nil, fmt.Errorf("%s is a brine master, which keeps its own history; if it is going back to stock Salt, start salt-master first", s.name)
	}
	path = s.master.watchPath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", nil, err
	}
	// A reader holds the lock for a moment, to see whether anyone else does.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return "", nil, fmt.Errorf("another process is watching %s, and writes %s", s.name, path)
	} else if err != nil {
		return "", nil, err
	}
	return path, func() { _ = lock.Close() }, nil
}

func beingWatched(path string) bool {
	lock := flock.New(path+".lock", flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// ForHistory is the event that stands for a fact in a watched history, if one does.
func ForHistory(fact Fact) (event.Event, bool) {
	switch fact := fact.(type) {
	case Event:
		if fact.Dropped {
			return event.Event{Tag: event.DuplicateTag, Data: event.WrapDuplicate(fact.Event)}, true
		}
		return fact.Event, true
	case Gap:
		return gapRecord(fact), true
	case Connected:
		return event.Event{Tag: watchBackTag, Data: value.NewDict()}, true
	}
	return event.Event{}, false
}

func gapRecord(gap Gap) event.Event {
	data := value.NewDict().SetStr("reason", gap.Reason).Set("down", value.Bool(gap.Down)).Set("missed", value.Int(gap.Missed))
	return event.Event{Tag: watchGapTag, Data: data}
}

// storedFact undoes ForHistory. What came over a bus has a _stamp, so no minion can forge a gap.
func storedFact(e event.Event) Fact {
	switch {
	case e.Data.Has("_stamp") || e.Data.Has("id"):
	case e.Tag == watchGapTag:
		return Gap{Reason: e.Data.Str("reason"), Down: e.Data.Bool("down"), Missed: int(e.Data.Int("missed"))}
	case e.Tag == watchBackTag:
		return Connected{}
	}
	return NewEvent(e)
}

// tellWatchedPillars passes on the generations of a source whose own files are out of reach.
func (w *watcher) tellWatchedPillars(ctx context.Context) {
	file, err := history.Open(ctx, w.watchPath())
	if err != nil {
		return // if there is such a file, reading its events has told of the fault
	}
	defer file.Close()
	for g, err := range file.Generations(ctx, "", 0) {
		if p := generationFact(g); err == nil {
			w.remember(p)
			w.queue.put(ctx, w.observe(p))
		}
	}
}

// toldPillars are the latest generations of one minion that have been passed on.
type toldPillars struct {
	digests []string
	newest  time.Time
}

// isNews is false for a generation that comes again because the connection is new.
func (w *watcher) isNews(p Pillar) bool {
	told := w.pillars[cacheKey{p.Minion, p.Env}]
	age := told.newest.Sub(p.Compiled)
	return !w.replaying || age <= -w.leeway() || age <= w.leeway() && !slices.Contains(told.digests, p.Digest)
}

func (w *watcher) remember(p Pillar) {
	const remembered = 20
	key := cacheKey{p.Minion, p.Env}
	digests := w.pillars[key].digests
	w.pillars[key] = toldPillars{append(digests[max(0, len(digests)+1-remembered):], p.Digest), p.Compiled}
}
