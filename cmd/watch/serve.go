package watch

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"brine/backend/source"
	"brine/cmd/cli"
)

// ServeCommand is the far side of an ssh source.
func ServeCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: source.ServeCommand + " [FOLDER]", Short: "Answer a console that has come by ssh", Hidden: true, Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return source.Serve(command.Context(), cmp.Or(append(args, dir)...), command.InOrStdin(), command.OutOrStdout(), time.Now)
		},
	}
	cli.ConfigDirFlag(command, &dir)
	return command
}
