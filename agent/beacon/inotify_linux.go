package beacon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"brine/internal/value"
)

// Between two looks, further changes are dropped and counted.
const maxWaitingChanges = 10000

type change struct{ folder, path, kind string }

type watch struct {
	path string
	*watched
}

// notifier reads the kernel's events as they come, so that it knows which fell in a state run.
type notifier struct {
	roots    []*watched
	coalesce bool
	names    map[uint32]string

	mu      sync.Mutex
	fd      int // -1 once closed
	watches map[int]watch
	paths   map[string]int
	waiting []change
	queued  map[change]bool
	dropped int
	fault   error
}

func inotify(options *value.Dict, pausing bool) (watcher, error) {
	roots, err := readWatched(options)
	return func(ctx context.Context, env Env, tasks *sync.WaitGroup) look {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return func(context.Context, time.Time) ([]sighting, error) { return nil, fmt.Errorf("inotify: %w", err) }
		}
		n := &notifier{
			roots: roots, coalesce: options.Bool("coalesce"), names: map[uint32]string{}, fd: fd,
			watches: map[int]watch{}, paths: map[string]int{}, queued: map[change]bool{},
		}
		for name, bit := range masks() {
			n.names[bit] = "IN_" + strings.ToUpper(name)
		}
		n.watchRoots()
		file := os.NewFile(uintptr(fd), "inotify")
		tasks.Go(func() { n.read(file, func() bool { return pausing && env.InStateRun() }) })
		tasks.Go(func() {
			<-ctx.Done()
			n.mu.Lock()
			n.fd = -1
			n.mu.Unlock()
			_ = file.Close()
		})
		return n.look
	}, err
}

// watchRoots watches each configured path that has appeared, or been replaced.
func (n *notifier) watchRoots() {
	for _, root := range n.roots {
		if _, isWatched := n.paths[root.path]; !isWatched && n.add(root.path, root) && root.recurse {
			n.addBelow(root.path, root, func(string, bool) {})
		}
	}
}

func (n *notifier) add(path string, root *watched) bool {
	if _, isWatched := n.paths[path]; isWatched {
		return true
	}
	// Moves are always asked for, since a watch that went with its file would report under the wrong name.
	id, err := unix.InotifyAddWatch(n.fd, path, root.mask|unix.IN_MOVE_SELF)
	if errors.Is(err, unix.ENOSPC) {
		err = errors.New("fs.inotify.max_user_watches is used up")
	}
	if err == nil {
		delete(n.paths, n.watches[id].path)
		n.watches[id], n.paths[path] = watch{path, root}, id
	} else if !errors.Is(err, fs.ErrNotExist) {
		n.fault = fmt.Errorf("cannot watch %s: %w", path, err)
	}
	return err == nil
}

func (n *notifier) addBelow(folder string, root *watched, found func(path string, isDir bool)) {
	entries, _ := os.ReadDir(folder) // it may be a file, or gone
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		found(path, entry.IsDir())
		if entry.IsDir() && !root.excluded(path) && n.add(path, root) {
			n.addBelow(path, root, found)
		}
	}
}

func (n *notifier) read(file *os.File, paused func() bool) {
	buffer := make([]byte, 16<<10)
	for {
		size, err := file.Read(buffer)
		if err != nil {
			return
		}
		quiet := paused()
		n.mu.Lock()
		for rest := buffer[:size]; len(rest) >= unix.SizeofInotifyEvent; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(rest[4*i:]) }
			end := unix.SizeofInotifyEvent + int(field(3))
			n.take(int(field(0)), field(1), unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end]), quiet)
			rest = rest[end:]
		}
		n.mu.Unlock()
	}
}

func (n *notifier) take(id int, mask uint32, name string, quiet bool) {
	w, known := n.watches[id]
	if mask&unix.IN_Q_OVERFLOW != 0 {
		n.fault = errors.New("the kernel dropped changes; raise fs.inotify.max_queued_events")
	}
	if !known {
		return
	}
	tell := func(folder, path string, bit uint32, isDir bool) {
		if kind := n.names[bit]; !quiet && !w.excluded(path) && bit&(w.mask|unix.IN_IGNORED|unix.IN_UNMOUNT) != 0 {
			if isDir {
				kind += "|IN_ISDIR"
			}
			n.queue(change{folder, path, kind})
		}
	}
	path, bit, isDir := filepath.Join(w.path, name), mask&^unix.IN_ISDIR, mask&unix.IN_ISDIR != 0
	tell(w.path, path, bit, isDir)
	switch {
	case bit == unix.IN_IGNORED || bit == unix.IN_MOVE_SELF:
		n.forget(w.path)
		n.watchRoots()
	case w.autoAdd && isDir && (bit == unix.IN_CREATE || bit == unix.IN_MOVED_TO) && !w.excluded(path) && n.add(path, w.watched):
		// These were made before the folder was watched.
		n.addBelow(path, w.watched, func(path string, isDir bool) { tell(filepath.Dir(path), path, unix.IN_CREATE, isDir) })
	}
}

// forget stops watching a path, and all below it.
func (n *notifier) forget(gone string) {
	for path, id := range n.paths {
		if path == gone || strings.HasPrefix(path, gone+"/") {
			_, _ = unix.InotifyRmWatch(n.fd, uint32(id)) //nolint:gosec // the kernel gave the id, and may have dropped it already
			delete(n.paths, path)
			delete(n.watches, id)
		}
	}
}

func (n *notifier) queue(c change) {
	switch last := len(n.waiting) - 1; {
	case n.coalesce && n.queued[c], last >= 0 && n.waiting[last] == c: // the kernel does the latter for a slow reader
	case len(n.waiting) >= maxWaitingChanges:
		n.dropped++
	default:
		n.waiting, n.queued[c] = append(n.waiting, c), true
	}
}

func (n *notifier) look(context.Context, time.Time) (seen []sighting, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watchRoots()
	for _, c := range n.waiting {
		seen = append(seen, sighting{strings.ToValidUTF8(c.folder, "?"), value.NewDict().Set("path", value.FromRaw(c.path)).SetStr("change", c.kind)})
	}
	if err = n.fault; n.dropped > 0 {
		err = errors.Join(err, fmt.Errorf("dropped %d changes, beyond the %d of one look", n.dropped, maxWaitingChanges))
	}
	n.waiting, n.queued, n.dropped, n.fault = nil, map[change]bool{}, 0, nil
	return seen, err
}
