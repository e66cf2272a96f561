package modules

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/agent/state"
	"brine/agent/state/compile"
	"brine/agent/state/turn"
	"brine/internal/function"
	"brine/internal/value"
)

func stateMods() function.Param  { return function.Required("mods", function.Any) }
func stateTest() function.Param  { return function.Optional("test", function.Any, nil) }
func stateQueue() function.Param { return function.Optional("queue", function.Any, nil) }
func inBase() *value.Dict        { return value.NewDict().SetStr("saltenv", "base") }

func (m *Modules) stateFunctions() []function.Function {
	run := func(name, doc string, defaults *value.Dict, work sessionFunc, params ...function.Param) function.Function {
		return function.Function{Name: "state." + name, Doc: doc, Out: "highstate", Params: stateParams(params...), Run: m.inTurn(m.inSession(defaults, work))}
	}
	highstate := run("highstate", "Applies what the top file assigns to this minion.", nil, m.stateHighstate, stateTest(), stateQueue())
	sls := run("sls", "Applies SLS files.", inBase(), m.stateSLS, stateMods(), stateTest(), function.Optional("exclude", function.Any, nil), stateQueue())
	apply := function.Function{
		Name: "state.apply", Doc: "Applies SLS files; with none, the highstate.", Out: "highstate", Params: stateParams(function.Optional("mods", function.Any, nil)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			if c.Bool("mods") {
				return sls.Run(ctx, c)
			}
			return highstate.Run(ctx, c)
		},
	}
	dry := apply
	dry.Name, dry.Doc = "state.test", "As state.apply with test=True."
	dry.Run = func(ctx context.Context, c *function.Call) (value.Value, error) {
		return apply.Run(context.WithValue(ctx, dryRunKey{}, true), c)
	}
	text := func(name string) function.Param { return function.Required(name, function.Text) }
	return slices.Concat(m.stateShowFunctions(), m.stateSwitchFunctions(), []function.Function{
		highstate, sls, apply, dry,
		run("top", "Applies what another top file assigns to this minion.", nil, m.stateHighstate, text("topfn"), stateTest(), stateQueue()),
		run("sls_id", "Applies one ID of SLS files, and what it needs.", inBase(), m.stateID, text("id_"), stateMods(), stateTest(), stateQueue()),
		run("single", "Applies one state function; other keywords are its arguments.", nil, m.stateSingle, text("fun"), text("name"), stateTest(), stateQueue()),
		run("high", "Applies high data.", nil, m.stateHigh, function.Required("data", function.Dict), stateTest(), stateQueue()),
		run("template", "Applies an SLS file that is on this machine.", nil, m.stateTemplate, text("tem"), stateQueue()),
		run("template_str", "Applies the text of an SLS file.", nil, m.stateTemplateText, text("tem"), stateQueue()),
		{
			Name: "state.running", Doc: "Describes the state runs that are going on or waiting.", Params: function.Params(function.Optional("concurrent", function.Bool, no)),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				holders, err := turn.Holders(m.files.CacheDir())
				return describeHolders(slices.DeleteFunc(holders, func(turn.Holder) bool { return c.Bool("concurrent") })), err
			},
		},
	})
}

// dryRunKey marks the context of state.test.
type dryRunKey struct{}

// stateReport turns a run into a return and its code.
func (m *Modules) stateReport(c *function.Call, report state.Report, err error) (value.Value, error) {
	if err != nil {
		return nil, err
	}
	if !report.Succeeded {
		c.Retcode = stateFailed
	}
	if !c.Bool("terse") && m.host.Opts().Str("state_data") != "terse" {
		return report.States, nil
	}
	notable := value.NewDict()
	for tag, held := range report.States.All() {
		if result := held.(*value.Dict); !result.Bool("result") || result.Bool("changes") {
			notable.SetKey(tag, result)
		}
	}
	return notable, nil
}

func (m *Modules) stateApply(ctx context.Context, c *function.Call, session *state.Session, high *value.Dict, err error) (value.Value, error) {
	if err != nil {
		return nil, err
	}
	excluded, isList := value.AsItems(c.Value("exclude"))
	if !isList {
		excluded = value.FromStrings(splitNames(c.Value("exclude"))).Items
	}
	compile.Exclude(high, excluded)
	report, err := session.Apply(ctx, high)
	return m.stateReport(c, report, err)
}

func (m *Modules) stateHighstate(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	if len(m.disabledStates([]string{"highstate"})) > 0 {
		return value.NewDict().SetStr("name", "Salt highstate run is disabled. To re-enable, run state.enable highstate").SetStr("result", "False").SetStr("comment", "Disabled"), nil
	}
	nothing := func(comment string) (value.Value, error) {
		c.Retcode = stateFailed
		return value.NewDict().Set("no_|-states_|-states_|-None", value.NewDict().Set("result", no).SetStr("comment", comment).
			SetStr("name", "No States").Set("changes", value.NewDict()).Set("__run_num__", value.Int(0))), nil
	}
	matches, err := session.Top(ctx)
	if err != nil {
		return nil, err
	} else if len(matches) == 0 {
		return nothing("No Top file or master_tops data matches found. Please see master log for details.")
	}
	if only := splitNames(c.Keywords.Get("whitelist")); len(only) > 0 {
		for _, match := range matches {
			match.Names = slices.DeleteFunc(match.Names, func(name string) bool { return !slices.Contains(only, name) })
		}
	}
	high, err := session.Render(ctx, matches)
	if err == nil && high.Len() == 0 {
		return nothing("No states found for this minion")
	}
	return m.stateApply(ctx, c, session, high, err)
}

func (m *Modules) stateSLS(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	names := splitNames(c.Value("mods"))
	if disabled := m.disabledStates(names); len(disabled) > 0 {
		return nil, &state.Refusal{Reasons: disabled}
	}
	high, err := session.Render(ctx, session.Named(names))
	return m.stateApply(ctx, c, session, high, err)
}

func (m *Modules) stateID(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	matches := session.Named(splitNames(c.Value("mods")))
	high, err := session.Render(ctx, matches)
	if err != nil {
		return nil, err
	}
	report, err := session.ApplyID(ctx, high, c.Text("id_"))
	if err == nil && report.States.Len() == 0 {
		err = function.Errorf(function.Invalid, "No matches for ID '%s' found in SLS '%s' within saltenv '%s'", c.Text("id_"), value.Text(c.Value("mods")), matches[0].Env)
	}
	return m.stateReport(c, report, err)
}

func (m *Modules) stateSingle(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	module, name, dotted := strings.Cut(c.Text("fun"), ".")
	if !dotted {
		c.Retcode = stateRefused
		return value.Str("Invalid function passed"), nil
	}
	low := c.Keywords.Copy().SetStr("state", module).SetStr("fun", name).Set("__id__", c.Value("name")).Set("name", c.Value("name"))
	// These mean something to state functions too.
	for _, shared := range []string{"saltenv", "force", "exclude"} {
		if c.Given(shared) {
			low.Set(shared, c.Value(shared))
		}
	}
	report, err := session.ApplyOne(ctx, low)
	return m.stateReport(c, report, err)
}

func (m *Modules) stateHigh(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	return m.stateApply(ctx, c, session, c.Dict("data").Clone(), nil)
}

func (m *Modules) stateTemplate(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	path := strings.TrimSuffix(c.Text("tem"), ".sls") + ".sls"
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, &state.Refusal{Reasons: []string{fmt.Sprintf("Specified SLS %s on local filesystem cannot be found.", path)}}
	}
	high, err := session.RenderFile(ctx, path, source)
	return m.stateApply(ctx, c, session, high, err)
}

func (m *Modules) stateTemplateText(ctx context.Context, c *function.Call, session *state.Session) (value.Value, error) {
	high, err := session.RenderFile(ctx, "<template-str>", []byte(c.Text("tem")))
	return m.stateApply(ctx, c, session, high, err)
}
