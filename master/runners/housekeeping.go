package runners

import (
	"context"

	"brine/internal/function"
	"brine/internal/value"
)

// housekeeping answers the runners that clear Salt's caches and locks. brine has none of them,
// so each gives what Salt gives when there was nothing to clear.
func housekeeping() []function.Function {
	optional := func(name string) function.Param { return function.Optional(name, function.Any, nil) }
	nothing := func(name, doc string, answer value.Value, params ...function.Param) function.Function {
		return function.Function{Name: name, Doc: "Has nothing to do: " + doc, Params: params, Run: func(context.Context, *function.Call) (value.Value, error) {
			return value.Clone(answer), nil
		}}
	}
	const noLocks = value.Str("No locks were removed")
	return []function.Function{
		nothing("fileserver.clear_file_list_cache", "lists of files are never cached.", value.NewDict(), optional("saltenv"), optional("backend")),
		nothing("fileserver.clear_cache", "no file is served from a cache.", value.Str("No cache was cleared"), optional("backend")),
		nothing("fileserver.clear_lock", "git takes no locks.", noLocks, optional("backend"), optional("remote")),
		nothing("cache.clear_git_lock", "git takes no locks.", noLocks, function.Required("role", function.Text), optional("remote"), optional("type")),
		nothing("pillar.clear_pillar_cache", "pillar is always compiled afresh.", value.Bool(true), optional("minion"), function.Keywords("kwargs")),
	}
}
