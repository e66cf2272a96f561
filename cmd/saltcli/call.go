package saltcli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"brine/agent"
	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/views/output"
)

// Salt's statuses for salt-call.
const (
	statusKeyPending = 2
	statusNoFunction = 255
)

const callGCPercent = 400

const lackedByCall = "module-dirs/m= states-dir= return= skip-grains priv= proxyid= " +
	"module-executors= executor-opts= resources/r tgt= tgt-type= enable-profiling profiling-path="

type callFlags struct {
	sharedFlags
	argumentFlags
	local, passthrough, grains, doc bool
	whole, unreported               bool
	id, master, cacheDir, metadata  string
	fileRoots, pillarRoots          []string
	timeout                         int
}

func callCommand() *cobra.Command {
	f := &callFlags{}
	command := &cobra.Command{
		Use:     "call [flags] FUNCTION [ARGUMENT...]",
		Short:   "Run a function on this minion (salt-call)",
		Example: "  salt-call test.ping\n  salt-call --local --pillar-root=pillar pillar.items",
	}
	flags := command.Flags()
	flags.BoolVar(&f.local, "local", false, "use no master; pillar comes from this machine")
	flags.StringArrayVar(&f.pillarRoots, "pillar-root", nil, "with --local, a folder of the base pillar tree")
	flags.StringArrayVar(&f.fileRoots, "file-root", nil, "with --local, a folder of the base file tree")
	flags.StringVar(&f.id, "id", "", "the minion id to use")
	flags.StringVar(&f.master, "master", "", "the master to use")
	flags.StringVar(&f.cacheDir, "cachedir", "", "the cache folder to use")
	flags.IntVarP(&f.timeout, "timeout", "t", 0, "seconds to wait for the master to answer a sign-in")
	flags.BoolVar(&f.passthrough, "retcode-passthrough", false, "exit with the function's return code rather than 1")
	flags.StringVar(&f.metadata, "set-metadata", "", "a YAML map to send with the return")
	flags.BoolVarP(&f.grains, "grains", "g", false, "print this minion's grains")
	flags.BoolVarP(&f.doc, "doc", "d", false, "describe the functions that start with FUNCTION")
	flags.BoolVar(&f.whole, "metadata", false, "print the whole return, with the job's fields")
	flags.BoolVar(&f.unreported, "no-return-event", false, "do not send the return to the master")
	addLacked(flags, "refresh-grains-cache") // grains are always collected afresh
	command.ValidArgsFunction = completeCall
	f.argumentFlags.attach(flags)
	return f.sharedFlags.attach(command, lackedByCall, f.run)
}

func (f *callFlags) run(command *cobra.Command, args []string) error {
	words, err := f.words(command, args)
	if err != nil {
		return err
	}
	request, err := f.request(command, words)
	if err != nil {
		return err
	}
	minion, err := f.configure()
	if err != nil {
		return err
	}
	out, err := f.output.open(command, minion.Opts)
	if err != nil {
		return err
	}
	if err := cli.ActAsOwner(command.Context(), &minion.Common); err != nil {
		return out.close(err)
	}
	if stream := minionEvents(minion, out, f.log); request.Fun == stream.Name {
		return out.close(function.NewRegistry(stream).Run(command.Context(), nil, request.Fun, request.Arg).Err)
	}
	// A signal or a lost terminal stops the call as it would the daemon, and so spares a package manager.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(command.Context()))
	defer cancel(nil)
	defer context.AfterFunc(command.Context(), func() { cancel(process.ErrShutdown) })()
	// A state run keeps most of what it allocates and ends soon, so collecting often only costs time.
	debug.SetGCPercent(callGCPercent)
	result, err := agent.Call(ctx, minion, agent.Options{Log: f.log}, request)
	switch {
	case errors.Is(err, wire.Pending):
		err = &cli.ExitError{Status: statusKeyPending, Err: err}
	case err == nil:
		if f.whole && result.Err == nil && !f.doc && !f.grains {
			result.Return, result.Out = wholeReturn(minion.ID, request, words[1:], result), ""
		}
		out.filterBy(request.Arg)
		err = f.report(command, out, request.Fun, result)
	}
	return out.close(err)
}

func (f *callFlags) request(command *cobra.Command, words []string) (request agent.CallRequest, err error) {
	switch {
	case f.grains && len(words) > 0:
		return request, usagef("--grains takes no arguments")
	case f.grains:
		return agent.CallRequest{Fun: "grains.items", Local: true}, nil
	case f.doc && len(words) > 1:
		return request, usagef("--doc takes one module or function")
	case f.doc:
		return agent.CallRequest{Fun: "sys.doc", Arg: []value.Value{value.Str(append(words, "")[0] + "*")}, Local: true}, nil
	case len(words) == 0:
		return request, usagef("give a function, as in: %s test.ping", command.CommandPath())
	}
	request = agent.CallRequest{Fun: words[0], Arg: function.ParseArgs(words[1:], f.noParse...), Local: f.local, Unreported: f.unreported}
	request.Metadata, err = metadataFlag("set-metadata", f.metadata)
	return request, err
}

// configure loads the minion's configuration with the flags laid over it.
func (f *callFlags) configure() (*config.Minion, error) {
	overrides := value.NewDict()
	for key, text := range map[string]string{"id": f.id, "master": f.master, "cachedir": f.cacheDir} {
		if text != "" {
			overrides.SetStr(key, text)
		}
	}
	if f.cacheDir != "" {
		overrides.SetStr("cachedir", absolute(f.cacheDir))
	}
	if f.timeout > 0 {
		overrides.Set("auth_timeout", value.Int(f.timeout))
	}
	if f.local {
		overrides.SetStr("file_client", "local")
	}
	for key, folders := range map[string][]string{"file_roots": f.fileRoots, "pillar_roots": f.pillarRoots} {
		for i, folder := range folders {
			folders[i] = absolute(folder)
		}
		if len(folders) > 0 {
			overrides.Set(key, value.NewDict().Set("base", value.FromStrings(folders)))
		}
	}
	minion, err := config.LoadMinionWith(f.configDir, overrides)
	if err == nil && minion.FileClient != "local" && len(f.fileRoots)+len(f.pillarRoots) > 0 {
		err = usagef("--file-root and --pillar-root need --local; without it, files and pillar come from the master")
	}
	return minion, err
}

func wholeReturn(id string, request agent.CallRequest, words []string, result function.Result) *value.Dict {
	whole := value.NewDict().SetStr("jid", wire.JobID(time.Now())).Set("return", result.Return).Set("retcode", value.Int(result.Retcode))
	if result.Out != "" {
		whole.SetStr("out", result.Out)
	}
	if whole.SetStr("id", id).SetStr("fun", request.Fun).Set("fun_args", value.FromStrings(words)); request.Metadata != nil {
		whole.Set("metadata", request.Metadata)
	}
	return whole
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func (f *callFlags) report(command *cobra.Command, out *printer, name string, result function.Result) error {
	// A missing function comes with a map of those that start with its name, which Salt prints as a result.
	fields, isMap := result.Return.(*value.Dict)
	switch {
	case result.Err != nil && !isMap:
		return callFailure(command, name, result)
	case f.doc:
		out.showDocs(fields)
	default:
		out.show(value.NewDict().Set("local", result.Return), result.Out, result.Retcode != 0)
	}
	if !f.passthrough && result.Retcode != 0 {
		return cli.Exit(cli.StatusFailed)
	}
	return cli.Exit(exitStatus(result.Retcode))
}

func callFailure(command *cobra.Command, name string, result function.Result) error {
	status, text := cli.StatusFailed, result.Err.Error()
	switch function.KindOf(result.Err) {
	case function.Missing:
		status = statusNoFunction
	case function.BadArguments:
		usage := value.Text(result.Return)[len(function.Describe(name, result.Err)):]
		text = fmt.Sprintf("\nPassed invalid arguments: %s.\n\nUsage:%s", text, usage)
	case function.Failed:
		text = fmt.Sprintf("Error running '%s': %s", name, text)
	case function.Invalid, function.Crashed:
	}
	err := failWith(command, status, "%s", output.Harmless(text))
	if interrupted := command.Context().Err(); interrupted != nil {
		return interrupted
	}
	return err
}
