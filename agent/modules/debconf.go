package modules

import (
	"context"
	"strings"

	"brine/agent/system/debconf"
	"brine/internal/function"
	"brine/internal/value"
)

func (m *Modules) debconfFunctions() []function.Function {
	return []function.Function{{
		Name: "debconf.get_selections", Doc: "Maps each package to its questions, with their types and answers.",
		Params: function.Params(function.Optional("fetchempty", function.Bool, yes)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return debconfSelections(ctx, c.Bool("fetchempty"))
		},
	}, {
		Name: "debconf.show", Doc: "Lists a package's questions, with their types and answers.", Params: softwareTexts("name"),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			all, err := debconfSelections(ctx, true)
			return all.Get(c.Text("name")), err
		},
	}, {
		Name: "debconf.set", Doc: "Answers one question.", Params: append(softwareTexts("package", "question", "type", "value"), function.Rest("extra")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			answer := strings.Join(append([]string{c.Text("value")}, value.Strings(value.NewList(c.Rest...))...), " ")
			if c.Text("type") == "boolean" {
				answer = strings.ToLower(answer)
			}
			return yes, debconf.Set(ctx, debconf.Answer{Package: c.Text("package"), Question: c.Text("question"), Type: c.Text("type"), Value: answer})
		},
	}, {
		Name: "debconf.set_file", Doc: "Stores the answers in a selections file.", Params: append(softwareTexts("path"), softwareSaltenv(), function.Keywords("kwargs")),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return yes, debconf.SetFile(ctx, m.toolMachine(c), c.Text("path"))
		},
	}}
}

func debconfSelections(ctx context.Context, withEmpty bool) (*value.Dict, error) {
	answers, err := debconf.Answers(ctx)
	all := value.NewDict()
	for _, a := range answers {
		if withEmpty || a.Value != "" {
			all.Set(a.Package, value.NewList(append(all.Items(a.Package), value.FromStrings([]string{a.Question, a.Type, a.Value}))...))
		}
	}
	return all, err
}
