// Package files is Salt's file server: the tree behind salt://, from folders and git.
package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/gitrepo"
)

// Server answers for every configured backend, and is safe for concurrent use.
// Folders are read at each request, so an edit is served at once.
type Server struct {
	sources  config.Sources
	log      *slog.Logger
	backends []backend
	git      *gitrepo.Set
	remotes  []remote
	hashes   hashCache
}

type backend interface {
	name() string
	envs(ctx context.Context) []string
	// find returns nil for a file that is not there.
	find(ctx context.Context, env, path string) (*File, error)
	list(ctx context.Context, env string, into *Listing) error
}

// File is a file that was found.
type File struct {
	Path     string // relative to its environment
	Location string // where it really is, for people to read
	Backend  string
	// Stat is Python's os.stat as a list. From git it holds only the mode.
	Stat []int64

	version string // changes with the content; empty if that is not certain
	open    func() (content, error)
}

type content interface {
	io.ReaderAt
	io.ReadCloser
}

// Listing is all that an environment holds. The lists are sorted.
type Listing struct {
	Files, Dirs, EmptyDirs []string
	Symlinks               map[string]string
}

// New returns a server for sources. It fetches nothing until it is used.
func New(sources config.Sources, log *slog.Logger, now func() time.Time) *Server {
	s := &Server{sources: sources, log: log, git: gitrepo.NewSet(filepath.Join(sources.CacheDir, "brine", "gitfs"), log, now)}
	for _, settings := range sources.GitFS {
		s.remotes = append(s.remotes, newRemote(settings, s.git.Add(settings)))
	}
	for _, name := range sources.Backends {
		if name == "gitfs" {
			s.backends = append(s.backends, gitfs(s.remotes))
		} else {
			s.backends = append(s.backends, &roots{Sources: sources, log: log, now: now})
		}
	}
	return s
}

// Run fetches the git remotes at their intervals until ctx ends.
func (s *Server) Run(ctx context.Context) { s.git.Run(ctx) }

// Update fetches every git remote now, unless backends leaves gitfs out. One that fails keeps its last good revision.
func (s *Server) Update(ctx context.Context, backends ...string) error {
	if !slices.ContainsFunc(s.chosen(backends), func(b backend) bool { return b.name() == "gitfs" }) {
		return nil
	}
	var repos []*gitrepo.Repo
	for _, r := range s.remotes {
		repos = append(repos, r.repo)
	}
	var errs []error
	for _, outcome := range gitrepo.FetchAll(ctx, repos) {
		errs = append(errs, outcome.Err)
	}
	return errors.Join(errs...)
}

// chosen returns the named backends, all if none is named, or all but those written as "-name".
func (s *Server) chosen(names []string) []backend {
	excluding := !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "-") })
	return slices.DeleteFunc(slices.Clone(s.backends), func(b backend) bool {
		return excluding == slices.ContainsFunc(names, func(name string) bool {
			name = strings.TrimPrefix(name, "-")
			return name == b.name() || name+"fs" == b.name()
		})
	})
}

// Envs lists the environments, sorted.
func (s *Server) Envs(ctx context.Context, backends ...string) []string {
	var envs []string
	for _, b := range s.chosen(backends) {
		envs = append(envs, b.envs(ctx)...)
	}
	return sortedSet(envs)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// List returns what env holds under names that start with prefix.
func (s *Server) List(ctx context.Context, env, prefix string, backends ...string) (Listing, error) {
	l := Listing{Symlinks: map[string]string{}}
	for _, b := range s.chosen(backends) {
		if err := b.list(ctx, env, &l); err != nil {
			return Listing{}, err
		}
	}
	prefix = strings.Trim(prefix, "/")
	unwanted := func(name string) bool { return !strings.HasPrefix(name, prefix) }
	for _, names := range []*[]string{&l.Files, &l.Dirs, &l.EmptyDirs} {
		*names = sortedSet(slices.DeleteFunc(*names, unwanted))
	}
	maps.DeleteFunc(l.Symlinks, func(name, _ string) bool { return unwanted(name) })
	return l, nil
}

func (l *Listing) addLink(name, target string) {
	if _, shadowed := l.Symlinks[name]; !shadowed {
		l.Symlinks[name] = target
	}
}

// ListFiles returns the paths of env's files, sorted.
func (s *Server) ListFiles(ctx context.Context, env string) ([]string, error) {
	listing, err := s.List(ctx, env, "")
	return listing.Files, err
}

// Find looks for a path, which may end in ?saltenv=NAME. For a file that is
// missing, ignored or outside the roots the error is fs.ErrNotExist.
func (s *Server) Find(ctx context.Context, env, name string) (*File, error) {
	env, name = splitQuery(env, name)
	absent := &fs.PathError{Op: "find", Path: "salt://" + name, Err: fs.ErrNotExist}
	if !filepath.IsLocal(name) || slices.Contains(strings.Split(name, "/"), "..") || strings.ContainsRune(name, 0) {
		return nil, absent
	}
	for _, b := range s.backends {
		file, err := b.find(ctx, env, path.Clean(name))
		if err != nil {
			return nil, err
		}
		if file != nil {
			file.Path, file.Backend = path.Clean(name), b.name()
			return file, nil
		}
	}
	return nil, absent
}

// splitQuery leaves alone a name that starts with a bar, which is how Salt escapes question marks.
func splitQuery(env, name string) (string, string) {
	if literal, escaped := strings.CutPrefix(name, "|"); escaped {
		return env, literal
	}
	name, query, _ := strings.Cut(name, "?")
	for parameter := range strings.SplitSeq(query, "&") {
		if named, ok := strings.CutPrefix(parameter, "saltenv="); ok {
			env = named
		}
	}
	return env, name
}

// ReadFile returns all of a file.
func (s *Server) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	file, err := s.Find(ctx, env, name)
	if err != nil {
		return nil, err
	}
	opened, err := file.open()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(opened)
}

// Chunk returns up to file_buffer_size bytes from offset, and nothing at the end.
func (s *Server) Chunk(file *File, offset int64) ([]byte, error) {
	opened, err := file.open()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if offset < 0 {
		return nil, errors.New("the offset is negative")
	}
	return io.ReadAll(io.NewSectionReader(opened, offset, int64(s.sources.FileBufferSize)))
}
