package logging

import (
	"io"
	"log/slog"
	"time"

	"brine/internal/config"
)

// Settings say what goes where.
type Settings struct {
	Level, FileLevel slog.Level
	File             string // empty for none
	JSON             bool
}

// Log is a daemon's log. It says nothing until Apply.
type Log struct {
	*slog.Logger
	Quiet         *Quiet
	file          file
	console, disk formats
}

// formats holds a level for each format. All but one are quiet, which lets loggers that are in use change format.
type formats struct{ text, json slog.LevelVar }

func (f *formats) handlers(out io.Writer) []slog.Handler {
	f.set(config.LogQuiet, false)
	return []slog.Handler{NewTextHandler(out, &f.text), newJSONHandler(out, &f.json)}
}

func (f *formats) set(level slog.Level, asJSON bool) {
	used, unused := &f.text, &f.json
	if asJSON {
		used, unused = unused, used
	}
	used.Set(level)
	unused.Set(config.LogQuiet)
}

// New returns a log that writes to console and to the file that Apply names.
func New(console io.Writer) *Log {
	l := &Log{}
	shown := l.console.handlers(console)
	l.file.complain = func(err error) {
		slog.New(slog.NewMultiHandler(shown...)).Error("the log file is missing lines until it can be written again", "error", err)
	}
	l.Quiet = NewQuiet(slog.NewMultiHandler(append(shown, l.disk.handlers(&l.file)...)...))
	l.Logger = slog.New(l.Quiet)
	return l
}

// Apply puts settings in force and reopens the file. One that cannot be opened stops nothing, and is tried again for each line.
func (l *Log) Apply(s Settings) {
	if s.File == "" || s.FileLevel >= config.LogQuiet {
		s.File, s.FileLevel = "", config.LogQuiet
	}
	err := l.file.use(s.File)
	l.console.set(s.Level, s.JSON)
	l.disk.set(s.FileLevel, s.JSON)
	if err != nil {
		l.Warn("cannot open the log file", "error", err)
	}
}

// Check fails while the file cannot be written.
func (l *Log) Check() error { return l.file.check() }

// Close logs the last counts and closes the file.
func (l *Log) Close(now time.Time) {
	l.Quiet.Flush(now)
	_ = l.file.use("")
}
