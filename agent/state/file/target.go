package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/platform"
	"brine/internal/value"
)

// target is a file whose whole content a state decides. The state has writingParams and makedirs.
type target struct {
	step   *step.Step
	path   string
	follow bool
	// info describes the file, through any link, and is nil if there is none.
	info fs.FileInfo
	// inPlaceOfLink says that a link at path has to go.
	inPlaceOfLink bool

	// content is nil for an empty file that is only created.
	content *content
	access  access
	dirMode value.Value
	// sourced and diffNew choose how a new file is reported.
	sourced, diffNew bool
}

func writingParams() []function.Param {
	return function.Params(arg.Maybe("backup"), arg.On("show_changes"), arg.MaybeText("encoding"), arg.TextOr("encoding_errors", "strict"),
		arg.Maybe("check_cmd"), arg.MaybeText("tmp_dir"), arg.MaybeText("tmp_ext"))
}

func newTarget(s *step.Step, path string, follow bool) *target {
	return &target{step: s, path: path, follow: follow, info: look(path, true), inPlaceOfLink: !follow && isLink(path)}
}

// keepContent sees only to the owner and mode of a file that exists.
func (t *target) keepContent() (step.Result, error) {
	info := t.info
	if t.inPlaceOfLink {
		info = look(t.path, false)
	}
	changes := t.access.unmet(info)
	switch {
	case t.step.Test && changes.Has("mode"):
		return planned(changes, "File %s will be updated with permissions %s from its current state of %s", t.path, changes.Str("mode"), safefile.FormatMode(info.Mode()))
	case t.step.Test && changes.Len() > 0:
		return planned(changes, "File %s not updated", t.path)
	case t.step.Test:
		return unchanged("File %s not updated", t.path)
	case changes.Len() == 0:
		return unchanged("File %s exists with proper permissions. No changes made.", t.path)
	}
	return step.Changed("", changes), safefile.SetPerms(t.path, t.access.Perms, t.follow)
}

func (t *target) ensure(ctx context.Context) (step.Result, error) {
	if t.info != nil && !t.info.Mode().IsRegular() {
		return failed("Specified target %s is not a regular file", t.path)
	}
	changes, err := t.differences(ctx)
	switch {
	case err != nil:
		return step.Result{}, err
	case t.step.Test && changes.Len() == 0:
		return unchanged("The file %s is in the correct state", t.path)
	case t.step.Test:
		return planned(changes, "The file %s is set to be changed\nNote: No changes made, actual changes may\nbe different due to other states.", t.path)
	case changes.Len() == 0:
		return unchanged("File %s is in the correct state", t.path)
	}
	if objection, err := t.check(ctx); err != nil {
		return failed("Unable to check_cmd file: %w", err)
	} else if objection != "" {
		return step.Result{Comment: objection, Extra: value.NewDict().Set("skip_watch", value.Bool(true))}, nil
	}
	if t.info == nil {
		return t.create(changes)
	}
	if changes.Has("diff") {
		err = t.replace()
	} else {
		err = safefile.SetPerms(t.path, t.access.Perms, t.follow)
	}
	if err != nil {
		return failed("Failed to commit change: %w", err)
	}
	return changed(changes, "File %s updated", t.path)
}

// differences gives the changes to report. Unless it is a dry run, content that will be needed has been fetched after it.
func (t *target) differences(ctx context.Context) (*value.Dict, error) {
	changes := value.NewDict()
	switch {
	case t.info == nil && t.step.Test && (!t.diffNew || t.content == nil):
		return changes.SetStr("newfile", t.path), nil
	case t.content == nil:
		return changes.SetStr("new", "file "+t.path+" created"), nil
	case t.info == nil && !t.diffNew:
		return changes.SetStr("diff", "New file"), t.content.fetch(ctx, t.step)
	case t.info == nil || !t.content.isIn(t.path, t.info):
		diff, err := t.diff(ctx)
		if err != nil {
			return nil, err
		}
		changes.SetStr("diff", diff)
	case t.inPlaceOfLink:
		if err := t.content.fetch(ctx, t.step); err != nil {
			return nil, err
		}
		changes.SetStr("diff", "Replace symbolic link with regular file")
	}
	if t.info == nil {
		return changes, nil
	}
	return changes.Update(t.access.unmet(t.info)), nil
}

func (t *target) diff(ctx context.Context) (string, error) {
	if err := t.content.fetch(ctx, t.step); err != nil {
		return "", err
	}
	if t.step.Opts.Bool("obfuscate_templates") || t.step.Pillar.Bool("obfuscate_templates") {
		return "<Obfuscated Template>", nil
	}
	if !t.step.Bool("show_changes") {
		return hiddenDiff, nil
	}
	after, err := t.content.sample()
	if err != nil {
		return "", err
	}
	var before []byte
	if t.info != nil {
		if before, err = textedit.Sample(t.path); err != nil {
			return "", err
		}
	}
	return textedit.Compare(before, after, "", ""), nil
}

// check runs check_cmd on a private copy of the new content, and returns its objection.
func (t *target) check(ctx context.Context) (string, error) {
	if !t.step.Bool("check_cmd") || t.content == nil {
		return "", nil
	}
	trial, err := t.trialCopy(ctx)
	if err != nil {
		return "", err
	}
	defer os.Remove(trial)
	for _, command := range texts(t.step.Value("check_cmd")) {
		line := command + " '" + strings.ReplaceAll(trial, "'", `'"'"'`) + "'"
		if platform.IsWindows {
			line = command + ` "` + trial + `"`
		}
		answer, err := value.RequireDict(t.step.Functions.Call(ctx, "cmd.run_all", []value.Value{value.Str(line)}, value.NewDict().Set("python_shell", value.Bool(false))))
		if err != nil {
			return "", err
		}
		if answer.Int("retcode") != 0 {
			objection := "check_cmd execution failed"
			for _, stream := range []string{"stdout", "stderr"} {
				if answer.Bool(stream) {
					objection += "\n" + answer.Str(stream)
				}
			}
			return objection, nil
		}
	}
	return "", nil
}

func (t *target) trialCopy(ctx context.Context) (string, error) {
	if err := t.content.fetch(ctx, t.step); err != nil {
		return "", err
	}
	reader, err := t.content.open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	trial, err := os.CreateTemp(t.step.Text("tmp_dir"), "brine-check-*"+t.step.Text("tmp_ext"))
	if err != nil {
		return "", err
	}
	perms := t.access.Perms
	perms.Mode = new(*cmp.Or(perms.Mode, new(fs.FileMode(0o600))) & 0o700)
	_, err = io.Copy(trial, reader)
	if err = errors.Join(err, trial.Close(), safefile.SetPerms(trial.Name(), perms, false)); err != nil {
		_ = os.Remove(trial.Name())
	}
	return trial.Name(), err
}

func (t *target) create(changes *value.Dict) (step.Result, error) {
	if parent := filepath.Dir(t.path); !isDir(parent) {
		if !t.step.Bool("makedirs") {
			return failed("Parent directory not present")
		}
		folders, err := t.access.forFolders(t.dirMode)
		if err == nil {
			err = safefile.MakeDirs(parent, folders.Perms)
		}
		if err != nil {
			return failed("Unable to manage file: %w", err)
		}
	}
	if err := cmp.Or(t.content, &content{}).writeTo(t.path, t.access.Perms, t.follow); err != nil {
		return failed("Unable to manage file: %w", err)
	}
	reported := t.access
	if info := look(t.path, true); reported.Mode == nil && t.sourced && info != nil {
		reported.Mode = new(info.Mode().Perm())
	}
	changes.Update(reported.ofNewFile(t.path))
	if t.content == nil {
		return changed(changes, "Empty file")
	}
	return changed(changes, "File %s updated", t.path)
}

func (t *target) replace() error {
	mode := t.step.Value("backup")
	if !value.Truthy(mode) {
		mode = t.step.Opts.Get("backup_mode")
	}
	if mode == value.Str("minion") || mode == value.Str("both") {
		if err := t.backUp(time.Now()); err != nil {
			return err
		}
	}
	perms := t.access.Perms
	if t.inPlaceOfLink {
		// Whoever planted the link would choose the owner and mode, set-user-ID included.
		if err := safefile.CheckLinks(t.path); err != nil {
			return err
		}
		perms = perms.Or(safefile.Preserved(t.info))
	}
	return t.content.writeTo(t.path, perms, t.follow)
}

// backUp keeps the old file where Salt does, and under Salt's name.
func (t *target) backUp(now time.Time) error {
	volume := filepath.VolumeName(t.path)
	stamp := fmt.Sprintf("%s%06d_%d", now.Format("_Mon_Jan_02_15:04:05_"), now.Nanosecond()/1000, now.Year())
	if platform.IsWindows {
		stamp = strings.ReplaceAll(stamp, ":", "-")
	}
	kept := filepath.Join(t.step.Files.CacheDir(), "file_backup", strings.Replace(volume, ":", "_", 1), t.path[len(volume):]) + stamp
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return safefile.CopyFile(t.path, kept, safefile.Preserved(t.info), false)
}
