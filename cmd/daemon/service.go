package daemon

import (
	"os"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
)

const serviceName = "brine-minion"

// serviceManager is what a daemon knows of Windows' service manager.
type serviceManager struct {
	// started takes, once the daemon runs, the channel that makes it reload.
	started chan chan<- os.Signal
}

func serviceCommand() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use: "service", Short: "Install or remove the minion's service on Windows", Args: cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	install := &cobra.Command{
		Use: "install", Short: "Have Windows run this program as the service " + serviceName + ", from the next boot", Args: cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return installService(f, command.OutOrStdout()) },
	}
	run := &cobra.Command{
		Use: "run", Short: "Run the minion under the service manager, which is what calls this", Args: cli.NoArgs,
		RunE: func(*cobra.Command, []string) error { return runService(f) },
	}
	cli.ConfigDirFlag(install, &f.dir)
	cli.ConfigDirFlag(run, &f.dir)
	command.AddCommand(install, run, &cobra.Command{
		Use: "remove", Short: "Stop and remove the service; its configuration and keys stay", Args: cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return removeService(command.Context(), command.OutOrStdout())
		},
	})
	return command
}
