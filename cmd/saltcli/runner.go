package saltcli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/agent"
	"brine/cmd/cli"
	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/value"
	"brine/master/runners"
	"brine/views/output"
)

const lackedByRunner = "jid= enable-profiling profiling-path="

type runnerFlags struct {
	sharedFlags
	argumentFlags
	login             loginFlags
	timeout           int
	quiet, doc, async bool
}

func runnerCommand() *cobra.Command {
	f := &runnerFlags{}
	command := &cobra.Command{
		Use:     "runner [flags] FUNCTION [ARGUMENT...]",
		Short:   "Run a function on the master (salt-run)",
		Example: "  salt-run manage.down\n  salt-run jobs.lookup_jid 20260101120000000000\n  salt-run state.event 'salt/job/*' pretty=True",
	}
	command.Flags().IntVarP(&f.timeout, "timeout", "t", 0, "seconds that manage.up, manage.down and manage.status wait for minions")
	command.Flags().BoolVar(&f.quiet, "quiet", false, "do not print the result")
	command.Flags().BoolVarP(&f.doc, "doc", "d", false, "describe brine's runners that start with FUNCTION")
	command.Flags().BoolVar(&f.async, "async", false, "start the runner, print the tag of its events and do not wait")
	addLacked(command.Flags(), "skip-grains") // brine's runners collect none
	command.ValidArgsFunction = completeRunner
	f.login.attach(command.Flags())
	f.argumentFlags.attach(command.Flags())
	return f.sharedFlags.attach(command, lackedByRunner, f.run)
}

func (f *runnerFlags) run(command *cobra.Command, args []string) error {
	words, err := f.words(command, args)
	if err != nil {
		return err
	}
	if len(words) == 0 && !f.doc {
		return usagef("give a function, as in: %s manage.up", command.CommandPath())
	}
	master, out, err := f.onMaster(command)
	if err != nil {
		return err
	}
	stream := masterEvents(*master, out, f.log)
	if f.doc {
		all := allRunners()
		out.showDocs(all.Docs(func(name string) bool { return len(words) == 0 || strings.HasPrefix(name, words[0]) }))
		return out.close(nil)
	}
	name, arg := words[0], function.ParseArgs(words[1:], f.noParse...)
	if name == stream.Name {
		return out.close(function.NewRegistry(stream).Run(command.Context(), nil, name, arg).Err)
	}
	if f.timeout > 0 && slices.Contains([]string{"manage.up", "manage.down", "manage.status"}, name) {
		args, kwargs := function.SplitArgs(arg)
		arg = function.JoinArgs(args, value.NewDict().Set("timeout", value.Int(f.timeout)).Update(kwargs))
	}
	through, loggedIn, err := f.login.clientOf(command, master)
	if err != nil {
		return out.close(err)
	}
	if f.async {
		return out.close(startRunner(command, through, name, arg))
	}
	out.filterBy(arg)
	var result client.RunnerResult
	if loggedIn {
		result, err = through.Runner(command.Context(), name, arg)
	} else if err = cli.ActAsOwner(command.Context(), &master.Common); err == nil {
		result, err = runners.Call(command.Context(), master, f.log, agent.CallOnMaster, name, arg)
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(command.ErrOrStderr(), "WARNING:", output.Harmless(warning))
	}
	if err == nil {
		err = cli.Exit(f.report(out, result))
	}
	return out.close(err)
}

// allRunners declares brine's runners, for describing them.
func allRunners() *function.Registry {
	all := runners.New(runners.Env{Config: &config.Master{}}).Registry(runners.Runner)
	all.Add((&eventStream{node: "master"}).function())
	return all
}

// startRunner ends its note as Salt does, since scripts take the tag from there.
func startRunner(command *cobra.Command, master *client.Client, name string, arg []value.Value) error {
	tag, err := master.StartRunner(command.Context(), name, arg)
	if err == nil {
		fmt.Fprintln(command.ErrOrStderr(), "Running in asynchronous mode. This execution is running under tag", tag)
	}
	return err
}

// report prints a result and returns the exit status, which a runner may put in the result itself.
func (f *runnerFlags) report(out *printer, result client.RunnerResult) int {
	shown := result.Return
	fields, _ := shown.(*value.Dict)
	if fields.Has("outputter") && fields.Has("data") && fields.Len() == 2 {
		shown = fields.Get("data")
	}
	if !f.quiet {
		out.show(shown, fields.Str("outputter"), false)
	}
	switch {
	case fields.Int("retcode") != 0:
		return exitStatus(int(fields.Int("retcode")))
	case fields.Dict("data").Int("retcode") != 0:
		return exitStatus(int(fields.Dict("data").Int("retcode")))
	case !result.Success:
		return cli.StatusFailed
	}
	return 0
}

// exitStatus fits a return code into an exit status without letting a failure become 0.
func exitStatus(retcode int) int {
	if status := retcode & 0xff; status != 0 || retcode == 0 {
		return status
	}
	return cli.StatusFailed
}
