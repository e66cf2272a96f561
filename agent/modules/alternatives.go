package modules

import (
	"context"

	"brine/agent/system/alternatives"
	"brine/internal/function"
	"brine/internal/value"
)

// alternativesAction declares a function that returns what update-alternatives says, and fails the job if that fails.
func alternativesAction(action, doc string, params, operands []string) function.Function {
	return function.Function{Name: "alternatives." + action, Doc: doc, Params: softwareTexts(params...), Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
		words := make([]string, len(operands))
		for i, name := range operands {
			words[i] = c.Text(name)
		}
		out, err := alternatives.Run(ctx, "--"+action, words...)
		if c.Retcode = out.Status; !out.OK() {
			return value.Str(out.Complaint()), err
		}
		return value.Str(out.Stdout), err
	}}
}

func alternativesPath(path string, err error) (value.Value, error) {
	if path == "" {
		return no, err
	}
	return value.Str(path), err
}

func alternativesFunctions() []function.Function {
	name, choice := []string{"name"}, []string{"name", "path"}
	return []function.Function{
		alternativesAction("display", "Describes an alternative.", name, name),
		alternativesAction("auto", "Makes an alternative follow the highest priority.", name, name),
		alternativesAction("set", "Points an alternative to one of its choices.", choice, choice),
		alternativesAction("remove", "Removes one of an alternative's choices.", choice, choice),
		alternativesAction("install", "Adds a choice to an alternative.", []string{"name", "link", "path", "priority"}, []string{"link", "name", "path", "priority"}),
		{Name: "alternatives.show_link", Doc: "Gives an alternative's generic name, or False.", Params: softwareTexts(name...),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				return alternativesPath(alternatives.Link(c.Text("name")))
			}},
		{Name: "alternatives.show_current", Doc: "Gives the path that an alternative points to, or False.", Params: softwareTexts(name...),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				return alternativesPath(alternatives.Current(c.Text("name")), nil)
			}},
		{Name: "alternatives.check_exists", Doc: "Reports whether a path is one of an alternative's choices.", Params: softwareTexts(choice...),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				return softwareFlag(alternatives.Registered(ctx, c.Text("name"), c.Text("path")))
			}},
		{Name: "alternatives.check_installed", Doc: "Reports whether an alternative points to a path.", Params: softwareTexts(choice...),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				return value.Bool(alternatives.Current(c.Text("name")) == c.Text("path")), nil
			}},
	}
}
