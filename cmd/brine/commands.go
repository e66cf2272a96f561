package main

import (
	"github.com/spf13/cobra"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "brine",
		Short: "A Salt master, a Salt minion and a console for operating both",
	}
	root.AddCommand(versionCommand())
	return root
}
