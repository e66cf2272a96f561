package daemon

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"brine/cmd/cli"
	"brine/internal/config"
)

// openLog returns a logger that writes to stderr and to the log file. A file that cannot be opened stops nothing.
func openLog(settings *config.Common, f flags, stderr io.Writer) (log *slog.Logger, closeLog func(), err error) {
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
	_ = os.MkdirAll(filepath.Dir(path), 0o750) // opening the file says what is wrong
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		slog.New(console).Warn("logging to stderr alone", "error", err)
		return slog.New(console), func() {}, nil
	}
	both := slog.NewMultiHandler(console, slog.NewTextHandler(file, &slog.HandlerOptions{Level: fileLevel}))
	return slog.New(both), func() { _ = file.Close() }, nil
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
