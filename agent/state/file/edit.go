package file

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/agent/state/step"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/pyre"
	"brine/internal/value"
)

const noEdit = "No changes needed to be made"

func editStates() []step.Function {
	replacing := onPath("replace", "Replaces what a regular expression matches in a file.", replace, append(textedit.ReplaceParams(),
		arg.On("show_changes"), arg.Off("ignore_if_missing"), arg.Off("backslash_literal"), arg.MaybeText("encoding"))...)
	replacing.Lacks = func(_ context.Context, s *step.Step) []string { return lacksEncoding(s) }
	block := onPath("blockreplace", "Ensures the text between two markers.", blockreplace, slices.Concat(textedit.MarkerParams(), textSourceParams(), function.Params(
		arg.TextOr("content", ""), arg.Off("append_if_not_found"), arg.Off("prepend_if_not_found"), textedit.BackupParam(), arg.On("show_changes"),
		function.Optional("append_newline", function.Bool, nil), arg.MaybeText("insert_before_match"), arg.MaybeText("insert_after_match")))...)
	block.Lacks = lacksForSources
	return []step.Function{
		replacing, block,
		onPath("line", "Inserts, replaces or deletes a line.", line, slices.Concat(textedit.LineParams(), function.Params(arg.Off("create")), ownerParams(), function.Params(arg.Maybe("file_mode")))...),
		onPath("comment", "Comments out the lines that a regular expression matches.", comment, arg.Text("regex"), arg.TextOr("char", "#"), textedit.BackupParam(), arg.Off("ignore_missing")),
		onPath("uncomment", "Uncomments the lines that a regular expression matches.", uncomment, arg.Text("regex"), arg.TextOr("char", "#"), textedit.BackupParam()),
	}
}

func notFound(path string) (step.Result, error) { return failed("%s: file not found", path) }

// edited reports a diff. With show_changes off, Salt has True in its place.
func edited(s *step.Step, diff, plan string, err error) (step.Result, error) {
	if err != nil || diff == "" {
		return step.Unchanged(noEdit), err
	}
	changes := one("diff", diff)
	if !s.Bool("show_changes") {
		changes.Set("diff", value.Bool(true))
	}
	if s.Test {
		return step.Planned(plan, changes), nil
	}
	return step.Changed("Changes were made", changes), nil
}

func replace(_ context.Context, s *step.Step, path string) (step.Result, error) {
	if !exists(path) && s.Bool("ignore_if_missing") {
		return unchanged(noEdit)
	} else if !exists(path) {
		return notFound(path)
	}
	replacement, err := textedit.ReplacementOf(s.Call)
	if err != nil {
		return step.Result{}, err
	}
	before, after, err := textedit.File{Path: path, Backup: textedit.BackupSuffix(s.Call), Encoding: s.Text("encoding"), DryRun: s.Test}.Edit(replacement.Apply)
	return edited(s, textedit.Diff(before, after), "Changes would have been made", err)
}

func line(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	prepared := delegate(ctx, s, managedState(), one("name", path).Set("create", s.Value("create")).
		Set("user", s.Value("user")).Set("group", s.Value("group")).Set("mode", s.Value("file_mode")))
	switch {
	case prepared.Outcome == step.Failed, prepared.Changes.Has("newfile"):
		return prepared, nil
	case !exists(path):
		return notFound(path)
	}
	diff, err := textedit.EditLine(s.Call, path, s.Test, time.Now())
	if diff == "" && err == nil && prepared.Changes.Len() > 0 {
		return prepared, nil
	}
	return edited(s, diff, "Changes would be made", err)
}

func blockreplace(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	if !exists(path) {
		return notFound(path)
	}
	content := s.Text("content")
	for _, gathered := range step.Shared[accumulators](s.Run).forState(path, value.Text(s.Low.Get("__id__"))) {
		if content != "" {
			content += "\n"
		}
		content += gathered
	}
	sourced, err := sourceTexts(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	block := textedit.BlockOf(s.Call, content+strings.Join(sourced, ""))
	before, after, err := textedit.File{Path: path, Backup: textedit.BackupSuffix(s.Call), DryRun: s.Test}.Edit(block.Apply)
	if err != nil {
		return failed("Encountered error managing block: %w. See the log for details.", err)
	}
	return edited(s, textedit.Diff(before, after), "Changes would be made", nil)
}

// finder searches a file's text, and keeps the first error.
type finder struct {
	text string
	err  error
}

func newFinder(path string) *finder {
	f := &finder{}
	f.text, _, f.err = textedit.File{Path: path}.Edit(func(text string) (string, error) { return text, nil })
	f.text = strings.ReplaceAll(f.text, "\r\n", "\n")
	return f
}

func (f *finder) has(pattern string) (found bool) {
	if f.err == nil {
		found, f.err = textedit.Search(pattern, f.text)
	}
	return found
}

func comment(_ context.Context, s *step.Step, path string) (step.Result, error) {
	if !exists(path) {
		return notFound(path)
	}
	bare, char, f := unanchored(s.Text("regex")), pyre.Escape(s.Text("char")), newFinder(path)
	switch {
	case f.has(`^(?!\s*` + char + `)\s*` + bare):
		return recomment(s, path, false, char+bare)
	case f.has(char + bare):
		return unchanged("Pattern already commented")
	case f.err != nil:
		return step.Result{}, f.err
	case s.Bool("ignore_missing"):
		return unchanged("Pattern not found and ignore_missing set to True")
	}
	return failed("%s: Pattern not found", bare)
}

// unanchored drops a leading flag such as (?i), and ^ and $.
func unanchored(pattern string) string {
	if len(pattern) > 3 && strings.HasPrefix(pattern, "(?") && pattern[3] == ')' && strings.ContainsRune("iLmsux", rune(pattern[2])) {
		pattern = pattern[4:]
	}
	return strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$")
}

func uncomment(_ context.Context, s *step.Step, path string) (step.Result, error) {
	if !exists(path) {
		return notFound(path)
	}
	bare, f := "[ \t]*"+strings.TrimLeft(s.Text("regex"), "^"), newFinder(path)
	switch {
	case f.has(pyre.Escape(s.Text("char")) + bare):
		return recomment(s, path, true, "^"+bare)
	case f.has("^" + bare):
		return unchanged("Pattern already uncommented")
	case f.err != nil:
		return step.Result{}, f.err
	}
	return failed("%s: Pattern not found", s.Text("regex"))
}

// recomment changes the lines, after which the file has to match expected.
func recomment(s *step.Step, path string, uncomment bool, expected string) (step.Result, error) {
	if s.Test {
		return planned(one(path, "updated"), "File %s is set to be updated", path)
	}
	work := textedit.Commenting{Regex: s.Text("regex"), Char: s.Text("char"), Uncomment: uncomment}
	before, after, err := textedit.File{Path: path, Backup: textedit.BackupSuffix(s.Call)}.Edit(func(text string) (string, error) {
		changed, _, _, err := work.Apply(text)
		return changed, err
	})
	if err != nil {
		return step.Result{}, err
	}
	changes, done := value.NewDict(), "Commented"
	if before != after {
		changes.SetStr("diff", textedit.Diff(before, after))
	}
	if uncomment {
		done = "Uncommented"
	}
	if !newFinder(path).has(expected) {
		return step.Result{Comment: fmt.Sprintf("Expected %s lines not found", strings.ToLower(done)), Changes: changes}, nil
	}
	return changed(changes, "%s lines successfully", done)
}
