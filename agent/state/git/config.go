package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/gitcli"
	"brine/internal/value"
)

func configured(ctx context.Context, s *step.Step) (*gitcli.Repo, error) {
	if s.Bool("global") {
		return gitcli.Open(ctx, "", s.Text("user"))
	}
	if !s.Bool("repo") {
		return nil, errors.New("Non-global config options require the 'repo' argument to be set")
	}
	return gitcli.Open(ctx, s.Text("repo"), s.Text("user"))
}

func configSet(ctx context.Context, s *step.Step) (step.Result, error) {
	wanted, err := gitcli.ConfigValues(s.Call)
	if err != nil {
		return step.Result{}, err
	}
	repo, err := configured(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	current, err := repo.Config(ctx, s.Name())
	// In a dry run, an earlier state may be going to make the repository.
	if err != nil && (!s.Test || repo.Holds(".")) {
		return step.Result{}, err
	}
	key, shown := "'"+s.Name()+"'", "'"+s.Text("value")+"'"
	if s.Bool("global") {
		key = "Global key " + key
	}
	if s.Value("multivar") != nil {
		shown = value.Repr(value.FromStrings(wanted))
	}
	if slices.Equal(current, wanted) {
		return step.Unchanged(key + " is already set to " + shown), nil
	}
	change, verb := value.NewDict().Set("old", nil).Set("new", value.FromStrings(wanted)), "added as "
	if current != nil {
		change.Set("old", value.FromStrings(current))
		verb = "set to "
	}
	if s.Test {
		return step.Planned(key+" would be "+verb+shown, change), nil
	}
	if err := repo.SetConfig(ctx, s.Name(), wanted, false); err != nil {
		return step.Result{}, fmt.Errorf("Failed to set %s to %s: %w", strings.Replace(key, "Global", "global", 1), shown, err)
	}
	return step.Changed(key+" was "+verb+shown, value.NewDict().Set(s.Name(), change)), nil
}

func configUnset(ctx context.Context, s *step.Step) (step.Result, error) {
	repo, err := configured(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	var narrowing []string
	if s.Value("value_regex") != nil {
		narrowing = []string{s.Text("value_regex")}
	}
	matches, err := repo.ConfigMatching(ctx, append([]string{"^" + strings.Trim(s.Name(), "^$") + "$"}, narrowing...)...)
	if matches.Len() == 0 {
		if s.Test && !repo.Holds(".") {
			err = nil
		}
		return step.Unchanged("No matching keys are set"), err
	}
	var several []string
	for key, values := range matches.All() {
		if texts := value.Strings(values); len(texts) > 1 && !s.Bool("all") {
			several = append(several, value.Text(key)+" ("+strings.Join(texts, ", ")+")")
		}
	}
	switch listed := " (set 'all' to True to force removal): " + strings.Join(several, "; "); {
	case several != nil && narrowing != nil:
		return step.Result{}, errors.New("Multiple values are matched by value_regex for the following keys" + listed)
	case several != nil:
		return step.Result{}, errors.New("Multivar(s) matched by the key expression" + listed)
	case s.Test:
		return step.Planned(fmt.Sprintf("%d key(s) would have value(s) unset", matches.Len()), matches), nil
	}
	for _, key := range matches.Keys() {
		if err := repo.UnsetConfig(ctx, value.Text(key), narrowing...); err != nil {
			return step.Result{}, fmt.Errorf("Failed to unset '%s': %w", value.Text(key), err)
		}
	}
	return step.Changed("Value(s) successfully unset", matches), nil
}
