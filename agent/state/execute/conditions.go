package execute

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/value"
)

// conditions asks onlyif, unless and creates, all of them, and reports whether one holds the state back.
func (o *Options) conditions(ctx context.Context, low *value.Dict) (comment string, held bool, err error) {
	var comments []string
	for _, key := range []string{"onlyif", "unless"} {
		entries := listOf(low, key)
		if len(entries) == 0 {
			continue
		}
		holds, err := o.allHold(ctx, low, key, entries)
		if err != nil {
			return "", false, fmt.Errorf("The %s condition could not be tested: %w", key, err)
		}
		comments, held = append(comments, fmt.Sprintf("%s condition is %t", key, holds)), held || holds == (key == "unless")
	}
	if low.Has("creates") {
		comment, exist := creates(low)
		comments, held = append(comments, comment), held || exist
	}
	return strings.Join(comments, "\n"), held, nil
}

func creates(low *value.Dict) (comment string, exist bool) {
	missing := func(path value.Value) bool {
		_, err := os.Stat(value.Text(path))
		return err != nil
	}
	if path, single := low.Get("creates").(value.Str); single && !missing(path) {
		return string(path) + " exists", true
	}
	if paths, isList := value.AsItems(low.Get("creates")); isList && !slices.ContainsFunc(paths, missing) {
		return "All files in creates exist", true
	}
	return "Creates files not found", false
}

func (o *Options) allHold(ctx context.Context, low *value.Dict, key string, entries []value.Value) (holds bool, err error) {
	for _, entry := range entries {
		call, _ := entry.(*value.Dict)
		switch command, isCommand := entry.(value.Str); {
		case isCommand:
			holds, err = o.succeeds(ctx, command, o.commandOptions(low))
			// In Salt, a command that cannot start, as when its user or folder is missing, holds the state back.
			if err != nil && function.KindOf(err) == function.Failed && ctx.Err() == nil {
				o.Run.Log.Warn("a state was held back, because its condition could not be started", "id", low.Get("__id__"), "error", err)
				holds, err = key == "unless", nil
			}
		case call.Has("fun"):
			holds, err = o.isTrue(ctx, call)
		default:
			// Salt lets the state run.
			return key == "onlyif", nil
		}
		if err != nil || !holds {
			return false, err
		}
	}
	return true, nil
}

// commandOptions are the state's own arguments that its conditions share.
func (o *Options) commandOptions(low *value.Dict) *value.Dict {
	options := value.NewDict().Set("shell", o.Run.Grains.Get("shell"))
	excluded := value.Strings(value.Tuple(listOf(low, "cmd_opts_exclude")))
	for _, name := range []string{"cwd", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"} {
		if _, isText := low.Get(name).(value.Str); low.Bool(name) && !slices.Contains(excluded, name) && (name != "env" || !isText) {
			options.Set(name, low.Get(name))
		}
	}
	return options
}

func (o *Options) succeeds(ctx context.Context, command value.Value, options *value.Dict) (bool, error) {
	status, err := o.Run.Functions.Call(ctx, "cmd.retcode", []value.Value{command}, options.Set("python_shell", value.Bool(true)).Set("ignore_retcode", value.Bool(true)))
	return status == value.Int(0), err
}

func (o *Options) isTrue(ctx context.Context, entry *value.Dict) (bool, error) {
	entry, err := o.fillSlots(ctx, entry.Clone())
	if err != nil {
		return false, err
	}
	wanted := invocationOf(entry)
	f := o.Run.Functions.Lookup(wanted.Name)
	if f == nil {
		return false, fmt.Errorf("'%s' is not available.", wanted.Name)
	}
	bound, err := f.Bind(wanted.Args, wanted.Kwargs)
	if err != nil {
		return false, err
	}
	returned, err := f.Run(ctx, bound)
	if entry.Bool("get_return") {
		returned, _ = value.Traverse(returned, value.Text(entry.Get("get_return")), ":")
	}
	return bound.Retcode == 0 && value.Truthy(returned), err
}

// checkCommands lets check_cmd decide whether a state succeeded.
func (o *Options) checkCommands(ctx context.Context, low *value.Dict, result *step.Result) error {
	for _, command := range listOf(low, "check_cmd") {
		if ok, err := o.succeeds(ctx, command, value.NewDict().Set("shell", o.Run.Grains.Get("shell"))); err != nil || !ok {
			result.Outcome, result.Comment = step.Failed, "check_cmd determined the state failed"
			return err
		}
		result.Outcome, result.Comment = step.Succeeded, "check_cmd determined the state succeeded"
	}
	return nil
}

// meetsGlobalConditions applies the setting global_state_conditions, which may come from grains or pillar too.
func (o *Options) meetsGlobalConditions(ctx context.Context, chunk *compile.Chunk) (bool, error) {
	const setting = "global_state_conditions"
	var rules *value.Dict
	for _, source := range []*value.Dict{o.Run.Opts, o.Run.Grains, o.Run.Pillar} {
		if rules.Len() == 0 {
			rules = source.Dict(setting)
		}
	}
	if rules.Len() == 0 {
		return true, nil
	}
	conditions := slices.Concat(listOf(rules, "*"), listOf(rules, chunk.Module()), listOf(rules, chunk.Function()))
	for _, condition := range conditions {
		if matched, err := o.Run.Functions.Call(ctx, "match.compound", []value.Value{condition}, nil); err != nil || value.Truthy(matched) {
			return true, err
		}
	}
	return len(conditions) == 0, nil
}
