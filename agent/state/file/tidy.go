package file

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/pyre"
	"brine/internal/value"
)

func tidiedState() step.Function {
	return onPath("tidied", "Removes the files below a folder that are old or large enough and match a pattern.", tidied, arg.IntOr("age", 0), function.Optional("matches", function.List, nil),
		arg.Off("rmdirs"), arg.TextOr("size", "0"), function.Optional("exclude", function.List, nil), arg.Off("full_path_match"),
		function.Lacking("followlinks", value.Bool(false)), arg.TextOr("time_comparison", "atime"), arg.TextOr("age_size_logical_operator", "OR"), arg.MaybeText("age_size_only"),
		arg.On("rmlinks"), others())
}

type tidying struct {
	*function.Call
	size             int64
	matches, exclude []*pyre.Regexp
	today            time.Time
}

func compileAll(patterns value.Value) (all []*pyre.Regexp, err error) {
	for _, pattern := range value.Strings(patterns) {
		compiled, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, err
		}
		all = append(all, compiled)
	}
	return all, nil
}

// parseSize reads a number of bytes such as 500, 10K, 10KiB (both 10,240) or 10KB (10,000).
func parseSize(text string) (int64, error) {
	digits := strings.TrimRight(text, "KMGTPkmgtpiBb ")
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return 0, fmt.Errorf("size %q is not a number of bytes", text)
	}
	unit, base := strings.ToUpper(strings.TrimSpace(text[len(digits):]))+" ", 1024.0
	if strings.HasSuffix(unit, "B ") && !strings.Contains(unit, "I") {
		base = 1000
	}
	return int64(number * math.Pow(base, float64(1+strings.IndexByte("KMGTP", unit[0])))), nil
}

func dayOf(moment time.Time) time.Time {
	year, month, day := moment.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func tidied(ctx context.Context, s *step.Step, path string) (_ step.Result, err error) {
	if !isDir(path) {
		return failed("%s does not exist or is not a directory.", path)
	}
	t := tidying{Call: s.Call, today: dayOf(time.Now())}
	if t.size, err = parseSize(s.Text("size")); err != nil {
		return step.Result{}, err
	}
	if t.matches, err = compileAll(s.Value("matches")); err != nil {
		return step.Result{}, err
	}
	if t.exclude, err = compileAll(s.Value("exclude")); err != nil {
		return step.Result{}, err
	}
	var due []string
	err = safefile.Walk(ctx, path, func(entry safefile.Entry) error {
		isDue, err := t.isDue(entry)
		if isDue {
			due = append(due, entry.Path)
		}
		return err
	})
	slices.Reverse(due) // what a folder holds goes before it
	changes := value.NewDict().Set("removed", value.FromStrings(due))
	switch {
	case err != nil || len(due) == 0:
		return step.Unchanged("Nothing to remove from directory " + path), err
	case s.Test:
		return planned(changes, "%s is set for tidy", path)
	}
	return step.Changed(fmt.Sprintf("Removed %d files or directories from directory %s", len(due), path), changes), litter{topmost: due}.remove()
}

func (t tidying) isDue(entry safefile.Entry) (bool, error) {
	kind, name := entry.Info.Mode().Type(), entry.Name
	if kind == fs.ModeDir && !t.Bool("rmdirs") || kind == fs.ModeSymlink && !t.Bool("rmlinks") || !t.isOldOrLarge(entry) {
		return false, nil
	}
	if t.Bool("full_path_match") {
		name = entry.Path
	}
	if excluded, err := matchesAny(t.exclude, name); excluded || err != nil {
		return false, err
	}
	if t.Value("matches") == nil {
		return true, nil
	}
	return matchesAny(t.matches, name)
}

func matchesAny(patterns []*pyre.Regexp, name string) (bool, error) {
	for _, pattern := range patterns {
		if match, err := pattern.Match(name); match != nil || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

func (t tidying) isOldOrLarge(entry safefile.Entry) bool {
	moment, touched, err := safefile.Times(entry.Path)
	if err != nil {
		return false
	}
	switch strings.ToLower(t.Text("time_comparison")) {
	case "ctime":
		moment = touched
	case "mtime":
		moment = entry.Info.ModTime()
	}
	old := int(t.today.Sub(dayOf(moment)).Abs().Hours()/24) >= t.Int("age")
	large := t.size <= 0 || entry.Info.Mode().IsRegular() && entry.Info.Size() >= t.size
	switch only := strings.ToLower(t.Text("age_size_only")); {
	case only == "age":
		return old
	case only == "size":
		return large
	case strings.EqualFold(t.Text("age_size_logical_operator"), "and"):
		return old && large
	}
	return old || large
}
