package modules

import (
	"context"
	"errors"
	"slices"

	"brine/agent/state"
	"brine/agent/state/compile"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) stateShowFunctions() []function.Function {
	whole := func(name, doc string, work sessionFunc) function.Function {
		return function.Function{Name: "state." + name, Doc: doc, Params: stateParams(stateQueue()), Run: m.inSession(nil, work)}
	}
	named := func(name, doc string, work sessionFunc, first ...function.Param) function.Function {
		return function.Function{Name: "state." + name, Doc: doc, Params: stateParams(append(first, stateMods(), stateTest(), stateQueue())...), Run: m.inSession(inBase(), work)}
	}
	return []function.Function{
		whole("show_top", "Returns the SLS names that the top file assigns, by environment.", func(ctx context.Context, _ *function.Call, s *state.Session) (value.Value, error) {
			matches, err := s.Top(ctx)
			return matches.Show(), err
		}),
		whole("show_highstate", "Returns the rendered highstate.", func(ctx context.Context, _ *function.Call, s *state.Session) (value.Value, error) {
			return renderHighstate(ctx, s)
		}),
		whole("show_lowstate", "Returns the highstate's states in the order in which they would run.", func(ctx context.Context, _ *function.Call, s *state.Session) (value.Value, error) {
			plan, err := planHighstate(ctx, s)
			return lowState(plan), err
		}),
		whole("show_states", "Lists the SLS files whose states the highstate would run.", showStates),
		named("show_sls", "Returns rendered SLS files.", func(ctx context.Context, c *function.Call, s *state.Session) (value.Value, error) {
			return renderNamed(ctx, c, s)
		}),
		named("show_low_sls", "Returns the states of SLS files in order. As in Salt, extend, exclude and the _in requisites are not applied.",
			func(ctx context.Context, c *function.Call, s *state.Session) (value.Value, error) {
				plan, err := planNamed(ctx, c, s)
				return lowState(plan), err
			}),
		named("sls_exists", "Reports whether SLS files exist and render.", func(ctx context.Context, c *function.Call, s *state.Session) (value.Value, error) {
			_, err := renderNamed(ctx, c, s)
			if refusal, ok := errors.AsType[*state.Refusal](err); ok && !refusal.Unsupported {
				c.Retcode = stateRefused
				return no, nil
			}
			return yes, err
		}),
		named("id_exists", "Reports whether SLS files hold all of some IDs.", func(ctx context.Context, c *function.Call, s *state.Session) (value.Value, error) {
			plan, err := planNamed(ctx, c, s)
			return value.Bool(!slices.ContainsFunc(splitNames(c.Value("ids")), func(id string) bool {
				return !slices.ContainsFunc(plan, func(chunk *compile.Chunk) bool { return chunk.ID() == id })
			})), err
		}, function.Required("ids", function.Any)),
	}
}

func renderHighstate(ctx context.Context, s *state.Session) (*value.Dict, error) {
	matches, err := s.Top(ctx)
	if err != nil {
		return nil, err
	}
	return s.Render(ctx, matches)
}

func planHighstate(ctx context.Context, s *state.Session) ([]*compile.Chunk, error) {
	high, err := renderHighstate(ctx, s)
	if err != nil {
		return nil, err
	}
	return s.Plan(high)
}

func renderNamed(ctx context.Context, c *function.Call, s *state.Session) (*value.Dict, error) {
	high, err := s.Render(ctx, s.Named(splitNames(c.Value("mods"))))
	if err != nil {
		return nil, err
	}
	return high, s.Verify(high)
}

func planNamed(ctx context.Context, c *function.Call, s *state.Session) ([]*compile.Chunk, error) {
	high, err := renderNamed(ctx, c, s)
	if err != nil {
		return nil, err
	}
	return s.Order(high)
}

func lowState(plan []*compile.Chunk) value.Value {
	lows := value.NewList()
	for _, chunk := range plan {
		lows.Append(chunk.Low.Clone())
	}
	return lows
}

func showStates(ctx context.Context, _ *function.Call, s *state.Session) (value.Value, error) {
	plan, err := planHighstate(ctx, s)
	files := value.NewDict()
	for _, chunk := range plan {
		files.Set(chunk.Low.Str("__sls__"), nil)
	}
	return value.NewList(files.Keys()...), err
}
