package software

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/debconf"
	"brine/internal/function"
	"brine/internal/sls"
	"brine/internal/value"
)

func debconfStates() []step.Function {
	return []step.Function{{
		Name: "debconf.set", Doc: "Ensures a package's answers: data maps each question to its type and value.", Apply: debconfSet,
		Params: named(function.Required("data", function.Dict), passedOver()),
	}, {
		Name: "debconf.set_file", Doc: "Stores the answers in a selections file.", Apply: debconfSetFile,
		Params: named(function.Required("source", function.Text), text("template"), function.Optional("context", function.Dict, nil),
			function.Optional("defaults", function.Dict, nil), passedOver()),
		Lacks: lacking(lacksSource("source"), func(s *step.Step) string {
			if engine := s.Text("template"); engine != "" && engine != "jinja" {
				return "the template engine " + engine
			}
			return ""
		}),
	}}
}

func debconfSet(ctx context.Context, s *step.Step) (step.Result, error) {
	current, err := debconf.Answers(ctx)
	if err != nil {
		return step.Result{}, err
	}
	result := step.Changed("", value.NewDict())
	for question, item := range s.Dict("data").All() {
		fields, _ := item.(*value.Dict)
		if !fields.Has("type") || !fields.Has("value") {
			return failed(fmt.Sprintf("The answer to %s needs a type and a value", value.Text(question)), result.Changes), nil
		}
		answer := debconf.Answer{Package: s.Name(), Question: value.Text(question), Type: fields.Str("type"), Value: strings.TrimSpace(value.Text(fields.Get("value")))}
		if answer.Type == "boolean" {
			answer.Value = fmt.Sprint(fields.Bool("value") && !strings.EqualFold(answer.Value, "false"))
		}
		visible := answer.Value
		if answer.Type == "password" {
			visible = "(password hidden)"
		}
		switch {
		case slices.Contains(current, answer):
			result.Comment = "Unchanged answers: " + strings.TrimPrefix(result.Comment, "Unchanged answers: ") + answer.Question + " "
		case s.Test:
			result.Outcome = step.WouldChange
			result.Changes.SetStr(answer.Question, "New value: "+visible)
		default:
			if err := debconf.Set(ctx, answer); err != nil {
				return failed("Some settings failed to be applied: "+err.Error(), result.Changes), nil
			}
			result.Changes.SetStr(answer.Question, visible)
		}
	}
	if result.Changes.Len() == 0 {
		result.Comment = "All specified answers are already set"
	}
	return result, nil
}

func debconfSetFile(ctx context.Context, s *step.Step) (step.Result, error) {
	if s.Test {
		return step.Planned("Debconf selections would have been set.", nil), nil
	}
	selections, err := debconf.ReadFile(ctx, machineOf(s), s.Text("source"))
	if err == nil && s.Bool("template") {
		selections, err = s.RenderText(ctx, sls.File{
			Path: strings.TrimPrefix(s.Text("source"), "salt://"), Saltenv: s.Saltenv(), Source: []byte(selections),
			Context: value.NewDict().Update(s.Dict("defaults")).Update(s.Dict("context")),
		})
	}
	if err == nil {
		err = debconf.SetText(ctx, selections)
	}
	if err != nil {
		return step.Result{}, fmt.Errorf("Unable to set debconf selections from file: %w", err)
	}
	return step.Unchanged("Debconf selections were set."), nil
}
