package saltcli

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/keys"
	"brine/internal/value"
)

const lackedByKey = "make-token/T username= password= auth= user/u="

type keyFlags struct {
	sharedFlags
	making                                                      keyMakingFlags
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
	flags.StringVar(&f.rotate, "rotate-aes-key", "", "False keeps the shared key, which a removed minion can then still read jobs with")
	flags.StringVar(&f.preserve, "preserve-minions", "", "True keeps a stock master's cached data about removed minions")
	f.making.attach(flags)
	completeKeys(command, &f.configDir)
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
	// Anyone may make a pair of keys, also where the master's configuration is closed to them.
	if _, err := os.ReadDir(f.configDir); errors.Is(err, fs.ErrPermission) && action.name == "gen-keys" {
		f.configDir = f.making.dir
	}
	master, out, err := f.onMaster(command)
	if err != nil {
		return err
	}
	if action.name != "gen-keys" { // whose files are the caller's
		if err := cli.ActAsOwner(command.Context(), &master.Common); err != nil {
			return out.close(err)
		}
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
	for _, action := range []keyAction{{name: "gen-keys", run: (*keyTool).generate}, {name: "gen-signature", run: (*keyTool).sign}} {
		if flags.Changed(action.name) {
			chosen, match, given = action, flags.Lookup(action.name).Value.String(), append(given, action.name)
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

func matcher(globs string) func(string) bool { return keys.Globs(strings.Split(globs, ",")...) }

func (k *keyTool) list(state string) error {
	folders := keys.InState(strings.Replace(state, "*", "all", 1))
	if folders == nil {
		return usagef("'%s' is not a valid argument to '--list'; use accepted, unaccepted, rejected, denied or all", state)
	}
	entries, err := k.dir.Find(matcher("*"), folders...)
	return k.show(keys.Listing(entries, folders...), err)
}

func (k *keyTool) print(globs string) error {
	entries, err := k.dir.Find(matcher(globs), keys.SaltOrder()...)
	if err != nil {
		return err
	}
	return k.show(k.dir.Describe(entries, func(text string) string { return text }))
}

func (k *keyTool) finger(globs string) error {
	return k.show(k.dir.Fingerprints(matcher(globs), k.master.HashType))
}

func (k *keyTool) show(listing *value.Dict, err error) error {
	if err == nil {
		k.out.show(listing, "key", false)
	}
	return err
}
