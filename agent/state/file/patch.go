package file

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/process"
	"brine/internal/value"
)

func patchState() step.Function {
	state := onPath("patch", "Applies a patch to a file or a folder, with the system's `patch`, unless it is applied already.", patch,
		arg.Any("source"), arg.MaybeText("source_hash"), arg.MaybeText("source_hash_name"), arg.Off("skip_verify"), arg.Maybe("template"), arg.Maybe("context"),
		arg.Maybe("defaults"), arg.TextOr("options", ""), function.Lacking("reject_file", nil), arg.MaybeText("strip"), arg.MaybeText("saltenv"), others())
	state.Lacks = lacksForSources
	return state
}

func patchText(ctx context.Context, s *step.Step) ([]byte, error) {
	saltenv := cmp.Or(s.Text("saltenv"), s.Saltenv())
	chosen, err := s.Files.Choose(ctx, s.Value("source"), sourceHash(s), saltenv)
	if err != nil {
		return nil, err
	}
	source, err := verifiedSource(ctx, s, chosen, saltenv)
	if err != nil {
		return nil, err
	}
	return renderSource(ctx, s, source, value.NewDict())
}

func patch(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	if !exists(path) {
		return failed("%s does not exist", path)
	}
	path, err := safefile.RealPath(path)
	if err != nil {
		return step.Result{}, err
	}
	options := strings.Fields(s.Text("options"))
	for _, option := range options {
		if slices.ContainsFunc([]string{"-N", "--forward", "-r", "--reject-file", "-o", "--output"}, func(own string) bool { return strings.HasPrefix(option, own) }) {
			return failed("The following CLI options are not allowed: %s", option)
		}
	}
	if s.Value("strip") != nil {
		options = append(options, "-p"+s.Text("strip"))
	}
	if isDir(path) {
		options = append(options, "-d")
	}
	body, err := patchText(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	run := func(mode ...string) (*value.Dict, error) {
		result, err := process.Run(ctx, process.Command{Args: slices.Concat([]string{"patch", "--force", "--reject-file=-"}, mode, options, []string{path}), Stdin: string(body)})
		return value.NewDict().Set("pid", value.Int(result.PID)).Set("retcode", value.Int(result.Status)).
			SetStr("stdout", strings.TrimSpace(result.Stdout)).SetStr("stderr", strings.TrimSpace(result.Stderr)), err
	}
	// Asked first, since a patch that only adds lines can often be applied twice.
	if undone, err := run("--dry-run", "--reverse", "--fuzz=0"); err != nil || !undone.Bool("retcode") {
		return step.Unchanged("Patch was already applied"), err
	}
	trial, err := run("--dry-run")
	switch {
	case err != nil:
		return step.Result{}, err
	case trial.Bool("retcode"):
		return failed("Patch would not apply cleanly, no changes made.\n\n%s", strings.TrimSpace(trial.Str("stdout")+"\n"+trial.Str("stderr")))
	case s.Test:
		return planned(trial, "The patch would be applied")
	}
	applied, err := run()
	if applied.Bool("retcode") {
		return step.Result{Comment: "Failed to apply patch", Changes: applied}, err
	}
	return step.Changed("Patch successfully applied", applied), err
}
