package common

import (
	"fmt"
	"os"

	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/winacl"
)

// statFunctions are those that mean something on Windows.
func statFunctions() (all []function.Function) {
	for _, name := range []string{"user", "group", "uid", "gid"} {
		all = append(all, onPath("get_"+name, "Returns a file's owner.", func(c *function.Call, path string) (value.Value, error) {
			facts, err := stats(ExpandUser(path), "", c.Bool("follow_symlinks"))
			return facts.Get(name), err
		}, function.Optional("follow_symlinks", function.Bool, yes)))
	}
	return all
}

// stats holds the owner alone. As in Salt, that is the group too.
func stats(path, _ string, follow bool) (*value.Dict, error) {
	if follow {
		path = realPath(path)
	}
	if _, err := os.Lstat(path); err != nil {
		return nil, fmt.Errorf("Path not found: %s", path)
	}
	owner, err := winacl.Owner(path)
	if err != nil {
		return nil, err
	}
	name := winacl.Name(owner)
	return value.NewDict().SetStr("user", name).SetStr("group", name).SetStr("uid", owner.String()).SetStr("gid", owner.String()), nil
}
