// Package upkeep holds the commands that look after an installation: backups, and Salt's command names.
package upkeep

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/platform"
	"brine/master/backup"
)

// Commands returns backup, restore and takeover. names are Salt's commands that brine stands in for.
func Commands(names []string) []*cobra.Command {
	commands := []*cobra.Command{
		archiveCommand("backup", "Copy a master's keys and history into one file, while it runs", writeBackup),
		archiveCommand("restore", "Put a backup's keys and history in place of a stopped master's", restoreBackup),
		takeoverCommand(names),
	}
	if platform.IsWindows {
		for _, command := range commands {
			command.RunE = func(*cobra.Command, []string) error { return fmt.Errorf("%s does not work on Windows", command.Name()) }
		}
	}
	return commands
}

func archiveCommand(name, short string, run func(*cobra.Command, *config.Master, string) error) *cobra.Command {
	var configDir string
	command := &cobra.Command{
		Use: name + " FILE", Short: short, Example: "  brine " + name + " /var/backups/master.tar.gz",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return cli.Usagef("give one file (see %s --help)", command.CommandPath())
			}
			master, err := config.LoadMaster(configDir)
			if err != nil {
				return err
			}
			return run(command, master, args[0])
		},
	}
	cli.ConfigDirFlag(command, &configDir)
	return command
}

func describe(contents backup.Contents) string {
	return fmt.Sprintf("the master's keys, those of its minions (%d accepted) and %.1f MiB of history", contents.Accepted, float64(contents.HistoryBytes)/(1<<20))
}

func writeBackup(command *cobra.Command, master *config.Master, path string) error {
	contents, err := backup.Write(command.Context(), master, path)
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s holds %s.\nKeep it secret: it has the master's private key and every pillar.\n", path, describe(contents))
	if found := contents.Salvaged; found != nil {
		return fmt.Errorf("the history is damaged, so the backup has only the %d rows that could be read; incomplete tables: %s", found.Rows, cmp.Or(strings.Join(found.Incomplete, ", "), "none"))
	}
	return err
}

func restoreBackup(command *cobra.Command, master *config.Master, path string) error {
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	// The master's folders are its user's, so root does not write in them.
	account, err := cli.AccountFor(command.Context(), master.RunAs())
	if account != nil {
		err = errors.Join(cli.HandOver(account, master.CacheDir), cli.ActAsOwner(command.Context(), &master.Common))
	}
	if err != nil {
		return err
	}
	restored, err := backup.Restore(command.Context(), master, archive, time.Now())
	for _, folder := range restored.SetAside {
		fmt.Fprintln(command.OutOrStdout(), "What was there before is in", folder)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "Restored %s.\nA key that was deleted since the backup is back.\n", describe(restored.Contents))
	return err
}
