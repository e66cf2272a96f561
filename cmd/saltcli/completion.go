package saltcli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/agent"
	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/plain"
	"brine/internal/value"
	"brine/views/output"
)

// Completion reads only this machine's files, so it never waits for a master or starts a job.

const noFiles = cobra.ShellCompDirectiveNoFileComp

func completionCommand() *cobra.Command {
	writers := map[string]func(*cobra.Command, io.Writer) error{
		"bash": func(c *cobra.Command, w io.Writer) error { return c.GenBashCompletionV2(w, false) },
		"zsh":  (*cobra.Command).GenZshCompletionNoDesc,
		"fish": func(c *cobra.Command, w io.Writer) error { return c.GenFishCompletion(w, false) },
	}
	names := []string{"brine", "salt", "salt-call", "salt-key", "salt-run"}
	return &cobra.Command{
		Use:       "completion bash|zsh|fish [COMMAND]",
		Short:     "Print shell completion for brine and its salt* names, or for one of them",
		Example:   "  source <(brine completion bash)\n  brine completion fish salt > ~/.config/fish/completions/salt.fish",
		ValidArgs: []string{"bash", "fish", "zsh"},
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) == 0 || len(args) > 2 || writers[args[0]] == nil || len(args) == 2 && !slices.Contains(names, args[1]) {
				return cli.Usagef("give bash, zsh or fish, and perhaps one of %s", strings.Join(names, ", "))
			}
			for _, name := range names {
				if len(args) == 1 || args[1] == name {
					err = errors.Join(err, writers[args[0]](&cobra.Command{Use: name}, command.OutOrStdout()))
				}
			}
			return err
		},
	}
}

// startingWith also leaves out what a shell would act on, since strangers choose the ids of pending keys.
func startingWith(typed string, words []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, typed) || !plain.IsWord(word)
	}), noFiles
}

// lastOfList completes what follows the last comma.
func lastOfList(typed string, words []string) ([]string, cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	words, _ = startingWith(typed[len(before):], words)
	for i := range words {
		words[i] = before + words[i]
	}
	return words, noFiles
}

func minionIDs(configDir string, folders ...pki.Folder) (ids []string) {
	if master, err := config.LoadMaster(configDir); err == nil {
		entries, _ := keys.Dir(master.PKIDir).Find(keys.Globs("*"), folders...) // whoever may not read them gets none
		for _, entry := range entries {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

func (f *runFlags) complete(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	kind, _, _ := f.target(typed)
	switch {
	case len(args) > 1:
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) == 1:
		return lastOfList(typed, agent.FunctionNames())
	case kind == "glob" || kind == "list" || kind == "pcre":
		return lastOfList(typed, minionIDs(f.configDir, pki.Accepted))
	case kind == "nodegroup":
		if master, err := config.LoadMaster(f.configDir); err == nil {
			return startingWith(typed, value.Strings(value.Tuple(master.Nodegroups.Keys())))
		}
	}
	return nil, noFiles
}

func completeCall(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return startingWith(typed, agent.FunctionNames())
}

func completeRunner(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, noFiles
	}
	return startingWith(typed, allRunners().Names())
}

func completeKeys(command *cobra.Command, configDir *string) {
	command.ValidArgsFunction = cobra.NoFileCompletions
	completeFlag(command, "list", "accepted", "unaccepted", "rejected", "denied", "all")
	for flag, folders := range map[string][]pki.Folder{
		"accept": {pki.Pending}, "reject": {pki.Pending}, "delete": pki.Folders(), "print": pki.Folders(), "finger": pki.Folders(),
	} {
		_ = command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return lastOfList(typed, minionIDs(*configDir, folders...))
		})
	}
}

func completeOutput(command *cobra.Command) {
	completeFlag(command, "out", output.Formats()...)
	completeFlag(command, "state-output", output.StateModes()...)
}

func completeFlag(command *cobra.Command, flag string, words ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, words)
	})
}
