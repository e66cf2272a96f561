package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/acl"
	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/mine"
	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
	"brine/master/store"
)

// ErrBadTarget marks a target that cannot be read.
var ErrBadTarget = errors.New("bad target")

// Resolve returns, sorted, the accepted minions that a target names by their last grains and pillar.
// For a minion's own target, exact keeps it from guessing at another's pillar with wildcards.
func (r *Runners) Resolve(ctx context.Context, expression value.Value, kind string, exact bool) ([]string, error) {
	matcher, err := target.Compile(expression, kind, target.Options{Nodegroups: r.Config.Current().Nodegroups, ExactPillar: exact})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadTarget, err)
	}
	accepted, err := pki.List(r.Config.PKIDir, pki.Accepted)
	if err != nil {
		return nil, err
	}
	return r.matchAmong(ctx, matcher, accepted)
}

func (r *Runners) matchAmong(ctx context.Context, matcher *target.Matcher, ids []string) ([]string, error) {
	known := map[string]bool{}
	if r.History != nil && (matcher.NeedsGrains() || matcher.NeedsPillar()) {
		var only string
		if len(ids) == 1 {
			only = ids[0]
		}
		for minion, err := range r.History.Minions(ctx, only, matcher.NeedsPillar()) {
			if err != nil {
				return nil, err
			}
			known[minion.ID] = matcher.Match(target.Minion(minion))
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		matches, isKnown := known[id]
		return !matches && (isKnown || !matcher.Match(target.Minion{ID: id}))
	}), nil
}

// MineQuery is a call of mine.get by Reader, which is the id of a minion or of the master.
type MineQuery struct {
	Reader      string
	Target, Fun value.Value
	TargetType  string
}

// ReadMine returns what the query names, less what mine_get or an entry's allow_tgt keeps from its reader.
func (r *Runners) ReadMine(ctx context.Context, q MineQuery) (*value.Dict, error) {
	answer := mine.NewAnswer(q.Fun)
	minions, err := r.Resolve(ctx, q.Target, strings.ToLower(q.TargetType), true)
	if err != nil || r.History == nil {
		return answer.Data, err
	}
	wanted := func(id string) bool { _, found := slices.BinarySearch(minions, id); return found }
	admitted := map[string]bool{} // by guard, since most entries of a fleet share one
	for _, name := range answer.Names {
		if !r.mayReadMine(q.Reader, name) {
			continue
		}
		stored, err := collect(r.History.MineNamed(ctx, name, wanted))
		if err != nil {
			return nil, err
		}
		for _, one := range stored {
			entry := mine.Read(one.Data)
			guard := entry.AllowType + value.Repr(entry.AllowTarget)
			if _, decided := admitted[guard]; !decided {
				admitted[guard] = r.admits(ctx, entry, q.Reader)
			}
			if admitted[guard] {
				answer.Add(one.Minion, name, entry.Data)
			}
		}
	}
	return answer.Data, nil
}

// collect frees a query's connection before its rows lead to more queries.
func collect[Row any](rows func(func(Row, error) bool)) (all []Row, _ error) {
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

func (r *Runners) mayReadMine(reader, name string) bool {
	if r.Config.Current().Peers.MineGet == nil {
		return true
	}
	noTargets := func(string) ([]string, error) { return nil, errors.New("mine_get takes no targets") }
	allowed, err := r.Config.Current().Peers.MineGet.ForPeer(reader).AllowsJob(acl.Job{Fun: value.Str(name)}, noTargets)
	return allowed && err == nil
}

// admits refuses all readers if the entry's guard cannot be read.
func (r *Runners) admits(ctx context.Context, entry mine.Entry, reader string) bool {
	if entry.AllowTarget == nil {
		return true
	}
	matcher, err := target.Compile(entry.AllowTarget, entry.AllowType, target.Options{Nodegroups: r.Config.Current().Nodegroups})
	if err != nil {
		return false
	}
	matched, _ := r.matchAmong(ctx, matcher, []string{reader})
	return len(matched) > 0
}

func (r *Runners) mine() []function.Function {
	tgt, anyTgt := function.Required("tgt", function.Any), function.Optional("tgt", function.Any, nil)
	tgtType := function.Optional("tgt_type", function.Text, value.Str("glob"))
	return []function.Function{{
		Name: "mine.get", Doc: "Reads a function's results from the mines of some minions.",
		Params: function.Params(tgt, function.Required("fun", function.Any), tgtType),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return r.ReadMine(ctx, MineQuery{Reader: r.Config.ID, Target: c.Value("tgt"), TargetType: c.Text("tgt_type"), Fun: c.Value("fun")})
		},
	}, {
		Name: "mine.update", Doc: "Has some minions fill their mines now.", Run: r.updateMine,
		Params: function.Params(tgt, tgtType, function.Optional("clear", function.Bool, value.Bool(false)), function.Optional("mine_functions", function.Any, nil)),
	}, {
		Name: "cache.mine", Doc: "Shows the whole mines of some minions, as they are stored.", Run: r.showMines,
		Params: function.Params(anyTgt, tgtType),
	}, {
		Name: "cache.clear_mine", Doc: "Empties the mines of some minions.", Params: function.Params(anyTgt, tgtType),
		Run: r.clearCached(func(tx *store.Tx, id string) error { return tx.FlushMine(time.Now(), id) }),
	}, {
		Name: "cache.clear_mine_func", Doc: "Removes one function from the mines of some minions.",
		Params: function.Params(anyTgt, tgtType, function.Optional("clear_mine_func_flag", function.Text, nil)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			if !c.Bool("clear_mine_func_flag") {
				return value.Bool(false), nil
			}
			return r.clearCached(func(tx *store.Tx, id string) error {
				return tx.DeleteMine(time.Now(), id, c.Text("clear_mine_func_flag"))
			})(ctx, c)
		},
	}}
}

func (r *Runners) updateMine(ctx context.Context, c *function.Call) (value.Value, error) {
	kwargs := value.NewDict().Set("clear", c.Value("clear")).Set("mine_functions", c.Value("mine_functions"))
	job := client.Job{Target: c.Value("tgt"), TargetType: c.Text("tgt_type"), Fun: value.Str("mine.update"), Arg: function.JoinArgs(nil, kwargs)}
	return r.returnsOf(ctx, job)
}

func (r *Runners) showMines(ctx context.Context, c *function.Call) (value.Value, error) {
	expression := c.Value("tgt")
	if expression == nil {
		expression = value.Str("*")
	}
	minions, err := r.Resolve(ctx, expression, c.Text("tgt_type"), false)
	mines := value.NewDict()
	if err != nil || r.History == nil {
		return mines, err
	}
	for _, id := range minions {
		mines.Set(id, value.NewDict())
		for entry, err := range r.History.MineOf(ctx, id) {
			if err != nil {
				return nil, err
			}
			mines.Dict(id).Set(entry.Name, entry.Data)
		}
	}
	return mines, nil
}

// forPillar is saltutil.runner as pillar templates have it. It leaves out the runners that would compile pillar in turn.
func (r *Runners) forPillar() function.Function {
	return function.Function{
		Name: "saltutil.runner", Doc: "Runs a runner that reads what the master knows.",
		Params: function.Params(function.Required("name", function.Text), function.Optional("arg", function.List, nil),
			function.Optional("kwarg", function.Dict, nil), function.Lacking("full_return", value.Bool(false)),
			function.Optional("saltenv", function.Text, value.Str("base")), function.Lacking("jid", nil), function.Keywords("kwargs")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			name := c.Text("name")
			if !slices.ContainsFunc(strings.Fields(pillarRunners), func(glob string) bool { return target.Glob(glob, name) }) {
				return nil, fmt.Errorf("pillar may call the runners %s, but not '%s'", strings.ReplaceAll(pillarRunners, " ", ", "), name)
			}
			return r.families[Runner].Call(ctx, name, c.Items("arg"), c.Dict("kwarg").Copy().Update(c.Keywords))
		},
	}
}

const pillarRunners = "mine.get cache.mine cache.grains cache.pillar manage.present manage.not_present fileserver.*_list fileserver.envs"
