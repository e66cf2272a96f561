// Package file holds the file and archive states.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/value"
)

// Functions returns the file and archive states.
func Functions() []step.Function {
	return slices.Concat(
		presenceStates(), editStates(), additionStates(), copyStates(), cacheStates(), []step.Function{
			managedState(), directoryState(), recurseState(), symlinkState(), hardlinkState(), serializeState(), keyvalueState(),
			tidiedState(), retentionState(), nodeState(), patchState(), archiveState(),
		},
	)
}

const hiddenDiff = "<show_changes=False>"

// others takes the arguments that Salt passes over, such as those for Windows.
func others() function.Param { return function.Keywords("kwargs") }

// apply is a state's work on the absolute path that it names.
type apply func(ctx context.Context, s *step.Step, path string) (step.Result, error)

// onPath declares a state whose name is an absolute path.
func onPath(name, doc string, run apply, params ...function.Param) step.Function {
	return step.Function{
		Name: "file." + name, Doc: doc, Params: append(function.Params(arg.Text("name")), params...),
		Apply: func(ctx context.Context, s *step.Step) (step.Result, error) {
			path := common.ExpandUser(s.Name())
			if path == "" {
				return step.Result{}, fmt.Errorf("Must provide name to file.%s", name)
			}
			if !filepath.IsAbs(path) {
				return step.Result{}, fmt.Errorf("Specified file %s is not an absolute path", path)
			}
			return run(ctx, s, path)
		},
	}
}

// delegate runs another state as part of this one.
func delegate(ctx context.Context, s *step.Step, state step.Function, arguments *value.Dict) step.Result {
	declared, part := function.Function{Name: state.Name, Params: state.Params}, *s
	var result step.Result
	call, err := declared.Bind(nil, arguments)
	if part.Call = call; err == nil {
		result, err = state.Apply(ctx, &part)
	}
	if err != nil {
		return step.Result{Comment: err.Error()}
	}
	return result
}

func unchanged(format string, args ...any) (step.Result, error) {
	return step.Unchanged(fmt.Sprintf(format, args...)), nil
}

func changed(changes *value.Dict, format string, args ...any) (step.Result, error) {
	return step.Changed(fmt.Sprintf(format, args...), changes), nil
}

func planned(changes *value.Dict, format string, args ...any) (step.Result, error) {
	return step.Planned(fmt.Sprintf(format, args...), changes), nil
}

func failed(format string, args ...any) (step.Result, error) {
	return step.Result{}, fmt.Errorf(format, args...)
}

func one(key, text string) *value.Dict { return value.NewDict().SetStr(key, text) }

// look describes a path, or gives nil if nothing can be seen there.
func look(path string, follow bool) fs.FileInfo {
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, err := stat(path)
	if err != nil {
		return nil
	}
	return info
}

func isKind(info fs.FileInfo, kind fs.FileMode) bool {
	return info != nil && info.Mode().Type() == kind
}

func exists(path string) bool { return look(path, true) != nil }
func isDir(path string) bool  { return isKind(look(path, true), fs.ModeDir) }
func isFile(path string) bool { return isKind(look(path, true), 0) }
func isLink(path string) bool { return isKind(look(path, false), fs.ModeSymlink) }

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// texts reads an argument that is one text or a list.
func texts(given value.Value) []string {
	if _, isList := value.AsItems(given); isList {
		return value.Strings(given)
	}
	if raw, ok := value.AsString(given); ok {
		return []string{raw}
	}
	return []string{value.Text(given)}
}
