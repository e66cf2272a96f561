package file

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func symlinkState() step.Function {
	return onPath("symlink", "Ensures a symbolic link.", symlink, arg.Text("target"), arg.Off("force"), arg.MaybeText("backupname"), arg.Off("makedirs"),
		arg.Maybe("user"), arg.Maybe("group"), arg.Maybe("mode"), arg.Off("atomic"), function.Lacking("disallow_copy_and_unlink", value.Bool(false)),
		arg.Off("inherit_user_and_group"), others())
}

// linkAccess has an owner and group in any case, and the mode of the folders that may have to be made.
func linkAccess(ctx context.Context, s *step.Step, a access, dirMode value.Value) (access, error) {
	if err := a.mustExist(s); err != nil {
		return a, err
	}
	return a.orOurs(ctx, s).withMode(dirMode)
}

func (a access) String() string { return value.Text(a.user) + ":" + value.Text(a.group) }

// ownerOf names a file's owner and group.
func ownerOf(ctx context.Context, s *step.Step, info fs.FileInfo) access {
	uid, gid := safefile.Owner(info)
	return access{Perms: safefile.Perms{UID: &uid, GID: &gid}, user: nameOf(ctx, owners(s).UserName, uid), group: nameOf(ctx, owners(s).GroupName, gid)}
}

func symlink(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	info, target, wanted := look(filepath.Clean(path), false), s.Text("target"), askedOwner(ctx, s)
	linked := isKind(info, fs.ModeSymlink)
	if linked && s.Bool("inherit_user_and_group") {
		current := ownerOf(ctx, s, info)
		if wanted.user == nil {
			wanted.user, wanted.UID = current.user, current.UID
		}
		if wanted.group == nil {
			wanted.group, wanted.GID = current.group, current.GID
		}
	}
	wanted, err := linkAccess(ctx, s, wanted, s.Value("mode"))
	if err != nil {
		return step.Result{}, err
	}
	if current, _ := os.Readlink(filepath.Clean(path)); linked && filepath.Clean(current) == filepath.Clean(target) {
		return ownLink(ctx, s, path, info, wanted)
	}
	if s.Test {
		return planLink(s, path, info)
	}
	if parent := filepath.Dir(path); !isDir(parent) && !s.Bool("makedirs") {
		return failed("Directory %s for symlink is not present", parent)
	} else if err := safefile.MakeDirs(parent, wanted.Perms); err != nil {
		return step.Result{}, err
	}
	if info != nil && !linked {
		if err := clearWayForLink(ctx, s, path, info); err != nil {
			return step.Result{}, err
		}
	}
	if err := safefile.Symlink(target, path, wanted.Perms); err != nil {
		return failed("Unable to create new symlink %s -> %s: %w", path, target, err)
	}
	return changed(one("new", path), "Created new symlink %s -> %s", path, target)
}

func ownLink(ctx context.Context, s *step.Step, path string, info fs.FileInfo, wanted access) (step.Result, error) {
	switch owned := wanted.unmet(info).Len() == 0; {
	case owned && s.Test:
		return unchanged("The symlink %s is present", path)
	case owned:
		return unchanged("Symlink %s is present and owned by %s", path, wanted)
	case s.Test:
		current := ownerOf(ctx, s, info)
		return planned(one("ownership", current.String()), "The symlink %s is present, but the ownership of the symlink would be changed from %s to %s", path, current, wanted)
	}
	if err := safefile.SetPerms(path, wanted.Perms, false); err != nil {
		return failed("Failed to set ownership of symlink %s to %s: %w", path, wanted, err)
	}
	return changed(one("ownership", wanted.String()), "Set ownership of symlink %s to %s", path, wanted)
}

func planLink(s *step.Step, path string, info fs.FileInfo) (step.Result, error) {
	target, note := s.Text("target"), ""
	if parent := filepath.Dir(path); !isDir(parent) && s.Bool("makedirs") {
		note = "\n" + parent + " will be created"
	} else if !isDir(parent) {
		note = "\nDirectory " + parent + " for symlink is not present"
	}
	switch {
	case info == nil:
		return planned(one("new", path), "Symlink %s to %s is set for creation%s", path, target, note)
	case isKind(info, fs.ModeSymlink):
		return planned(one("change", path), "Link %s target is set to be changed to %s", path, target)
	case s.Bool("force") || s.Bool("backupname") || s.Bool("atomic"):
		return planned(nil, "The file or directory %s is set for removal to make way for a new symlink targeting %s", path, target)
	}
	return failed("File or directory exists where the symlink %s should be. Did you mean to use force?", path)
}

func clearWayForLink(ctx context.Context, s *step.Step, path string, info fs.FileInfo) error {
	backup := s.Text("backupname")
	if backup != "" && backup == filepath.Base(backup) {
		backup = filepath.Join(filepath.Dir(filepath.Clean(path)), backup)
	}
	switch {
	case backup != "" && !filepath.IsAbs(backup):
		return fmt.Errorf("Backupname must be an absolute path or a file name: %s", backup)
	case backup != "" && look(backup, false) != nil && !s.Bool("force"):
		return fmt.Errorf("Symlink & backup dest exists and Force not set. %s -> %s - backup: %s", path, s.Text("target"), backup)
	case backup != "":
		return moveOver(ctx, path, backup)
	case (s.Bool("force") || s.Bool("atomic")) && info.IsDir():
		return fmt.Errorf("Unable to create new symlink %s -> %s: [Errno 21] Is a directory: '%[1]s'", path, s.Text("target"))
	case s.Bool("force") || s.Bool("atomic"):
		return nil // the link takes a file's place in one step
	case info.IsDir():
		return fmt.Errorf("Directory exists where the symlink %s should be", path)
	case info.Mode().IsRegular():
		return fmt.Errorf("File exists where the symlink %s should be", path)
	}
	return fmt.Errorf("File system entry exists where the symlink %s should be", path)
}

func hardlinkState() step.Function {
	return onPath("hardlink", "Ensures a hard link.", hardlink, arg.Text("target"), arg.Off("force"), arg.Off("makedirs"),
		arg.Maybe("user"), arg.Maybe("group"), arg.Maybe("dir_mode"), others())
}

func hardlink(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	target := s.Text("target")
	folders, err := linkAccess(ctx, s, askedOwner(ctx, s), s.Value("dir_mode"))
	info, original := look(path, true), look(target, true)
	switch {
	case err != nil:
		return step.Result{}, err
	case !filepath.IsAbs(target):
		return failed("Specified target %s is not an absolute path", target)
	case original == nil:
		return failed("Target %s for hard link does not exist", target)
	case original.IsDir():
		return failed("Unable to hard link from directory %s", target)
	case isKind(info, fs.ModeDir):
		return failed("Unable to hard link to directory %s", path)
	case s.Test:
		return planHardlink(s, path, info, original)
	case info != nil && os.SameFile(info, original):
		return unchanged("Target of hard link %s is already pointing to %s", path, target)
	case info != nil && safefile.LinkCount(info) == 1 && !s.Bool("force"):
		return failed("File exists where the hard link %s should be", path)
	case !isDir(filepath.Dir(path)) && !s.Bool("makedirs"):
		return failed("Directory %s for hard link is not present", filepath.Dir(path))
	}
	if err = safefile.MakeDirs(filepath.Dir(path), folders.Perms); err == nil {
		err = safefile.Link(target, path)
	}
	changes := value.NewDict()
	switch {
	case err != nil:
		return failed("Unable to create new hard link %s -> %s: %w", path, target, err)
	case info != nil && safefile.LinkCount(info) > 1:
		return changed(one("new", path), "Set target of hard link %s -> %s", path, target)
	case info != nil:
		changes.SetStr("forced", "File for hard link was forcibly replaced")
	}
	return changed(changes.SetStr("new", path), "Created new hard link %s -> %s", path, target)
}

func planHardlink(s *step.Step, path string, info, original fs.FileInfo) (step.Result, error) {
	switch target := s.Text("target"); {
	case info == nil:
		return planned(one("new", path), "Hard link %s to %s is set for creation", path, target)
	case os.SameFile(info, original):
		return unchanged("The hard link %s is presently targetting %s", path, target)
	case safefile.LinkCount(info) > 1:
		return planned(one("change", path), "Link %s target is set to be changed to %s", path, target)
	case s.Bool("force"):
		return planned(nil, "The file or directory %s is set for removal to make way for a new hard link targeting %s", path, target)
	}
	return failed("File or directory exists where the hard link %s should be. Did you mean to use force?", path)
}
