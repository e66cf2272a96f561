package daemon

import (
	"cmp"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/logging"
)

type flags struct {
	dir                 string
	logLevel, fileLevel string
	logFile, pidFile    string
	user                string
	detach              bool
	metricsAddress      string
	// manager is set when Windows runs the daemon as a service.
	manager *serviceManager
}

func (f *flags) addTo(command *cobra.Command) {
	cli.ConfigDirFlag(command, &f.dir)
	set := command.Flags()
	set.StringVarP(&f.logLevel, "log-level", "l", "", "what to log to stderr: quiet, error, warning, info or debug (default: log_level)")
	set.StringVar(&f.logFile, "log-file", "", "the file to log to (default: log_file)")
	set.StringVar(&f.fileLevel, "log-file-level", "", "what to log to the file (default: log_level_logfile)")
	set.StringVar(&f.pidFile, "pid-file", "", "the file to hold the process id (default: pidfile)")
	set.StringVarP(&f.user, "user", "u", "", "the user to become, when started as root (default: user)")
	set.BoolVarP(&f.detach, "daemon", "d", false, "go into the background once started")
	set.Bool("disable-keepalive", false, "run as one process, as brine always does")
}

// settle checks the flags, and makes their paths outlast a change of folder.
func (f *flags) settle() (err error) {
	for _, name := range []string{f.logLevel, f.fileLevel} {
		if _, err := config.ParseLogLevel(name); err != nil && name != "" {
			return cli.Usagef("%w", err)
		}
	}
	for _, path := range []*string{&f.dir, &f.logFile, &f.pidFile} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

// logging lays the flags over a role's settings.
func (f *flags) logging(settings *config.Common) logging.Settings {
	level := func(flag string, configured slog.Level) slog.Level {
		if parsed, err := config.ParseLogLevel(flag); err == nil {
			return parsed
		}
		return configured
	}
	return logging.Settings{
		Level: level(f.logLevel, settings.LogLevel), FileLevel: level(f.fileLevel, settings.LogLevelLogfile),
		File: cmp.Or(f.logFile, settings.LogFile), JSON: settings.Daemon.LogAsJSON,
	}
}
