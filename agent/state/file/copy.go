package file

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function/arg"
	"brine/internal/function/common"
)

func copyStates() []step.Function {
	return []step.Function{
		onPath("copy", "Copies a file or folder of the minion, if the copy does not exist.", copyPath, arg.Text("source"), arg.Off("force"), arg.Off("makedirs"),
			arg.Off("preserve"), arg.Maybe("user"), arg.Maybe("group"), arg.Maybe("mode"), arg.Maybe("dir_mode"), arg.Off("subdir"), others()),
		onPath("rename", "Moves a file or folder, if it is still in its old place.", rename, arg.Text("source"), arg.Off("force"), arg.Off("makedirs"), others()),
	}
}

const notOverwritten = `The target file "%s" exists and will not be overwritten`

func copyAccess(ctx context.Context, s *step.Step, original fs.FileInfo) (access, error) {
	if s.Bool("preserve") {
		return access{Perms: safefile.Preserved(original)}, nil
	}
	wanted, err := askedAccess(ctx, s, s.Value("mode"))
	wanted.Mode = cmp.Or(wanted.Mode, safefile.PermsOf(original).Mode)
	return wanted.orOurs(ctx, s), err
}

func copyPath(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	source := common.ExpandUser(s.Text("source"))
	original := look(source, true)
	if original == nil {
		return failed(`Source file "%s" is not present`, source)
	}
	wanted, err := copyAccess(ctx, s, original)
	if err != nil {
		return step.Result{}, err
	}
	named := path
	if s.Bool("subdir") && isDir(path) {
		path = filepath.Join(path, filepath.Base(source))
	}
	existing := look(path, false)
	switch {
	case existing != nil && !s.Bool("force"):
		return unchanged(notOverwritten, path)
	case isKind(existing, 0) && isSameContent(source, path) && wanted.unmet(existing).Len() == 0:
		return unchanged(`The target file "%s" is identical to "%s"`, path, source)
	case safefile.Contains(path, source) || safefile.Contains(source, path):
		return failed(`Cannot copy "%s" to "%s": one holds the other`, source, path)
	case s.Test:
		return planned(nil, `File "%s" is set to be copied to "%s"`, source, path)
	case !isDir(filepath.Dir(path)) && !s.Bool("makedirs"):
		return failed("The target directory %s is not present", filepath.Dir(path))
	}
	if err := placeCopy(ctx, s, source, path, wanted); err != nil {
		return failed(`Failed to copy "%s" to "%s": %w`, source, path, err)
	}
	changes := one(path, source)
	if !s.Bool("preserve") {
		asCopied := wanted.ofNewFile(path)
		if asCopied.Delete("mode"); *wanted.Mode != original.Mode()&safefile.ModeBits {
			asCopied.SetStr("mode", safefile.FormatMode(*wanted.Mode))
		}
		changes.Update(asCopied)
	}
	return changed(changes, `Copied "%s" to "%s"`, source, named)
}

func isSameContent(a, b string) bool {
	sum, err := fileclient.SumFile(a, "sha256")
	return err == nil && sum.Matches(b)
}

func placeCopy(ctx context.Context, s *step.Step, source, path string, wanted access) error {
	folders, err := wanted.forFolders(s.Value("dir_mode"))
	if err != nil {
		return err
	}
	if err := safefile.MakeDirs(filepath.Dir(path), folders.Perms); err != nil {
		return err
	}
	if isDir(source) || isKind(look(path, false), fs.ModeDir) {
		if err := safefile.Remove(path); err != nil {
			return err
		}
	}
	if !isDir(source) {
		return safefile.CopyFile(source, path, wanted.Perms, false)
	}
	if err := safefile.MakeDirs(path, wanted.Perms); err != nil {
		return err
	}
	return safefile.CopyTree(ctx, source, path, func(info fs.FileInfo) safefile.Perms {
		return safefile.Perms{UID: wanted.UID, GID: wanted.GID, Mode: safefile.PermsOf(info).Mode}
	})
}

// expandVariables replaces $NAME and ${NAME}, and leaves those that are not set.
func expandVariables(path string) string {
	if !strings.Contains(path, "$") {
		return path
	}
	return regexp.MustCompile(`\$(\w+|\{[^}]*\})`).ReplaceAllStringFunc(path, func(reference string) string {
		if set, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
			return set
		}
		return reference
	})
}

func rename(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	path = expandVariables(path)
	source := expandVariables(common.ExpandUser(s.Text("source")))
	switch {
	case look(source, false) == nil:
		return unchanged(`Source file "%s" has already been moved out of place`, source)
	case look(path, false) != nil && !s.Bool("force"):
		return unchanged(notOverwritten, path)
	case s.Test:
		return planned(nil, `File "%s" is set to be moved to "%s"`, source, path)
	case !isDir(filepath.Dir(path)) && !s.Bool("makedirs"):
		return failed("The target directory %s is not present", filepath.Dir(path))
	}
	err := safefile.MakeDirs(filepath.Dir(path), safefile.Defaults(ctx))
	if err == nil {
		err = moveOver(ctx, source, path)
	}
	if err != nil {
		return failed(`Failed to move "%s" to "%s": %w`, source, path, err)
	}
	return changed(one(path, source), `Moved "%s" to "%s"`, source, path)
}
