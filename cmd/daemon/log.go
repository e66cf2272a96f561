package daemon

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"brine/cmd/cli"
	"brine/internal/config"
)

// openLog returns a logger that writes to stderr and to the log file. A file that cannot be opened stops nothing.
func openLog(settings *config.Common, f flags, stderr io.Writer) (log *slog.Logger, closeLog func(), err error) {
	// A daemon outlives whoever was reading its stderr. Catching, unlike ignoring, is not passed on to jobs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	level, err := levelOf(f.logLevel, settings.LogLevel)
	if err != nil {
		return nil, nil, err
	}
	fileLevel, err := levelOf(f.fileLevel, settings.LogLevelLogfile)
	if err != nil {
		return nil, nil, err
	}
	console := slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level})
	path := cmp.Or(f.logFile, settings.LogFile)
	if path == "" || fileLevel >= config.LogQuiet {
		return slog.New(console), func() {}, nil
	}
	file := &logFile{path: path}
	if err := file.follow(); err != nil {
		slog.New(console).Warn("logging to stderr alone", "error", err)
		return slog.New(console), func() {}, nil
	}
	both := slog.NewMultiHandler(console, slog.NewTextHandler(file, &slog.HandlerOptions{Level: fileLevel}))
	return slog.New(both), func() { _ = file.open.Close() }, nil
}

// logFile writes to whichever file has the path, as Salt does, so that logrotate need send no signal.
// Its handler lets one Write in at a time.
type logFile struct {
	path string
	open *os.File
	info os.FileInfo
}

func (f *logFile) Write(line []byte) (int, error) {
	_ = f.follow() // failing that, the old file is better than none
	return f.open.Write(line)
}

func (f *logFile) follow() error {
	if now, err := os.Stat(f.path); err == nil && os.SameFile(now, f.info) {
		return nil
	}
	_ = os.MkdirAll(filepath.Dir(f.path), 0o750) // opening the file says what is wrong
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_ = f.open.Close()
	f.open = file
	f.info, err = file.Stat()
	return err
}

func levelOf(flag string, configured slog.Level) (slog.Level, error) {
	if flag == "" {
		return configured, nil
	}
	level, err := config.ParseLogLevel(flag)
	if err != nil {
		return 0, cli.Usagef("%w", err)
	}
	return level, nil
}
