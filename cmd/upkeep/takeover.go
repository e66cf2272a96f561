package upkeep

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
)

// keptSuffix marks a command of Salt's that stood where a link now does.
const keptSuffix = ".before-brine"

func takeoverCommand(names []string) *cobra.Command {
	var (
		dir  string
		undo bool
	)
	command := &cobra.Command{
		Use:   "takeover",
		Short: "Have salt, salt-call and Salt's other command names run brine, or undo that",
		Long: "Makes a link to brine under each of Salt's command names. The default folder comes before Salt's own in most\n" +
			"paths, so none of Salt's files changes. A file that is in the way is kept as NAME" + keptSuffix + ", and --undo puts it back.\n" +
			"No service is started or stopped.",
		Example: "  brine takeover\n  brine takeover --dir /usr/bin    # also for cron, and scripts that give the whole path\n  brine takeover --undo",
		Args:    cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			t := takeover{program: program, out: command.OutOrStdout()}
			for _, name := range names {
				change := t.link
				if undo {
					change = t.unlink
				}
				err = errors.Join(err, change(filepath.Join(dir, name)))
			}
			if found, _ := exec.LookPath(names[0]); err == nil && !undo && !t.isOurs(found) {
				fmt.Fprintf(command.ErrOrStderr(), "This PATH does not find %s in %s first.\n", names[0], dir)
			}
			return err
		},
	}
	command.Flags().StringVar(&dir, "dir", "/usr/local/bin", "the folder for the links")
	command.Flags().BoolVar(&undo, "undo", false, "remove the links, and put back what they replaced")
	return command
}

type takeover struct {
	program string
	out     io.Writer
}

func (t takeover) isOurs(path string) bool {
	target, err := os.Readlink(path)
	return err == nil && target == t.program
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (t takeover) link(path string) error {
	if t.isOurs(path) {
		return nil
	}
	kept := path + keptSuffix
	inTheWay := exists(path)
	if inTheWay {
		if exists(kept) {
			return fmt.Errorf("%s is not brine's link, and %s is taken; remove one of them", path, kept)
		}
		if err := os.Rename(path, kept); err != nil {
			return err
		}
		fmt.Fprintln(t.out, "kept", kept)
	}
	if err := os.Symlink(t.program, path); err != nil {
		if inTheWay {
			err = errors.Join(err, os.Rename(kept, path))
		}
		return err
	}
	fmt.Fprintln(t.out, "linked", path)
	return nil
}

func (t takeover) unlink(path string) error {
	if t.isOurs(path) {
		if err := os.Remove(path); err != nil {
			return err
		}
		fmt.Fprintln(t.out, "removed", path)
	}
	// An upgrade of Salt may have put a newer command there.
	if exists(path) || !exists(path+keptSuffix) {
		return nil
	}
	if err := os.Rename(path+keptSuffix, path); err != nil {
		return err
	}
	fmt.Fprintln(t.out, "put back", path)
	return nil
}
