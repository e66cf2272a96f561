package main

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"brine/cmd/check"
	"brine/cmd/daemon"
	"brine/cmd/demo"
	"brine/cmd/manual"
	"brine/cmd/saltcli"
	"brine/cmd/upkeep"
	"brine/cmd/watch"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "brine",
		Short: "A Salt master, a Salt minion and a console for operating both",
	}
	root.AddCommand(versionCommand(), check.Command())
	root.AddCommand(daemon.Commands(watch.Console)...)
	root.AddCommand(saltcli.Commands()...)
	root.AddCommand(watch.ConsoleCommand(), watch.TailCommand(), demo.Command())
	root.AddCommand(watch.ScriptCommands()...)
	root.AddCommand(watch.ServeCommand())
	root.AddCommand(upkeep.Commands(slices.Sorted(maps.Keys(saltNames)))...)
	root.AddCommand(manual.Command())
	watch.MakeConsoleDefault(root)
	return root
}
