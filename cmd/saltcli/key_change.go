package saltcli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"brine/internal/client"
	"brine/internal/keys"
	"brine/internal/pki"
)

// keyChange is accepting, rejecting or deleting.
type keyChange struct {
	done   string // as in "accepted"
	from   []pki.Folder
	action keys.Action
	// presumed is the answer that an empty line gives.
	presumed bool
}

func (k *keyTool) accept(globs string) error {
	from := k.sources(pki.Rejected, k.includeRejected)
	return k.change(globs, keyChange{done: "accepted", from: from, action: keys.Accept, presumed: true})
}

func (k *keyTool) reject(globs string) error {
	from := k.sources(pki.Accepted, k.includeAccepted)
	return k.change(globs, keyChange{done: "rejected", from: from, action: keys.Reject, presumed: true})
}

func (k *keyTool) delete(globs string) error {
	return k.change(globs, keyChange{done: "deleted", from: keys.SaltOrder(), action: keys.Delete})
}

func (k *keyTool) sources(other pki.Folder, includeOther bool) []pki.Folder {
	folders := []pki.Folder{pki.Pending}
	if includeOther || k.includeAll {
		folders = append(folders, other)
	}
	if k.includeDenied {
		folders = append(folders, pki.Denied)
	}
	return folders
}

func (k *keyTool) change(globs string, c keyChange) error {
	change := keys.NewChange(k.master, c.action)
	var rotateErr, preserveErr error
	change.Rotate, rotateErr = truthFlag("rotate-aes-key", k.rotate, change.Rotate)
	change.Preserve, preserveErr = truthFlag("preserve-minions", k.preserve, change.Preserve)
	entries, err := k.dir.Find(matcher(globs), c.from...)
	if err := errors.Join(rotateErr, preserveErr, err); err != nil {
		return err
	}
	if len(entries) == 0 {
		k.out.say("The key glob '%s' does not match any %s keys.", globs, c.states())
		return nil
	}
	k.out.say("The following keys are going to be %s:", c.done)
	k.out.show(keys.Listing(entries), "key", false)
	if agreed, err := k.confirm(c.presumed); !agreed {
		return err
	}
	if change.Preserve && !k.master.Opts.Bool("preserve_minion_cache") && client.New(k.master).IsBrine() {
		k.log.Warn("--preserve-minions speaks only to a stock master; a brine master goes by preserve_minion_cache")
	}
	done, err := change.Apply(k.command.Context(), entries)
	for _, entry := range done {
		k.out.say("Key for minion %s %s.", entry.ID, c.done)
	}
	return err
}

func (c keyChange) states() string {
	names := []string{"unaccepted"}
	for _, folder := range c.from[1:] {
		names = append(names, map[pki.Folder]string{pki.Accepted: "accepted", pki.Rejected: "rejected", pki.Denied: "denied"}[folder])
	}
	// Salt names only the first for a deletion, whatever it searched.
	if last := len(names) - 1; last > 0 && c.done != "deleted" {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return names[0]
}

func truthFlag(name, given string, fallback bool) (bool, error) {
	if given == "" {
		return fallback, nil
	}
	truth, err := strconv.ParseBool(given)
	if err != nil {
		return false, usagef("--%s takes True or False, not '%s'", name, given)
	}
	return truth, nil
}

func (k *keyTool) confirm(presumed bool) (bool, error) {
	if k.yes {
		return true, nil
	}
	choices := "[N/y]"
	if presumed {
		choices = "[n/Y]"
	}
	fmt.Fprintf(k.out.stdout, "Proceed? %s ", choices)
	line, err := readInput(k.command, func(in io.Reader) (string, error) { return bufio.NewReader(in).ReadString('\n') })
	if err != nil && line == "" {
		fmt.Fprintln(k.out.stdout)
		return false, errors.New("there was no answer, so nothing was changed; -y answers yes")
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return strings.HasPrefix(answer, "y") || answer == "" && presumed, nil
}
