package pillar

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"brine/internal/config"
	"brine/internal/target"
)

const (
	// A burst of changes is reported once it pauses for settle, or has lasted maxSettle.
	settle    = 100 * time.Millisecond
	maxSettle = 600 * time.Millisecond
	// anchorInterval paces the look at roots and links, whose changes no watched folder reports.
	anchorInterval = 200 * time.Millisecond
	// Every file is looked at this often, for network file systems, and more often if watching fails.
	rescanInterval      = 10 * time.Second
	blindRescanInterval = time.Second
)

// Run fetches the git remotes at their intervals and watches the pillar
// folders until ctx ends. It calls changed, from one goroutine, once it is
// watching and whenever some pillar may differ. Changes during a call lead to one more.
func (c *Compiler) Run(ctx context.Context, changed func()) {
	var group sync.WaitGroup
	defer group.Wait()
	edited := make(chan struct{}, 1)
	group.Go(func() { c.git.Run(ctx) })
	group.Go(func() { (&watcher{Compiler: c}).run(ctx, edited) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-edited:
		case <-c.git.Changes():
		}
		changed()
	}
}

// watcher follows the folders on disk. After each change it starts afresh, so
// new folders, renames and swapped links need no cases of their own.
type watcher struct {
	*Compiler
	notify *fsnotify.Watcher // nil if the system has no watches to spare
	blind  bool
	links  []string
	// What the roots and links, and all files, looked like when watching began.
	anchors, contents uint64
}

func (w *watcher) run(ctx context.Context, edited chan<- struct{}) {
	defer w.stop()
	for ctx.Err() == nil {
		w.start()
		select {
		case edited <- struct{}{}:
		default: // a signal is waiting already
		}
		w.awaitChange(ctx)
		w.awaitCalm(ctx)
	}
}

func (w *watcher) stop() {
	if w.notify != nil {
		_ = w.notify.Close()
	}
}

func (w *watcher) start() {
	w.stop()
	var failure error
	w.notify, failure = fsnotify.NewWatcher()
	w.links = nil
	w.anchors = stamp(w.roots())
	w.contents = w.scan(func(path string, isDir, isLink bool) {
		if isLink {
			w.links = append(w.links, path)
			w.anchors += stamp([]string{path})
		}
		if isDir && failure == nil {
			if err := w.notify.Add(path); !os.IsNotExist(err) {
				failure = err
			}
		}
	})
	if failure != nil && !w.blind {
		w.options.Log.Warn("pillar folders cannot be watched, and are read every second instead", "error", failure)
	}
	w.blind = failure != nil
}

// roots lists the folders that pillar comes from. They need not exist.
func (w *watcher) roots() []string {
	var dirs []string
	for _, root := range w.sources.Current().PillarRoots {
		for _, dir := range root.Dirs {
			if root.Env != config.AnyEnv {
				dirs = append(dirs, dir)
				continue
			}
			matches, _ := filepath.Glob(strings.ReplaceAll(dir, config.AnyEnv, "*"))
			dirs = append(dirs, matches...)
		}
	}
	for _, ext := range w.sources.ExtPillar {
		if filepath.IsAbs(ext.FileTree.RootDir) {
			dirs = append(dirs, ext.FileTree.RootDir)
		}
	}
	return dirs
}

// scan returns a sum that changes with any file. It calls found for each folder before reading it.
func (w *watcher) scan(found func(path string, isDir, isLink bool)) (sum uint64) {
	for _, root := range w.roots() {
		found(root, true, false)
		_ = walk(root, func(name string, info fs.FileInfo, isLink bool) bool { // a folder that can be listed again changes the sum
			if isScratch(path.Base(name)) {
				return false
			}
			full := filepath.Join(root, name)
			found(full, info.IsDir(), isLink)
			sum += fingerprint(full, info)
			return true
		})
	}
	return sum
}

// fingerprint ignores a folder's time, which an editor's scratch files change too.
func fingerprint(name string, info fs.FileInfo) uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, name, info.Mode(), identity(info))
	if !info.IsDir() {
		_, _ = fmt.Fprint(hash, " ", info.Size(), info.ModTime().UnixNano())
	}
	return hash.Sum64()
}

// stamp returns a sum that changes when any of paths comes to stand for something else.
func stamp(paths []string) (sum uint64) {
	for _, name := range paths {
		if info, err := os.Stat(name); err == nil {
			sum += fingerprint(name, info)
		}
	}
	return sum
}

// isScratch recognises the files of git and of editors.
func isScratch(name string) bool {
	return slices.ContainsFunc([]string{".git", ".*.sw?", "*~", ".#*", "#*#", "4913"}, func(glob string) bool { return target.Glob(glob, name) })
}

func (w *watcher) channels() (<-chan fsnotify.Event, <-chan error) {
	if w.notify == nil {
		return nil, nil
	}
	return w.notify.Events, w.notify.Errors
}

func (w *watcher) awaitChange(ctx context.Context) {
	interval := rescanInterval
	if w.blind {
		interval = blindRescanInterval
	}
	anchors, rescan := time.Tick(anchorInterval), time.Tick(interval)
	events, overflows := w.channels()
	for changed := false; !changed; {
		select {
		case <-ctx.Done():
			return
		case <-overflows:
			return
		case event := <-events:
			changed = !isScratch(filepath.Base(event.Name))
		case <-anchors:
			changed = stamp(w.roots())+stamp(w.links) != w.anchors
		case <-rescan:
			changed = w.scan(func(string, bool, bool) {}) != w.contents
		}
	}
}

func (w *watcher) awaitCalm(ctx context.Context) {
	limit := time.After(maxSettle)
	events, _ := w.channels()
	for {
		select {
		case <-events:
			continue
		case <-ctx.Done():
		case <-limit:
		case <-time.After(settle):
		}
		return
	}
}
