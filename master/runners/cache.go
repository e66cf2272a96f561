package runners

import (
	"context"
	"errors"
	"slices"

	"brine/internal/function"
	"brine/internal/history"
	"brine/internal/value"
	"brine/master/store"
)

var errNeedsMaster = errors.New("this needs the master, which is not running")

func (r *Runners) cache() []function.Function {
	kind := function.Optional("tgt_type", function.Text, value.Str("glob"))
	anyTarget := function.Params(function.Optional("tgt", function.Any, nil), kind)
	return []function.Function{{
		Name: "cache.grains", Doc: "Gives the grains that minions last sent.", Params: function.Params(function.Required("tgt", function.Any), kind),
		Run: r.showCached(false, func(m history.Minion) *value.Dict { return m.Grains }),
	}, {
		Name: "cache.pillar", Doc: "Gives the pillar that minions were last sent.", Params: anyTarget,
		Run: r.showCached(true, func(m history.Minion) *value.Dict { return m.Pillar }),
	}, {
		Name: "cache.clear_grains", Doc: "Forgets minions' grains until they next ask for pillar.", Params: anyTarget, Run: r.clearCached((*store.Tx).ForgetGrains),
	}, {
		Name: "cache.clear_pillar", Doc: "Forgets minions' pillar, with its history.", Params: anyTarget, Run: r.clearCached((*store.Tx).ForgetPillar),
	}, {
		Name: "cache.clear_all", Doc: "Forgets minions' grains, pillar and mine.", Params: anyTarget, Run: r.clearCached((*store.Tx).ForgetMinion),
	}, {
		Name: "match.compound_matches", Doc: "Tells whether a compound target names a minion, by its last grains and pillar.", Run: r.compoundMatches,
		Params: function.Params(function.Required("expr", function.Text), function.Required("minion_id", function.Text)),
	}}
}

func (r *Runners) showCached(withPillar bool, part func(history.Minion) *value.Dict) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		shown := value.NewDict()
		if !c.Bool("tgt") {
			return shown, nil
		}
		if r.History == nil {
			return nil, errNoHistory
		}
		ids, err := r.Resolve(ctx, c.Value("tgt"), c.Text("tgt_type"), false)
		for _, id := range ids {
			shown.Set(id, value.NewDict())
			for minion, err := range r.History.Minions(ctx, id, withPillar) {
				if err != nil {
					return nil, err
				}
				shown.Set(id, part(minion).Copy())
			}
		}
		return shown, err
	}
}

func (r *Runners) clearCached(forget func(*store.Tx, string) error) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		if !c.Bool("tgt") {
			return value.Bool(false), nil
		}
		if r.Store == nil {
			return nil, errNeedsMaster
		}
		minions, err := r.Resolve(ctx, c.Value("tgt"), c.Text("tgt_type"), false)
		if err != nil {
			return nil, err
		}
		return value.Bool(true), r.Store.Write(func(tx *store.Tx) (err error) {
			for _, minion := range minions {
				err = errors.Join(err, forget(tx, minion))
			}
			return err
		})
	}
}

// compoundMatches compares pillar literally, since minions may be allowed to ask it.
func (r *Runners) compoundMatches(ctx context.Context, c *function.Call) (value.Value, error) {
	minions, err := r.Resolve(ctx, c.Value("expr"), "compound", true)
	if slices.Contains(minions, c.Text("minion_id")) {
		return value.NewDict().Set("res", c.Value("minion_id")), err
	}
	return value.NewDict().Set("res", value.Bool(false)), err
}
