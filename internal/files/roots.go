package files

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/config"
	"brine/internal/descriptors"
)

// A file changed this lately could change again within the resolution of its time stamps.
const settleTime = 3 * time.Second

// roots serves file_roots. A link is followed only as far as the folders of its environment.
type roots struct {
	config.Sources
	log    *slog.Logger
	now    func() time.Time
	warned sync.Map // the real paths behind links that lead outside
}

func (*roots) name() string { return "roots" }

func (r *roots) envs(context.Context) []string {
	var envs []string
	for _, root := range r.Current().FileRoots {
		envs = append(envs, root.Env)
	}
	return envs
}

// within returns real relative to dir, if it is inside dir once dir's own links are resolved.
func within(dir, real string) (relative string, inside bool) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", false
	}
	relative, err = filepath.Rel(dir, real)
	return relative, err == nil && filepath.IsLocal(relative)
}

// dirs returns the folders of env. A minion chooses the name that __env__ stands for,
// so what follows a slash in it must not pass through a link.
func (r *roots) dirs(env string) []string {
	dirs, _ := r.Current().FileRoots.Dirs(env)
	if !strings.Contains(env, "/") || slices.ContainsFunc(r.Current().FileRoots, func(root config.Root) bool { return root.Env == env }) {
		return dirs
	}
	for name := path.Clean(env); strings.Contains(name, "/"); name = path.Dir(name) {
		if r.namesALink(name) {
			return nil
		}
	}
	return dirs
}

// namesALink reports whether env, in the place of __env__, is the name of a link.
func (r *roots) namesALink(env string) bool {
	return slices.ContainsFunc(r.Current().FileRoots, func(root config.Root) bool {
		return root.Env == config.AnyEnv && slices.ContainsFunc(root.Dirs, func(dir string) bool {
			above, _, found := strings.Cut(dir, config.AnyEnv)
			_, err := os.Readlink(above + env)
			return found && err == nil
		})
	})
}

// confine returns the one of dirs that name really is in, and its path there.
func (r *roots) confine(dirs []string, name string) (dir, relative string, ok bool) {
	real, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", "", false
	}
	for _, dir := range dirs {
		if relative, inside := within(dir, real); inside {
			return dir, relative, true
		}
	}
	if _, before := r.warned.LoadOrStore(real, true); !before {
		r.log.Warn("a link leads outside file_roots and is not served; add its target to file_roots", "link", name, "target", real)
	}
	return "", "", false
}

func (r *roots) find(_ context.Context, env, name string) (*File, error) {
	dirs := r.dirs(env)
	for _, dir := range dirs {
		full := filepath.Join(dir, filepath.FromSlash(name))
		info, err := os.Stat(full)
		if os.IsPermission(err) {
			return nil, err
		}
		if err != nil || !info.Mode().IsRegular() || r.Ignores(full) || r.Ignores(name) {
			continue
		}
		allowed := dirs
		if !r.FollowSymlinks {
			allowed = []string{dir}
		}
		if root, relative, ok := r.confine(allowed, full); ok {
			return r.describe(full, info, func() (content, error) { return os.OpenInRoot(root, relative) }), nil
		}
	}
	return nil, nil
}

func (r *roots) describe(full string, info fs.FileInfo, open func() (content, error)) *File {
	file := &File{Location: full, Stat: statList(full, info), open: open}
	changed := time.Unix(max(file.Stat[statMtime], file.Stat[statCtime]), 0)
	if r.now().Sub(changed) > settleTime {
		file.version = fmt.Sprint(full, file.Stat[:statAtime], file.Stat[statCtime], info.ModTime().UnixNano())
	}
	return file
}

// Positions in File.Stat.
const (
	statAtime = 7 + iota
	statMtime
	statCtime
)

func (r *roots) list(_ context.Context, env string, into *Listing) error {
	dirs := r.dirs(env)
	var shortage error
	for _, dir := range dirs {
		w := walk{roots: r, dirs: dirs, root: dir, into: into, shortage: &shortage}
		w.visit("", nil)
	}
	return shortage
}

type walk struct {
	*roots
	dirs     []string
	root     string
	into     *Listing
	shortage *error // of descriptors, which makes the listing worthless
}

// visit lists the folder name. above holds the folders that led to it, to stop at a loop of links.
func (w walk) visit(name string, above []fs.FileInfo) {
	full := filepath.Join(w.root, name)
	info, err := os.Stat(full)
	if err != nil || slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }) {
		return
	}
	entries, err := os.ReadDir(full)
	switch {
	case descriptors.Exhausted(err):
		*w.shortage = err
	case err != nil:
		w.log.Warn("a folder of file_roots cannot be listed", "error", err)
	case len(entries) == 0 && name != "" && !w.Ignores(name):
		w.into.EmptyDirs = append(w.into.EmptyDirs, name)
	}
	above = append(slices.Clip(above), info)
	for _, entry := range entries {
		child := path.Join(name, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			w.visitLink(child, above)
			continue
		}
		w.add(child, entry.IsDir())
		if entry.IsDir() {
			w.visit(child, above)
		}
	}
}

func (w walk) add(name string, isDir bool) {
	switch {
	case w.Ignores(name):
	case isDir:
		w.into.Dirs = append(w.into.Dirs, name)
	default:
		w.into.Files = append(w.into.Files, name)
	}
}

func (w walk) visitLink(name string, above []fs.FileInfo) {
	full := filepath.Join(w.root, name)
	info, err := os.Stat(full)
	isDir := err == nil && info.IsDir()
	asLink := true // a link into another root passes for what it leads to
	if err == nil && w.FollowSymlinks {
		dir, _, ok := w.confine(append([]string{w.root}, w.dirs...), full)
		if !ok {
			return
		}
		asLink = dir == w.root
	}
	if isDir && w.FollowSymlinks {
		w.visit(name, above)
	}
	if w.IgnoreSymlinks || w.Ignores(name) {
		return
	}
	w.add(name, isDir)
	if destination, err := os.Readlink(full); err == nil && asLink {
		w.into.addLink(name, filepath.ToSlash(destination))
	}
}
