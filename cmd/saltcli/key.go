package saltcli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/config"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
)

const lackedByKey = lackedAuth + "auth= user/u= gen-keys= gen-keys-dir= keysize= gen-signature priv= pub= signature-path= auto-create"

type keyFlags struct {
	sharedFlags
	yes, quiet                                                  bool
	includeAll, includeAccepted, includeRejected, includeDenied bool
	rotate, preserve                                            string
}

// keyAction is one of the pairs of flags such as -a GLOB and -A.
type keyAction struct {
	name, short, help string
	run               func(k *keyTool, match string) error
}

func keyActions() []keyAction {
	return []keyAction{
		{"list", "l", "list the keys", (*keyTool).list},
		{"print", "p", "print the keys", (*keyTool).print},
		{"finger", "f", "print the fingerprints of the keys", (*keyTool).finger},
		{"accept", "a", "accept the pending keys", (*keyTool).accept},
		{"reject", "r", "reject the pending keys", (*keyTool).reject},
		{"delete", "d", "delete the keys", (*keyTool).delete},
	}
}

func keyCommand() *cobra.Command {
	f := &keyFlags{}
	command := &cobra.Command{
		Use:     "key [flags]",
		Short:   "List, accept, reject and delete minion keys (salt-key)",
		Example: "  salt-key -L\n  salt-key -f web1\n  salt-key -a 'web*'",
	}
	flags := command.Flags()
	for _, action := range keyActions() {
		which := " that match a `GLOB`, or several with commas between"
		if action.name == "list" {
			which = " in one `STATE`: accepted, unaccepted, rejected, denied or all"
		}
		flags.StringP(action.name, action.short, "", action.help+which)
		flags.BoolP(action.name+"-all", strings.ToUpper(action.short), false, strings.Replace(action.help, " the ", " all ", 1))
	}
	flags.BoolVar(&f.includeAccepted, "include-accepted", false, "also reject accepted keys")
	flags.BoolVar(&f.includeRejected, "include-rejected", false, "also accept rejected keys")
	flags.BoolVar(&f.includeDenied, "include-denied", false, "also accept or reject denied keys")
	flags.BoolVar(&f.includeAll, "include-all", false, "--include-accepted and --include-rejected")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "log nothing on stderr")
	flags.StringVar(&f.rotate, "rotate-aes-key", "", "False keeps a stock master's shared key; a brine master goes by rotate_aes_key")
	flags.StringVar(&f.preserve, "preserve-minions", "", "True keeps a stock master's cached data about removed minions")
	return f.attach(command, lackedByKey, f.run)
}

func (f *keyFlags) run(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("unexpected argument %q; quote a glob, or put commas between ids", args[0])
	}
	action, match, err := chosenKeyAction(command)
	if err != nil {
		return err
	}
	if f.quiet {
		f.logLevel = "quiet"
	}
	master, out, err := f.onMaster(command)
	if err != nil {
		return err
	}
	return out.close(action.run(&keyTool{keyFlags: f, command: command, master: master, dir: keys.Dir(master.PKIDir), out: out}, match))
}

func chosenKeyAction(command *cobra.Command) (chosen keyAction, match string, err error) {
	flags := command.Flags()
	var given []string
	chosen, match = keyActions()[0], "*"
	for _, action := range keyActions() {
		if flags.Changed(action.name) {
			chosen, match, given = action, flags.Lookup(action.name).Value.String(), append(given, action.name)
		}
		if all, _ := flags.GetBool(action.name + "-all"); all {
			chosen, match, given = action, "*", append(given, action.name+"-all")
		}
	}
	if len(given) > 1 {
		err = usagef("--%s cannot be used together", strings.Join(given, " and --"))
	}
	return chosen, match, err
}

type keyTool struct {
	*keyFlags
	command *cobra.Command
	master  *config.Master
	dir     keys.Dir
	out     *printer
}

// saltOrder is the order of the folders in Salt's JSON.
func saltOrder() []pki.Folder {
	return []pki.Folder{pki.Pending, pki.Rejected, pki.Accepted, pki.Denied}
}

func matcher(globs string) func(string) bool {
	return func(id string) bool {
		return slices.ContainsFunc(strings.Split(globs, ","), func(glob string) bool { return target.Glob(glob, id) })
	}
}

func (k *keyTool) find(globs string, folders ...pki.Folder) ([]keys.Entry, error) {
	entries, err := k.dir.Find(matcher(globs), folders...)
	slices.SortStableFunc(entries, func(a, b keys.Entry) int {
		return cmp.Or(slices.Index(folders, a.Folder)-slices.Index(folders, b.Folder), strings.Compare(strings.ToLower(a.ID), strings.ToLower(b.ID)))
	})
	return entries, err
}

// byFolder lists ids under their folders. The folders in always appear even if they are empty.
func byFolder(entries []keys.Entry, always ...pki.Folder) *value.Dict {
	listing := value.NewDict()
	for _, folder := range always {
		listing.Set(string(folder), value.NewList())
	}
	for _, entry := range entries {
		folder := string(entry.Folder)
		listing.Set(folder, value.NewList(append(listing.Items(folder), value.FromRaw(entry.ID))...))
	}
	return listing
}

func (k *keyTool) list(state string) error {
	var folders []pki.Folder
	for prefix, named := range map[string][]pki.Folder{
		"acc": {pki.Accepted}, "pre": {pki.Pending}, "un": {pki.Pending}, "rej": {pki.Rejected}, "den": {pki.Denied}, "all": saltOrder(), "*": saltOrder(),
	} {
		if strings.HasPrefix(state, prefix) {
			folders = named
		}
	}
	if folders == nil {
		return usagef("'%s' is not a valid argument to '--list'; use accepted, unaccepted, rejected, denied or all", state)
	}
	entries, err := k.find("*", folders...)
	if err == nil {
		k.out.show(byFolder(entries, folders...), "key", false)
	}
	return err
}

func (k *keyTool) print(globs string) error {
	return k.describe(value.NewDict(), globs, func(text string) string { return text })
}

func (k *keyTool) finger(globs string) error {
	fingerprint := func(text string) string { return pki.Fingerprint(text, k.master.HashType) }
	own := value.NewDict()
	files, _ := os.ReadDir(k.master.PKIDir) // a folder that cannot be read fails below
	for _, file := range files {
		if name := file.Name(); slices.Contains([]string{".pem", ".pub"}, filepath.Ext(name)) && matcher(globs)(name) {
			text, err := os.ReadFile(filepath.Join(k.master.PKIDir, name))
			if err != nil {
				return err
			}
			own.SetStr(name, fingerprint(string(text)))
		}
	}
	listing := value.NewDict()
	if own.Len() > 0 {
		listing.Set("local", own)
	}
	return k.describe(listing, globs, fingerprint)
}

// describe adds a detail of each matching key to listing, and prints it.
func (k *keyTool) describe(listing *value.Dict, globs string, detail func(text string) string) error {
	entries, err := k.find(globs, saltOrder()...)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := k.dir.Read(entry)
		if err != nil {
			return fmt.Errorf("the key of %q: %w", entry.ID, err)
		}
		folder := string(entry.Folder)
		if !listing.Has(folder) {
			listing.Set(folder, value.NewDict())
		}
		listing.Dict(folder).SetStr(entry.ID, detail(text))
	}
	k.out.show(listing, "key", false)
	return nil
}
