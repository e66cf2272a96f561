package runners

import (
	"context"
	"strings"
	"time"

	"brine/internal/function"
	"brine/internal/value"
)

func flag(name string) function.Param {
	return function.Optional(name, function.Bool, value.Bool(false))
}

func (r *Runners) utilities() []function.Function {
	echo := function.Function{
		Name: "test.arg", Doc: "Gives back its arguments.", Params: function.Params(function.Rest("args"), function.Keywords("kwargs")),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return value.NewDict().Set("args", value.Tuple(c.Rest)).Set("kwargs", c.Keywords.Copy()), nil
		},
	}
	return append(r.syncing(), echo, echo.Alias("test.raw_arg"), function.Function{
		Name: "test.sleep", Doc: "Waits, and gives True.", Params: function.Params(function.Optional("s_time", function.Number, value.Int(10))),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			select {
			case <-time.After(c.Seconds("s_time")):
				return value.Bool(true), nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
	}, function.Function{
		Name: "config.get", Doc: "Gives one of the master's settings.",
		Params: function.Params(function.Required("key", function.Text), function.Optional("default", function.Any, value.Str("")), function.Optional("delimiter", function.Text, value.Str(":"))),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			if setting, found := value.Traverse(r.Config.Opts, c.Text("key"), c.Text("delimiter")); found {
				return value.Clone(setting), nil
			}
			return c.Value("default"), nil
		},
	})
}

// extensionKinds are the kinds of Python extension that a stock master syncs, in the order of its answer.
const extensionKinds = "clouds modules states grains renderers returners output proxymodules runners wheel engines thorium queues " +
	"pillar utils sdb cache fileserver tops tokens serializers executors wrapper roster"

// syncing keeps deployment scripts going: nothing is synced, and what would have been is named.
func (r *Runners) syncing() []function.Function {
	params := function.Params(function.Optional("saltenv", function.Text, value.Str("base")), function.Lacking("extmod_whitelist", nil), function.Lacking("extmod_blacklist", nil))
	all := []function.Function{{
		Name: "saltutil.sync_all", Doc: "Syncs nothing, since brine runs no Python, and warns of each extension that the file server holds.", Params: params,
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			synced := value.NewDict()
			for kind := range strings.FieldsSeq(extensionKinds) {
				synced.Set(kind, value.NewList())
			}
			return synced, r.nameExtensions(ctx, c.Text("saltenv"), synced)
		},
	}}
	for kind := range strings.FieldsSeq(extensionKinds) {
		all = append(all, function.Function{
			Name: "saltutil.sync_" + strings.Replace(kind, "tokens", "eauth_tokens", 1), Doc: "As saltutil.sync_all, for one kind.", Params: params,
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return value.NewList(), r.nameExtensions(ctx, c.Text("saltenv"), value.NewDict().Set(kind, nil))
			},
		})
	}
	return all
}

func (r *Runners) nameExtensions(ctx context.Context, saltenvs string, kinds *value.Dict) error {
	for saltenv := range strings.SplitSeq(saltenvs, ",") {
		listing, err := r.Sources.Files.List(ctx, saltenv, "")
		if err != nil {
			return err
		}
		for _, path := range listing.Files {
			folder, _, _ := strings.Cut(path, "/")
			if kind, special := strings.CutPrefix(folder, "_"); special && strings.HasSuffix(path, ".py") && (kinds.Has(kind) || kinds.Has(kind+"modules")) {
				warnf(ctx, "this master does not load %s, since brine runs no Python", path)
			}
		}
	}
	return nil
}
