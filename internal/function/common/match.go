package common

import (
	"cmp"
	"context"

	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/target"
	"brine/internal/value"
)

func (e *Env) matchFunctions() []function.Function {
	var functions []function.Function
	define := func(kind string, options ...function.Param) {
		functions = append(functions, function.Function{
			Name: "match." + kind, Doc: "Reports whether a target of type `" + kind + "` names this minion.",
			Params: append(function.Params(function.Required("tgt", function.Any)), options...),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				matched, err := e.match(c, kind, c.Value("tgt"))
				return value.Bool(matched), err
			},
		})
	}
	for _, kind := range []string{"compound", "glob", "list", "pcre"} {
		define(kind, function.Optional("minion_id", function.Any, nil))
	}
	for _, kind := range []string{"grain", "grain_pcre", "pillar", "pillar_pcre"} {
		define(kind, function.Optional("delimiter", function.Text, colon))
	}
	define("ipcidr")
	lookup := func(more ...function.Param) []function.Param {
		return append(function.Params(function.Required("lookup", function.Dict),
			function.Optional("tgt_type", function.Text, value.Str("compound")), function.Optional("minion_id", function.Any, nil)), more...)
	}
	return append(functions, function.Function{
		Name: "match.filter_by", Doc: "Picks the first entry of a map whose key is a target that names this minion.", Run: e.matchFilterBy,
		Params: lookup(function.Optional("merge", function.Dict, nil), function.Optional("merge_lists", function.Bool, no), function.Optional("default", function.Any, value.Str("default"))),
	}, function.Function{
		Name: "match.search_by", Doc: "Lists the keys of a map of lists, once for each target that names this minion; None if none does.", Run: e.matchSearchBy,
		Params: lookup(),
	})
}

func (e *Env) matchFilterBy(_ context.Context, c *function.Call) (value.Value, error) {
	for tgt, entry := range c.Dict("lookup").All() {
		switch matched, err := e.match(c, c.Text("tgt_type"), tgt); {
		case err != nil:
			return nil, err
		case !matched:
		case !c.Bool("merge"):
			return entry, nil
		case entry == nil:
			return c.Value("merge"), nil
		default:
			return update(entry, c.Dict("merge").Clone(), c.Bool("merge_lists"))
		}
	}
	fallback, _ := value.TraverseKeys(c.Dict("lookup"), []value.Value{c.Value("default")})
	return fallback, nil
}

func (e *Env) matchSearchBy(_ context.Context, c *function.Call) (value.Value, error) {
	var keys []value.Value
	for key, entry := range c.Dict("lookup").All() {
		targets, isList := value.AsItems(entry)
		if !isList {
			return nil, function.Errorf(function.BadArguments, "expected a list of targets under '%s'", value.Text(key))
		}
		for _, tgt := range targets {
			if matched, err := e.match(c, c.Text("tgt_type"), tgt); err != nil {
				return nil, err
			} else if matched {
				keys = append(keys, key)
			}
		}
	}
	if keys == nil {
		return nil, nil
	}
	return value.NewList(keys...), nil
}

// match fails only for a type of target that brine lacks. A malformed one matches nobody, as in Salt.
func (e *Env) match(c *function.Call, kind string, tgt value.Value) (bool, error) {
	options := target.Options{Nodegroups: e.Opts().Dict("nodegroups")}
	minion := target.Minion{ID: cmp.Or(e.Opts().Str("minion_id"), e.Opts().Str("id")), Grains: e.Grains(), Pillar: e.Pillar()}
	if c.Declares("delimiter") {
		options.Delimiter = c.Text("delimiter")
	}
	if c.Declares("minion_id") && c.Bool("minion_id") {
		minion.ID = value.Text(c.Value("minion_id"))
	}
	matcher, err := target.Compile(tgt, kind, options)
	if lack.Is(err) {
		return false, err
	}
	if err != nil {
		e.Log.Error("a target matches nobody", "function", "match."+kind, "error", err)
		return false, nil
	}
	return matcher.Match(minion), nil
}
