package saltcli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/keys"
	"brine/internal/pki"
)

// keyChange is accepting, rejecting or deleting.
type keyChange struct {
	done    string // as in "accepted"
	from    []pki.Folder
	apply   func(keys.Entry) (event.Event, error)
	revokes bool
	// presumed is the answer that an empty line gives.
	presumed bool
}

func (k *keyTool) accept(globs string) error {
	from := k.sources(pki.Rejected, k.includeRejected)
	return k.change(globs, keyChange{done: "accepted", from: from, apply: k.dir.Accept, presumed: true})
}

func (k *keyTool) reject(globs string) error {
	from := k.sources(pki.Accepted, k.includeAccepted)
	return k.change(globs, keyChange{done: "rejected", from: from, apply: k.dir.Reject, revokes: true, presumed: true})
}

func (k *keyTool) delete(globs string) error {
	return k.change(globs, keyChange{done: "deleted", from: saltOrder(), apply: k.dir.Delete, revokes: true})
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
	rotate, rotateErr := truthFlag("rotate-aes-key", k.rotate, k.master.RotateAESKey)
	preserve, preserveErr := truthFlag("preserve-minions", k.preserve, k.master.Opts.Bool("preserve_minion_cache"))
	entries, err := k.find(globs, c.from...)
	if err := errors.Join(rotateErr, preserveErr, err); err != nil {
		return err
	}
	if len(entries) == 0 {
		k.out.say("The key glob '%s' does not match any %s keys.", globs, c.states())
		return nil
	}
	k.out.say("The following keys are going to be %s:", c.done)
	k.out.show(byFolder(entries), "key", false)
	if agreed, err := k.confirm(c.presumed); !agreed {
		return err
	}
	var events []event.Event
	var problems []error
	for _, entry := range entries {
		e, err := c.apply(entry)
		if err == nil {
			events = append(events, e)
			k.out.say("Key for minion %s %s.", entry.ID, c.done)
		}
		if err == nil && entry.Folder == pki.Accepted && !preserve {
			err = keys.ForgetCached(k.master.CacheDir, entry.ID)
		}
		problems = append(problems, err)
	}
	if c.revokes && rotate && len(events) > 0 {
		problems = append(problems, keys.RequestRotation(k.master.CacheDir, k.master.ID, k.master.User))
	}
	// The folders are the truth, so a master that is down has missed nothing but the news.
	if err := client.New(k.master).Fire(k.command.Context(), events...); err != nil && !errors.Is(err, client.ErrMasterDown) {
		k.logger(k.command).Warn("the keys were changed, but no event says so", "error", err)
	}
	return errors.Join(problems...)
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
