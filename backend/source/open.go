package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/config"
)

// Source is one thing to watch: a live master, or a recording of one or more.
type Source struct {
	name      string
	named     bool // by the user
	where     string
	master    *master
	recording *recording
}

// Open checks each [NAME=]WHERE and names those that have no name. It connects to nothing.
func Open(specs []string) ([]Source, error) {
	sources := make([]Source, len(specs))
	for i, spec := range specs {
		s, err := open(spec)
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", redact(spec), err)
		}
		for _, other := range sources[:i] {
			if s.master != nil && other.master != nil && s.master.socket == other.master.socket {
				return nil, fmt.Errorf("sources %s and %s are the same event bus, %s", other.where, s.where, s.master.socket)
			}
		}
		sources[i] = s
	}
	return sources, settleNames(sources)
}

const kinds = "give a config folder, an event socket, a recording, ssh://HOST or the URL of a salt-api"

func open(spec string) (Source, error) {
	s := Source{where: spec}
	if name, where, found := strings.Cut(spec, "="); found && !strings.ContainsAny(name, `/\:`) && !exists(spec) {
		if name == "" {
			return s, errors.New("the name before = is empty")
		}
		s.name, s.named, s.where = name, true, where
	}
	saved, err := lookUp(s.where)
	if err != nil {
		return s, err
	}
	if saved.Where != "" {
		s.name, s.named, s.where = cmp.Or(s.name, saved.Name), true, saved.Where
	}
	if scheme, _, found := strings.Cut(s.where, "://"); found {
		s.master, err = openURL(scheme, s.where, saved)
		return s, err
	}
	return s.openPath()
}

func openURL(scheme, where string, saved Saved) (*master, error) {
	address, err := url.Parse(where)
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("it is not a valid URL with a host") // the library's message would repeat any password
	}
	if _, given := address.User.Password(); given {
		return nil, errors.New("a password may not be in a URL, where every user of this machine could read it")
	}
	if strings.ContainsAny(where, "?#") {
		return nil, errors.New("a source's URL takes no ? or #")
	}
	switch address.Scheme {
	case "ssh":
		return openSSH(address, saved)
	case "http", "https":
		return openAPI(address, saved)
	}
	return nil, fmt.Errorf("%s:// is no kind of source; %s", scheme, kinds)
}

func (s Source) openPath() (Source, error) {
	if s.where == "" {
		return s, errors.New(kinds)
	}
	path, err := filepath.Abs(expandHome(s.where))
	if err != nil {
		return s, err
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && filepath.Ext(path) == ".ipc", err == nil && info.Mode()&fs.ModeSocket != 0:
		s.master = openSocket(path) // its master may not be running yet
		return s, nil
	case errors.Is(err, fs.ErrNotExist):
		return s, errors.New("there is no such config folder, event socket, recording or saved source")
	case err != nil:
		return s, err
	case info.IsDir():
		s.master, err = openFolder(path)
		return s, err
	case info.Name() == "minion": // of a folder that may configure a master too
		s.master, err = openMinion(filepath.Dir(path))
		return s, err
	case info.Mode().IsRegular():
		s.recording, err = openRecording(path)
		return s, err
	}
	return s, errors.New("it is not a config folder, an event socket or a recording in a regular file")
}

// redact keeps a password in a URL out of messages.
func redact(spec string) string {
	scheme, rest, isURL := strings.Cut(spec, "://")
	if !isURL {
		return spec
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.Contains(rest[:at], ":") {
		rest = rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}

// expandHome does what a shell does not do after NAME=.
func expandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// socketHome is the part of a socket's path that tells it from other masters' sockets.
func socketHome(path string) string {
	if name := filepath.Base(path); !strings.HasPrefix(name, "master_event_") {
		return strings.TrimSuffix(path, filepath.Ext(name))
	}
	return trimSaltDirs(filepath.Dir(path))
}

// trimSaltDirs removes the folders that every master has, leaving its root_dir.
func trimSaltDirs(dir string) string {
	for _, usual := range []string{"/etc/salt", "/var/run/salt/master", "/run/salt/master"} {
		if root, found := strings.CutSuffix(filepath.ToSlash(dir), usual); found {
			return root
		}
	}
	return dir
}

// settleNames calls each unnamed master after as much of its path as sets it apart.
func settleNames(sources []Source) error {
	for depth := 1; depth <= 8; depth++ {
		clashes := make([]bool, len(sources))
		for i, s := range sources {
			clashes[i] = s.name == "" || slices.ContainsFunc(sources, func(o Source) bool { return o.master != s.master && o.name == s.name })
		}
		for i := range sources {
			if s := &sources[i]; clashes[i] && !s.named && s.master != nil {
				parts := strings.FieldsFunc(filepath.ToSlash(s.master.home), func(r rune) bool { return r == '/' })
				if s.name = strings.Join(parts[max(0, len(parts)-depth):], "/"); s.name == "" {
					s.name = "local"
				}
			}
		}
	}
	var taken []string
	for _, s := range sources {
		for _, name := range s.Names() {
			if slices.Contains(taken, name) {
				return fmt.Errorf("two sources are called %q; name one with NAME=%s", name, s.where)
			}
			taken = append(taken, name)
		}
	}
	return nil
}

// Live is false for a recording.
func (s Source) Live() bool { return s.master != nil }

// Names are those of the masters that the source speaks for.
func (s Source) Names() []string {
	if s.master != nil {
		return []string{s.name}
	}
	names := make([]string, len(s.recording.names))
	for i, recorded := range s.recording.names {
		names[i] = s.rename(recorded)
	}
	return names
}

func (s Source) rename(recorded string) string {
	switch {
	case !s.named:
		return recorded
	case len(s.recording.names) == 1:
		return s.name
	}
	return s.name + "/" + recorded
}

// CheckHistory returns an error that says why the source has no past events, if it has none.
func (s Source) CheckHistory() error {
	if s.recording != nil || s.master.asksRemote() {
		return nil
	}
	_, err := os.Stat(s.master.historyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no history: only a brine master or brine daemon --watch keeps one, and %s does not exist", s.name, s.master.historyPath())
	}
	return err
}

// Settings are those of a master whose config folder is on this machine, and otherwise nil.
func (s Source) Settings() *config.Master {
	if s.master == nil {
		return nil
	}
	return s.master.settings
}
