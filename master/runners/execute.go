package runners

import (
	"cmp"
	"context"
	"slices"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/value"
)

func (r *Runners) execution() []function.Function {
	return []function.Function{{
		Name: "salt.execute", Doc: "Runs a function on minions and gives their returns; False for one that is silent.",
		Params: function.Params(function.Required("tgt", function.Any), function.Required("fun", function.Text), function.Optional("arg", function.List, nil),
			function.Optional("timeout", function.Number, nil), function.Optional("tgt_type", function.Text, value.Str("glob")),
			function.Optional("ret", function.Text, value.Str("")), function.Optional("jid", function.Text, value.Str("")), function.Optional("kwarg", function.Dict, nil)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			return r.returnsOf(ctx, client.Job{
				Target: c.Value("tgt"), TargetType: c.Text("tgt_type"), Fun: c.Value("fun"), Arg: function.JoinArgs(c.Items("arg"), c.Dict("kwarg")),
				Timeout: c.Seconds("timeout"), Returner: c.Text("ret"), JID: c.Text("jid"),
			})
		},
	}, {
		Name: "survey.hash", Doc: "Runs a function on minions and pools those that return the same, the largest pool first.", Run: r.survey,
		Params: function.Params(function.Required("tgt", function.Text), function.Required("fun", function.Text), function.Rest("args"),
			function.Optional("survey_sort", function.Text, value.Str("down")), function.Optional("tgt_type", function.Text, value.Str("compound")), function.Keywords("kwargs")),
	}}
}

// returnsOf runs a job and gives each minion's return in order of their ids, with False for the silent.
func (r *Runners) returnsOf(ctx context.Context, job client.Job) (*value.Dict, error) {
	answers := map[string]value.Value{}
	var minions []string
	silent, err := r.ask(ctx, job, func(answer client.Return) {
		minions, answers[answer.Minion] = append(minions, answer.Minion), answer.Data.Get("return")
	})
	for _, minion := range silent {
		answers[minion] = value.Bool(false)
	}
	returns := value.NewDict()
	for _, minion := range slices.Sorted(slices.Values(append(minions, silent...))) {
		returns.Set(minion, answers[minion])
	}
	return returns, err
}

func (r *Runners) survey(ctx context.Context, c *function.Call) (value.Value, error) {
	returns, err := r.returnsOf(ctx, client.Job{Target: c.Value("tgt"), TargetType: c.Text("tgt_type"), Fun: c.Value("fun"), Arg: function.JoinArgs(c.Rest, c.Keywords)})
	pools := value.NewDict()
	for minion, returned := range returns.All() {
		pools.Set(value.Text(returned), value.NewList(append(pools.Items(value.Text(returned)), minion)...))
	}
	results := value.Strings(value.Tuple(pools.Keys()))
	slices.SortStableFunc(results, func(a, b string) int {
		if c.Text("survey_sort") == "up" {
			a, b = b, a
		}
		return cmp.Compare(len(pools.Items(b)), len(pools.Items(a)))
	})
	listed := value.NewList()
	for _, result := range results {
		listed.Append(value.NewDict().Set("pool", pools.Get(result)).SetStr("result", result))
	}
	return listed, err
}
