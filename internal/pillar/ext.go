package pillar

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"brine/internal/config"
	"brine/internal/heavy"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/yaml"
)

// external merges each ext_pillar into data, in order.
func (j *job) external(ctx context.Context, data *value.Dict) (_ *value.Dict, errs []string) {
	if len(j.sources.ExtPillar) > 0 && j.Override.Len() > 0 {
		j.merge(data, j.Override)
	}
	for i, ext := range j.sources.ExtPillar {
		var more *value.Dict
		var err error
		switch ext.Kind {
		case "git":
			more, err = j.gitPillar(ctx, j.remotes[i])
		case "cmd_yaml", "cmd_json":
			more, err = j.commandPillar(ctx, ext)
		case "file_tree":
			more, err = j.fileTreePillar(ctx, ext.FileTree, data)
		default:
			err = lack.Errorf("brine does not have this ext_pillar")
		}
		if err != nil {
			errs = append(errs, fmt.Sprintf("Failed to load ext_pillar %s: %v", ext.Kind, j.noteLack(err)))
		}
		if more.Len() > 0 {
			j.merge(data, more)
		}
	}
	return data, errs
}

// commandPillar logs a command that fails or prints nonsense and, like Salt, goes on without it.
func (j *job) commandPillar(ctx context.Context, ext config.ExtPillar) (*value.Dict, error) {
	if strings.Contains(ext.Command, "%s") && !isShellSafe(j.ID) {
		return nil, fmt.Errorf("the id %q is not safe to put in a command", j.ID)
	}
	command := value.Str(strings.ReplaceAll(ext.Command, "%s", j.ID))
	isYAML := value.Bool(ext.Kind == "cmd_yaml")
	options := value.NewDict().Set("python_shell", isYAML).Set("redirect_stderr", !isYAML).Set("ignore_retcode", value.Bool(true))
	returned, err := j.newTree(j.Saltenv).functions().Call(ctx, "cmd.run_all", []value.Value{command}, options)
	result, _ := returned.(*value.Dict)
	if err != nil || result.Int("retcode") != 0 {
		j.logError("an ext_pillar command failed", "ext_pillar", ext.Kind, "status", result.Int("retcode"), "error", err)
	}
	if err := heavy.MeterOf(ctx).Take(ctx, yaml.Cost(result.Str("stdout"))); err != nil {
		return nil, err
	}
	var data value.Value
	if isYAML {
		data, err = yaml.Load([]byte(result.Str("stdout")))
	} else {
		data, err = value.DecodeJSON(result.Str("stdout"))
	}
	if err != nil {
		j.logError("the output of an ext_pillar command does not parse", "ext_pillar", ext.Kind, "error", err)
		return nil, nil
	}
	dict, isDict := data.(*value.Dict)
	if !isDict && value.Truthy(data) {
		return nil, fmt.Errorf("the command printed a %s, not a dictionary", value.TypeName(data))
	}
	return dict, nil
}

// isShellSafe guards against an id chosen by a minion to run its own command on the master.
func isShellSafe(id string) bool {
	return !strings.HasPrefix(id, "-") && !strings.ContainsFunc(id, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-@:+=,", c)
	})
}
