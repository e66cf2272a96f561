package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"brine/internal/atomicfile"
	"brine/internal/function"
	"brine/internal/mine"
	"brine/internal/target"
	"brine/internal/value"
)

func (m *Modules) mineFunctions() []function.Function {
	return []function.Function{{
		Name: "mine.get", Doc: "Reads a function's results from the mines of some minions.", Run: m.getMine,
		Params: function.Params(function.Required("tgt", function.Any), function.Required("fun", function.Any),
			function.Optional("tgt_type", function.Text, value.Str("glob")), function.Optional("exclude_minion", function.Bool, no)),
	}, {
		Name: "mine.update", Doc: "Runs the mine functions, and returns once the masters have their results.", Run: m.updateMine,
		Params: function.Params(function.Optional("clear", function.Bool, no), function.Optional("mine_functions", function.Any, nil)),
	}, {
		Name: "mine.send", Doc: "Runs one function for the mine. It takes `mine_function`, `allow_tgt` and `allow_tgt_type`.",
		Params: function.Params(function.Required("name", function.Text), function.Rest("args"), function.Keywords("kwargs")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			entry, ok := m.dig(ctx, readMineSource(c.Text("name"), value.NewList(append(c.Rest, c.Keywords)...)))
			if !ok {
				return no, nil
			}
			return m.changeMine(ctx, mineLoad(rosterEntry(c.Text("name"), entry), false))
		},
	}, {
		Name: "mine.delete", Doc: "Removes one function from this minion's mine.", Params: function.Params(function.Required("fun", function.Text)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return m.changeMine(ctx, value.NewDict().SetStr("cmd", "_mine_delete").SetStr("fun", c.Text("fun")))
		},
	}, {
		Name: "mine.flush", Doc: "Empties this minion's mine.",
		Run: func(ctx context.Context, _ *function.Call) (value.Value, error) {
			return m.changeMine(ctx, value.NewDict().SetStr("cmd", "_mine_flush"))
		},
	}, {
		Name: "mine.valid", Doc: "Lists the configured mine functions that exist.", Run: m.validMine,
	}}
}

// mineSource is one entry of mine_functions.
type mineSource struct {
	fun     string
	aliased bool
	args    []value.Value
	kwargs  *value.Dict
	guard   mine.Entry
}

func readMineSource(name string, definition value.Value) mineSource {
	s := mineSource{fun: name, kwargs: value.NewDict()}
	items, _ := value.AsItems(value.Clone(definition))
	if fields, isMap := definition.(*value.Dict); isMap {
		items = []value.Value{fields.Clone()}
	}
	for _, item := range items {
		if fields, isMap := item.(*value.Dict); isMap {
			s.kwargs.Update(fields)
		} else {
			s.args = append(s.args, item)
		}
	}
	if s.aliased = s.kwargs.Bool("mine_function"); s.aliased {
		s.fun = s.kwargs.Str("mine_function")
	}
	s.guard = mine.Entry{AllowTarget: s.kwargs.Get("allow_tgt"), AllowType: s.kwargs.Str("allow_tgt_type")}
	for _, key := range []string{"mine_function", "allow_tgt", "allow_tgt_type"} {
		s.kwargs.Delete(key)
	}
	return s
}

func (m *Modules) dig(ctx context.Context, s mineSource) (entry value.Value, ok bool) {
	var err error
	if s.guard.Data, err = m.registry.Call(ctx, s.fun, s.args, s.kwargs); err != nil {
		m.host.Log().Error("a mine function failed", "fun", s.fun, "error", err)
	}
	return s.guard.Value(), err == nil
}

// configuredMine merges mine_functions: the minion's settings over the master's in pillar, over pillar's own.
func (m *Modules) configuredMine() *value.Dict {
	all := value.NewDict()
	for _, source := range []*value.Dict{m.host.Pillar(), m.host.Pillar().Dict("master"), m.host.Opts()} {
		all.Update(source.Dict("mine_functions"))
	}
	return all
}

func mineLoad(entries *value.Dict, replace bool) *value.Dict {
	return value.NewDict().SetStr("cmd", "_mine").Set("data", entries).Set("clear", value.Bool(replace))
}

func (m *Modules) updateMine(ctx context.Context, c *function.Call) (value.Value, error) {
	definitions := m.configuredMine()
	if c.Bool("mine_functions") {
		definitions = c.Dict("mine_functions").Copy()
		for _, name := range value.Strings(c.Value("mine_functions")) {
			definitions.Set(name, nil)
		}
	}
	if definitions.Len() == 0 {
		return nil, nil
	}
	entries := value.NewDict()
	for name, definition := range definitions.All() {
		if entry, ok := m.dig(ctx, readMineSource(value.Text(name), definition)); ok {
			entries.Set(value.Text(name), entry)
		}
	}
	return m.changeMine(ctx, mineLoad(entries, c.Bool("clear")))
}

func (m *Modules) validMine(context.Context, *function.Call) (value.Value, error) {
	definitions, valid := m.configuredMine(), value.NewDict()
	if definitions.Len() == 0 {
		return nil, nil
	}
	for name, definition := range definitions.All() {
		s := readMineSource(value.Text(name), definition)
		if s.aliased {
			arg := value.NewList(s.args...)
			for key, v := range s.kwargs.All() {
				arg.Append(value.NewDict().SetKey(key, v))
			}
			definition = rosterEntry(s.fun, arg)
		}
		if m.registry.Has(s.fun) {
			valid.SetKey(name, value.Clone(definition))
		}
	}
	return valid, nil
}

func (m *Modules) changeMine(ctx context.Context, load *value.Dict) (value.Value, error) {
	if err := m.host.ChangeMine(ctx, load); !errors.Is(err, ErrNoMaster) {
		return yes, err
	}
	store, err := m.readDatastore()
	if err != nil {
		return nil, err
	}
	packed, err := value.Pack(store.Set(localMineKey, mine.Changed(store.Dict(localMineKey), load)))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(m.datastorePath()), 0o700)
	}
	if err != nil {
		return nil, err
	}
	return yes, atomicfile.Write(m.datastorePath(), packed, 0o600)
}

func (m *Modules) getMine(ctx context.Context, c *function.Call) (value.Value, error) {
	found, err := m.host.AskMaster(ctx, value.NewDict().SetStr("cmd", "_mine_get").
		Set("tgt", c.Value("tgt")).Set("fun", c.Value("fun")).Set("tgt_type", c.Value("tgt_type")))
	if errors.Is(err, ErrNoMaster) {
		return m.getLocalMine(c)
	}
	if byMinion, ok := found.(*value.Dict); ok && c.Bool("exclude_minion") {
		byMinion.Delete(m.host.Opts().Str("id"))
	}
	return found, err
}

// Without a master, the mine is this key of Salt's datastore file.
const localMineKey = "mine_cache"

func (m *Modules) datastorePath() string {
	return filepath.Join(m.host.Opts().Str("cachedir"), "datastore")
}

func (m *Modules) readDatastore() (*value.Dict, error) {
	packed, err := os.ReadFile(m.datastorePath())
	if errors.Is(err, fs.ErrNotExist) {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	store, err := value.UnpackDict(packed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.datastorePath(), err)
	}
	return store, nil
}

func (m *Modules) getLocalMine(c *function.Call) (value.Value, error) {
	matcher, err := target.Compile(c.Value("tgt"), c.Text("tgt_type"), target.Options{Nodegroups: m.host.Opts().Dict("nodegroups")})
	if err != nil {
		return nil, err
	}
	self, answer := target.Minion{ID: m.host.Opts().Str("id"), Grains: m.host.Grains(), Pillar: m.host.Pillar()}, mine.NewAnswer(c.Value("fun"))
	store, err := m.readDatastore()
	for _, name := range answer.Names {
		if stored, ok := store.Dict(localMineKey).Lookup(name); ok && matcher.Match(self) {
			answer.Add(self.ID, name, mine.Read(stored).Data)
		}
	}
	return answer.Data, err
}
