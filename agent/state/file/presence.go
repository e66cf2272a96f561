package file

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/function/common"
	"brine/internal/value"
)

func presenceStates() []step.Function {
	expect := func(name, doc string, present bool, holds, fails string) step.Function {
		return step.Function{
			Name: name, Doc: doc, Params: function.Params(arg.Text("name"), others()),
			Apply: func(_ context.Context, s *step.Step) (step.Result, error) {
				path := common.ExpandUser(s.Name())
				if exists(path) != present {
					return failed("Specified path %s %s", path, fails)
				}
				return unchanged("Path %s %s", path, holds)
			},
		}
	}
	return []step.Function{
		expect("file.exists", "Fails unless a path exists.", true, "exists", "does not exist"),
		expect("file.missing", "Fails if a path exists.", false, "is missing", "exists"),
		onPath("absent", "Ensures that a file, link or folder does not exist.", absent, others()),
		onPath("pruned", "Removes a folder if it is empty, or with `recurse` every empty folder in it.", pruned, arg.Off("recurse"), arg.Off("ignore_errors"), arg.MaybeInt("older_than")),
		onPath("touch", "Creates an empty file, or sets the times of one that exists.", touch,
			function.Optional("atime", function.Number, nil), function.Optional("mtime", function.Number, nil), arg.Off("makedirs")),
	}
}

func absent(_ context.Context, s *step.Step, path string) (step.Result, error) {
	clean := filepath.Clean(path)
	if clean == filepath.Dir(clean) {
		return failed(`Refusing to make "%s" absent`, path)
	}
	info, kind, lower := look(clean, false), "File", "file"
	if info == nil {
		return unchanged("File %s is not present", path)
	}
	if info.IsDir() {
		kind, lower = "Directory", "directory"
	}
	if s.Test {
		return planned(one("removed", path), "%s %s is set for removal", kind, path)
	}
	if err := safefile.Remove(path); err != nil {
		return failed("Could not remove '%s': %w", path, err)
	}
	return changed(one("removed", path), "Removed %s %s", lower, path)
}

func pruned(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	if !isDir(path) {
		return unchanged("Directory %s is not present", path)
	}
	recursive := s.Bool("recurse") || s.Bool("ignore_errors")
	empty, full, err := safefile.EmptyDirs(ctx, path, recursive, time.Now().AddDate(0, 0, -s.Int("older_than")))
	switch {
	case err != nil:
		return step.Result{}, err
	case s.Test && len(empty) > 0:
		return planned(one("deleted", path), "Directory %s is set for removal", path)
	}
	for _, dir := range empty {
		if err := safefile.RemoveEmpty(dir); err != nil {
			return failed("Failed to remove directory %s: %w", path, err)
		}
	}
	changes := value.NewDict()
	if len(empty) > 0 {
		changes.Set("deleted", value.FromStrings(slices.Sorted(slices.Values(empty))))
	}
	switch {
	case len(full) > 0 && !s.Bool("ignore_errors"):
		return step.Result{Comment: "Failed to remove directory " + path, Changes: changes}, nil
	case len(empty) == 0:
		return unchanged("")
	case !recursive:
		return changed(one("deleted", path), "Removed directory %s", path)
	}
	return changed(changes, "Recursively removed empty directories under %s", path)
}

func touch(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	info, accessed, modified := look(path, true), safefile.Moment(s.Value("atime"), time.Now()), safefile.Moment(s.Value("mtime"), time.Now())
	if info != nil && (s.Value("atime") != nil || s.Value("mtime") != nil) {
		read, _, _ := safefile.Times(path)
		if (s.Value("atime") == nil || read.Equal(accessed)) && (s.Value("mtime") == nil || info.ModTime().Equal(modified)) {
			return unchanged("File %s exists and has the correct times", path)
		}
	}
	switch {
	case s.Test && info == nil:
		return planned(one("new", path), "File %s is set to be created", path)
	case s.Test:
		return planned(one("touched", path), "Times set to be updated on file %s", path)
	case !isDir(filepath.Dir(path)) && !s.Bool("makedirs"):
		return failed("Directory not present to touch file %s", path)
	}
	if err := safefile.MakeDirs(filepath.Dir(path), safefile.Defaults(ctx)); err != nil {
		return step.Result{}, err
	}
	switch err := safefile.Touch(ctx, path, accessed, modified); {
	case err != nil:
		return step.Result{}, err
	case info == nil:
		return changed(one("new", path), "Created empty file %s", path)
	case info.IsDir():
		return changed(one("touched", path), "Updated times on directory %s", path)
	}
	return changed(one("touched", path), "Updated times on file %s", path)
}
