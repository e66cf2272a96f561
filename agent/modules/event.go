package modules

import (
	"context"
	"errors"
	"os"
	"strings"

	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

func (m *Modules) eventFunctions() []function.Function {
	with := func(name string) function.Param { return function.Optional("with_"+name, function.Any, no) }
	return []function.Function{{
		Name: "event.send", Doc: "Sends an event to the masters. Other keywords join its data; a `with_*` is True or a list of globs.",
		Params: function.Params(function.Required("tag", function.Text), function.Optional("data", function.Dict, nil), function.Lacking("preload", nil),
			with("env"), with("grains"), with("pillar"), function.Optional("with_env_opts", function.Bool, no), function.Keywords("kwargs")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return m.send(ctx, c.Text("tag"), m.eventData(c))
		},
	}, {
		Name: "event.fire_master", Doc: "Sends an event to the masters with nothing added to its data.",
		Params: function.Params(function.Required("data", function.Any), function.Required("tag", function.Text), function.Lacking("preload", nil)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return m.send(ctx, c.Text("tag"), c.Value("data"))
		},
	}}
}

func (m *Modules) send(ctx context.Context, tag string, data value.Value) (value.Value, error) {
	err := m.host.SendEvent(ctx, tag, data)
	if errors.Is(err, ErrNoMaster) {
		m.host.Log().Warn("the event was not sent, because there is no master", "tag", tag)
		return no, nil
	}
	return yes, err
}

func (m *Modules) eventData(c *function.Call) *value.Dict {
	data := value.NewDict()
	add := func(key, option string, source func() *value.Dict) {
		if c.Bool(option) {
			data.Set(key, subset(source(), c.Value(option)))
		}
	}
	add("environ", "with_env", environment)
	add("grains", "with_grains", m.host.Grains)
	add("pillar", "with_pillar", m.host.Pillar)
	if c.Bool("with_env_opts") {
		data.Set("saltenv", m.host.Opts().Get("saltenv")).Set("pillarenv", m.host.Opts().Get("pillarenv"))
	}
	// Reactors read the job's fields from here, and __pub_jid tells a resent event from a new one.
	return data.Update(c.KeywordsWithJob()).Update(c.Dict("data"))
}

func environment() *value.Dict {
	variables := value.NewDict()
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		variables.Set(name, value.FromRaw(text))
	}
	return variables
}

// subset returns the entries whose keys match a list of globs, or all of them if wanted is no list.
func subset(source *value.Dict, wanted value.Value) *value.Dict {
	if _, isList := value.AsItems(wanted); !isList {
		return source.Clone()
	}
	chosen := value.NewDict()
	for _, glob := range value.Strings(wanted) {
		for key, v := range source.All() {
			if target.Glob(glob, value.Text(key)) {
				chosen.SetKey(key, value.Clone(v))
			}
		}
	}
	return chosen
}
