package saltcli

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"brine/internal/config"
	"brine/internal/logging"
)

// logFlags say where a command logs. Unlike a daemon, it writes no file unless asked to.
type logFlags struct {
	logLevel, logFile, logFileLevel string
	log                             *slog.Logger // set by openLog
}

func (l *logFlags) attach(flags *pflag.FlagSet) {
	short := "l"
	if flags.ShorthandLookup(short) != nil {
		short = ""
	}
	flags.StringVarP(&l.logLevel, "log-level", short, "warning", "what to log on stderr: debug, info, warning, error or quiet")
	flags.StringVar(&l.logFile, "log-file", "", "a file to add the log to")
	flags.StringVar(&l.logFileLevel, "log-file-level", "", "what to log there; by default, as on stderr")
}

func (l *logFlags) openLog(command *cobra.Command) (closeLog func(), _ error) {
	level, err := config.ParseLogLevel(l.logLevel)
	if err != nil {
		return nil, usagef("--log-level: %w", err)
	}
	fileLevel, err := config.ParseLogLevel(cmp.Or(l.logFileLevel, l.logLevel))
	if err != nil {
		return nil, usagef("--log-file-level: %w", err)
	}
	console := logging.NewTextHandler(command.ErrOrStderr(), level)
	if l.log = slog.New(console); l.logFile == "" {
		return func() {}, nil
	}
	file, err := os.OpenFile(l.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, usagef("--log-file: %w", err)
	}
	l.log = slog.New(slog.NewMultiHandler(console, logging.NewTextHandler(file, fileLevel)))
	return func() { _ = file.Close() }, nil
}
