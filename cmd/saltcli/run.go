package saltcli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
)

// statusIncomplete is what Salt exits with for a compound job whose arguments do not add up.
const statusIncomplete = 42

const lackedByRun = "return_config= return_kwargs= module-executors= executor-opts= start-event config-dump hosts/H range/R"

type runFlags struct {
	sharedFlags
	argumentFlags
	batchFlags
	login                         loginFlags
	targetTypes                   map[string]*bool
	delimiter, separator          string
	metadata, returner            string
	subset                        int
	timeout                       float64
	async, static, doc            bool
	verbose, showJID, hideTimeout bool
	summary, progress, preview    bool
}

func runCommand() *cobra.Command {
	f := &runFlags{targetTypes: map[string]*bool{}}
	command := &cobra.Command{
		Use:     "run [flags] TARGET FUNCTION [ARGUMENT...]",
		Short:   "Run a function on minions (salt)",
		Example: "  salt '*' test.ping\n  salt -G os:Debian cmd.run uptime\n  salt web1 test.echo,grains.get hello , os",
	}
	flags := command.Flags()
	for _, kind := range [][3]string{
		{"pcre", "E", "a regular expression for ids"}, {"list", "L", "a list of ids, with commas between"},
		{"grain", "G", "GRAIN:GLOB"}, {"grain-pcre", "P", "GRAIN:REGEX"}, {"pillar", "I", "KEY:GLOB"}, {"pillar-pcre", "J", "KEY:REGEX"},
		{"ipcidr", "S", "an address or a network"}, {"nodegroup", "N", "a nodegroup"}, {"compound", "C", "a compound expression"},
	} {
		f.targetTypes[kind[0]] = flags.BoolP(kind[0], kind[1], false, "the target is "+kind[2])
	}
	flags.StringVar(&f.delimiter, "delimiter", ":", "what parts the keys of a grain or pillar target")
	flags.Float64VarP(&f.timeout, "timeout", "t", 0, "seconds to wait before asking silent minions whether they are at work")
	flags.BoolVar(&f.async, "async", false, "print the job id and do not wait")
	flags.BoolVarP(&f.static, "static", "s", false, "print all returns together at the end")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print the job id under a heading")
	flags.BoolVar(&f.showJID, "show-jid", false, "print the job id")
	flags.BoolVar(&f.hideTimeout, "hide-timeout", false, "leave out the minions that did not return")
	flags.BoolVar(&f.summary, "summary", false, "count the returns at the end")
	flags.BoolVarP(&f.doc, "doc", "d", false, "describe the minions' functions")
	flags.StringVar(&f.separator, "args-separator", ",", "what parts the arguments of a compound job")
	flags.StringVar(&f.metadata, "metadata", "", "a YAML map that comes back with each return")
	flags.StringVar(&f.returner, "return", "", "a returner that stock minions also give their returns to")
	flags.BoolVarP(&f.progress, "progress", "p", false, "show a bar on stderr and a summary, in place of the returns")
	flags.BoolVar(&f.preview, "preview-target", false, "list the minions that the target names, and run nothing")
	flags.IntVar(&f.subset, "subset", 0, "run on this many of the target's minions, drawn at random")
	f.batchFlags.attach(flags)
	f.login.attach(flags)
	f.argumentFlags.attach(flags)
	command.ValidArgsFunction = f.complete
	return f.sharedFlags.attach(command, lackedByRun, f.run)
}

func (f *runFlags) run(command *cobra.Command, args []string) error {
	words, err := f.words(command, args)
	if err != nil {
		return err
	}
	if err := f.checkModes(); err != nil {
		return err
	}
	job, err := f.job(command, words)
	if err != nil {
		return err
	}
	master, out, err := f.onMaster(command)
	if err != nil {
		return err
	}
	f.showJID = f.showJID || master.Opts.Bool("show_jid")
	f.summary = f.summary || master.Opts.Bool("cli_summary")
	out.filterBy(job.Arg)
	through, _, err := f.login.clientOf(command, master)
	if err != nil {
		return out.close(err)
	}
	report := jobReport{runFlags: f, command: command, config: master, master: through, out: out, job: job, held: value.NewDict()}
	return out.close(report.run())
}

func (f *runFlags) checkModes() error {
	switch {
	case f.subset < 0:
		return usagef("--subset takes a number of minions")
	case f.async && f.batch != "":
		return usagef("brine does not support --async with --batch; run the batch in the background, or in an orchestration")
	}
	return nil
}

func (f *runFlags) job(command *cobra.Command, words []string) (job client.Job, err error) {
	if f.doc {
		if len(words) == 0 {
			words = []string{"*"}
		}
		if len(words) < 2 || words[1] != "sys.doc" {
			words = slices.Insert(words, 1, "sys.doc")
		}
	}
	if f.preview && len(words) == 1 {
		words = append(words, "test.ping")
	}
	if len(words) < 2 {
		return job, usagef("give a target and a function, as in: %s '*' test.ping", command.CommandPath())
	}
	if job.TargetType, job.Target, err = f.target(words[0]); err != nil {
		return job, err
	}
	job.Returner = f.returner
	if f.delimiter != ":" {
		job.Delimiter = f.delimiter
	}
	if f.timeout > 0 {
		job.Timeout = seconds(f.timeout)
	}
	if job.Metadata, err = metadataFlag("metadata", f.metadata); err != nil {
		return job, err
	}
	names := strings.Split(words[1], ",")
	if len(names) == 1 {
		job.Fun, job.Arg = value.Str(words[1]), function.ParseArgs(words[2:], f.noParse...)
		return job, nil
	}
	job.Fun = value.FromStrings(names)
	for _, group := range splitCompound(words[2:], f.separator, len(names)) {
		job.Arg = append(job.Arg, value.NewList(function.ParseArgs(group, f.noParse...)...))
	}
	switch {
	case len(job.Arg) < len(names):
		return job, failWith(command, statusIncomplete, "Cannot execute compound command without defining all arguments.")
	case len(job.Arg) > len(names):
		return job, failWith(command, statusIncomplete, "Cannot execute compound command with more arguments than commands.")
	}
	return job, nil
}

func (f *runFlags) target(word string) (kind string, expression value.Value, err error) {
	var chosen []string
	for name, given := range f.targetTypes {
		if *given {
			chosen = append(chosen, name)
		}
	}
	slices.Sort(chosen)
	switch {
	case len(chosen) == 0:
		return "glob", value.Str(word), nil
	case len(chosen) > 1:
		return "", nil, usagef("--%s cannot be used together", strings.Join(chosen, " and --"))
	case chosen[0] == "list":
		return "list", value.FromStrings(strings.Fields(strings.ReplaceAll(word, ",", " "))), nil
	}
	return strings.ReplaceAll(chosen[0], "-", "_"), value.Str(word), nil
}

// splitCompound gives each function its words. Separators that stand alone are enough if there
// are just as many as are needed; otherwise those inside words count too.
func splitCompound(words []string, separator string, functions int) [][]string {
	alone := 0
	for _, word := range words {
		if word == separator {
			alone++
		}
	}
	groups := [][]string{nil}
	for _, word := range words {
		parts := []string{word}
		if separator != "" && (word == separator || alone != functions-1) {
			parts = strings.Split(word, separator)
		}
		for i, part := range parts {
			if i > 0 {
				groups = append(groups, nil)
			}
			if last := len(groups) - 1; part != "" || len(parts) == 1 {
				groups[last] = append(groups[last], part)
			}
		}
	}
	return groups
}

func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }
