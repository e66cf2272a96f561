package common

import (
	"cmp"
	"context"

	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

func (e *Env) matchFunctions() []function.Function {
	var functions []function.Function
	define := func(kind string, options ...function.Param) {
		functions = append(functions, function.Function{
			Name: "match." + kind, Doc: "Reports whether a target of type `" + kind + "` names this minion.",
			Params: append(function.Params(function.Required("tgt", function.Any)), options...),
			Run:    func(_ context.Context, c *function.Call) (value.Value, error) { return e.match(c, kind), nil },
		})
	}
	for _, kind := range []string{"compound", "glob", "list", "pcre"} {
		define(kind, function.Optional("minion_id", function.Any, nil))
	}
	for _, kind := range []string{"grain", "grain_pcre", "pillar", "pillar_pcre"} {
		define(kind, function.Optional("delimiter", function.Text, colon))
	}
	define("ipcidr")
	return functions
}

func (e *Env) match(c *function.Call, kind string) value.Value {
	options := target.Options{Nodegroups: e.Opts().Dict("nodegroups")}
	minion := target.Minion{ID: cmp.Or(e.Opts().Str("minion_id"), e.Opts().Str("id")), Grains: e.Grains(), Pillar: e.Pillar()}
	if c.Declares("delimiter") {
		options.Delimiter = c.Text("delimiter")
	}
	if c.Declares("minion_id") && c.Bool("minion_id") {
		minion.ID = value.Text(c.Value("minion_id"))
	}
	matcher, err := target.Compile(c.Value("tgt"), kind, options)
	if err != nil {
		e.Log.Error("a target matches nobody", "function", "match."+kind, "error", err)
		return no
	}
	return value.Bool(matcher.Match(minion))
}
