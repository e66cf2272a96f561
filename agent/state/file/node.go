package file

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func nodeState() step.Function {
	return onPath("mknod", "Ensures a pipe or a device.", mknod, arg.Text("ntype"), arg.IntOr("major", 0), arg.IntOr("minor", 0),
		arg.Maybe("user"), arg.Maybe("group"), function.Optional("mode", function.Any, value.Str("0600")))
}

func mknod(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	node := safefile.Node{Major: uint32(s.Int("major")), Minor: uint32(s.Int("minor"))}
	var title string
	switch s.Text("ntype") {
	case "c":
		node.Kind, title = fs.ModeDevice|fs.ModeCharDevice, "Character device"
	case "b":
		node.Kind, title = fs.ModeDevice, "Block device"
	case "p":
		node, title = safefile.Node{Kind: fs.ModeNamedPipe}, "Fifo pipe"
	default:
		return failed("Node type unavailable: '%s'. Available node types are character ('c'), block ('b'), and pipe ('p')", s.Text("ntype"))
	}
	wanted, err := askedAccess(ctx, s, s.Value("mode"))
	info := look(path, true)
	switch {
	case err != nil:
		return step.Result{}, err
	case info == nil && s.Test:
		return planned(nil, "%s %s is set to be created", title, path)
	case info == nil:
		folders, _ := wanted.withMode(nil)
		return step.Changed("", one("new", title+" "+path+" created.")), cmp.Or(safefile.MakeDirs(filepath.Dir(path), folders.Perms), node.Create(path, wanted.Perms))
	case !isKind(info, node.Kind):
		return failed("File %s exists and is not a %s. Refusing to continue", path, strings.ToLower(title))
	}
	switch found, changes := safefile.NodeOf(info), wanted.unmet(info); {
	case found != node:
		return failed("%s %s exists and has a different major/minor %d/%d. Refusing to continue", title, path, found.Major, found.Minor)
	case changes.Len() == 0:
		return unchanged("%s %s is in the correct state", title, path)
	case s.Test:
		return step.Planned("", changes), nil
	default:
		return step.Changed("", changes), safefile.SetPerms(path, wanted.Perms, true)
	}
}
