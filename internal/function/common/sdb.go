package common

import (
	"context"
	"os"

	"brine/internal/function"
	"brine/internal/sdb"
	"brine/internal/value"
)

func (e *Env) sdb() sdb.Resolver {
	return sdb.Resolver{Profiles: []*value.Dict{e.Opts(), e.Pillar()}, LookupEnv: os.LookupEnv}
}

func (e *Env) sdbFunctions() []function.Function {
	return []function.Function{{
		Name: "sdb.get", Doc: "Returns what `sdb://PROFILE/KEY` stands for. The one driver is `env`.",
		Params: function.Params(function.Required("uri", function.Any), function.Optional("strict", function.Bool, no)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			resolved, known, err := e.sdb().Find(c.Value("uri"))
			if !known && c.Bool("strict") {
				return nil, function.Errorf(function.Invalid, "%s is not sdb://PROFILE/KEY with a configured profile", value.Repr(c.Value("uri")))
			}
			return resolved, err
		},
	}}
}
