// Package config reads Salt's configuration folders into typed settings.
//
// A loaded Master or Minion is never changed, and loading writes nothing.
// What brine cannot honour is listed rather than ignored: see Notices and Refusals.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/hashes"
	"brine/internal/platform"
	"brine/internal/value"
)

// Common holds what masters and minions both have. Paths are absolute and under RootDir.
type Common struct {
	Dir  string // the configuration folder
	File string // the main file in it, which need not exist

	ID       string
	User     string
	RootDir  string
	PKIDir   string
	CacheDir string
	SockDir  string

	KeySize           int
	HashType          string // md5, sha1, sha224, sha256, sha384 or sha512
	MasterSignKeyName string
	ZMQFiltering      bool
	Nodegroups        *value.Dict

	LogLevel        slog.Level
	LogFile         string // empty for none
	LogLevelLogfile slog.Level

	Daemon  Daemon
	Sources Sources

	// Opts is every setting over Salt's defaults, for config.get and templates. It may hold secrets.
	Opts *value.Dict
	// Notices name the settings that have no effect in brine. Daemons log them at start.
	Notices []Notice
	// Refusals name the settings that are invalid, or unsafe to ignore. Whatever
	// serves minions or runs jobs must not start with any; see Refused.
	Refusals []Notice

	written *value.Dict // what the files said, to compare with at a reload
}

// Notice is something to tell the operator about a setting. It is also the type of a loading error.
type Notice struct {
	File    string
	Line    int // 0 where unknown
	Key     string
	Message string
	// Lack says that Salt honours the setting as it is written, and brine does not.
	Lack bool
}

func (n Notice) Error() string {
	text := n.File
	if n.Line > 0 {
		text += fmt.Sprintf(":%d", n.Line)
	}
	if n.Key != "" {
		text += ": " + n.Key
	}
	return text + ": " + n.Message
}

// Refused returns the Refusals as one error, or nil if there are none.
func (c *Common) Refused() error { return joinNotices(c.Refusals) }

func joinNotices(notices []Notice) error {
	errs := make([]error, len(notices))
	for i, notice := range notices {
		errs[i] = notice
	}
	return errors.Join(errs...)
}

// LogQuiet is a level above every message.
const LogQuiet = slog.Level(100)

// ParseLogLevel reads one of Salt's level names, from a setting or from -l.
func ParseLogLevel(name string) (slog.Level, error) {
	switch strings.ToLower(name) {
	case "all", "garbage", "trace", "debug":
		return slog.LevelDebug, nil
	case "profile", "info":
		return slog.LevelInfo, nil
	case "warning", "warn":
		return slog.LevelWarn, nil
	case "error", "critical":
		return slog.LevelError, nil
	case "quiet":
		return LogQuiet, nil
	}
	return slog.LevelWarn, fmt.Errorf("'%s' is not a log level; use debug, info, warning, error or quiet", name)
}

func (r *reader) common() Common {
	root, err := filepath.Abs(r.text("root_dir"))
	if err != nil {
		r.invalid("root_dir", "%v", err)
	}
	// Salt does this to keep socket paths short, and its clients look there.
	if len(r.text("sock_dir")) > len(r.text("cachedir"))+10 {
		r.opts.SetStr("sock_dir", filepath.Join(r.text("cachedir"), ".salt-unix"))
	}
	c := Common{
		Dir:               filepath.Dir(r.mainFile),
		File:              r.mainFile,
		ID:                r.text("id"),
		User:              r.text("user"),
		RootDir:           root,
		PKIDir:            r.path(root, "pki_dir"),
		CacheDir:          r.path(root, "cachedir"),
		SockDir:           r.path(root, "sock_dir"),
		KeySize:           r.integer("keysize", 1024, 16384),
		HashType:          r.choice("hash_type", hashes.HashTypes()...),
		MasterSignKeyName: r.text("master_sign_key_name"),
		ZMQFiltering:      r.flag("zmq_filtering"),
		Nodegroups:        r.nodegroups(),
		LogLevel:          r.logLevel("log_level", slog.LevelWarn),
		LogFile:           r.logFile(root),
		Daemon:            r.daemon(root),
		Opts:              r.opts,
		written:           r.written.Clone(),
	}
	c.LogLevelLogfile = r.logLevel("log_level_logfile", c.LogLevel)
	c.Sources = r.sources(c)
	if platform.IsWindows && r.isSet("user") {
		r.notice("user", "has no effect on Windows, as in Salt: the service's account is used")
	}
	r.honourThroughOpts()
	r.opts.SetStr("conf_file", c.File).SetStr("config_dir", c.Dir).SetStr("__role", r.role)
	return c
}

func (r *reader) logLevel(key string, fallback slog.Level) slog.Level {
	name := r.text(key)
	if name == "" {
		return fallback
	}
	level, err := ParseLogLevel(name)
	if err != nil {
		r.invalid(key, "%v", err)
	}
	return level
}

func (r *reader) logFile(root string) string {
	dir, file := r.text("log_dir"), r.text("log_file")
	switch {
	case strings.Contains(file, "://"):
		r.notice("log_file", "brine logs to files and standard error only")
		return ""
	case file == "" || file == os.DevNull || r.isSet("log_file") && r.opts.Get("log_file") == nil:
		return ""
	case dir != "" && !r.isSet("log_file"):
		r.opts.SetStr("log_file", filepath.Join(dir, r.role))
	case dir != "" && !filepath.IsAbs(file):
		r.opts.SetStr("log_file", filepath.Join(dir, file))
	}
	return r.path(root, "log_file")
}

func (r *reader) nodegroups() *value.Dict {
	groups := value.NewDict()
	for _, group := range r.pairs("nodegroups", r.get("nodegroups")) {
		groups.Set(group.name, group.value)
	}
	r.opts.Set("nodegroups", groups)
	return groups
}

// finish classes the settings that nothing has read, and returns the errors.
func (r *reader) finish(c *Common) error {
	r.classify()
	c.Notices, c.Refusals = r.notices, r.refusals
	return joinNotices(r.errors)
}
