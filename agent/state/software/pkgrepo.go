package software

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/packages"
	"brine/agent/system/repos"
	"brine/agent/system/tool"
	"brine/internal/function"
	"brine/internal/value"
)

const repoCaveat = " This may cause pkg states to behave differently than stated if this action is repeated without test=True, " +
	"due to the differences in the configured repositories."

func pkgrepoStates() []step.Function {
	lacks := lacking(lacksPackages, lacksSource("key_url"), func(s *step.Step) string {
		// Each family passes over the other's kind.
		kind := map[string]string{"Debian": "ppa", "RedHat": "copr"}[s.Grains.Str("os_family")]
		if kind != "" && s.Bool(kind) {
			return repos.Lacks(kind)
		}
		return repos.Lacks(s.Name())
	})
	return []step.Function{{
		Name: "pkgrepo.managed", Doc: "Ensures that a repository is configured. For dnf, other keywords go into its file.", Apply: repoManaged, Lacks: lacks,
		Params: named(slices.Concat(function.Params(text("ppa"), text("copr"), text("humanname"),
			function.Optional("allow_insecure_key", function.Bool, yes)), repos.Params())...),
	}, {
		Name: "pkgrepo.absent", Doc: "Ensures that a repository is not configured, and with keyid that its key goes too.", Apply: repoAbsent, Lacks: lacks,
		Params: named(text("ppa"), text("copr"), text("keyid"), function.Optional("aptkey", function.Bool, yes), text("keydir"),
			anything("basedir"), function.Lacking("keyid_ppa", no), passedOver()),
	}}
}

func openRepos(s *step.Step) (repos.Store, error) {
	return repos.Open(machineOf(s), step.Shared[packages.Memory](s.Run), tool.List(s.Value("basedir")))
}

// repoSettings gathers the arguments in the order of the state, which is that of a new .repo file.
func repoSettings(s *step.Step) (*value.Dict, error) {
	switch {
	case s.Keywords.Has("repo"):
		return nil, errors.New("'repo' is not a supported argument for this state. The 'name' argument is probably what was intended.")
	case s.Value("enabled") != nil && s.Value("disabled") != nil:
		return nil, errors.New("Only one of enabled/disabled is allowed")
	case !s.Bool("allow_insecure_key") && strings.HasPrefix(strings.TrimSpace(s.Text("key_url")), "http:"):
		return nil, errors.New("Cannot have 'key_url' using http with 'allow_insecure_key' set to False")
	}
	own := strings.Fields("name ppa copr humanname allow_insecure_key enabled disabled")
	settings := value.NewDict()
	for _, key := range value.Strings(value.NewList(s.Low.Keys()...)) {
		if s.Keywords.Has(key) {
			settings.Set(key, s.Keywords.Get(key))
		} else if s.Declares(key) && !slices.Contains(own, key) {
			settings.Set(key, s.Value(key))
		}
	}
	if settings.SetStr("name", s.Name()); s.Bool("humanname") {
		settings.SetStr("name", s.Text("humanname"))
	}
	enabled := !tool.IsTrue(s.Value("disabled")) && (s.Value("enabled") == nil || tool.IsTrue(s.Value("enabled")))
	return settings.Set("enabled", value.Bool(enabled)), nil
}

// repoChanges compares two accounts of a repository under the keys of a third.
func repoChanges(name string, before, after, keys *value.Dict) *value.Dict {
	changes := value.NewDict()
	for key := range keys.All() {
		if key := value.Text(key); before != nil && key != "file" && !value.Equal(before.Get(key), after.Get(key)) {
			changes.Set(key, value.NewDict().Set("new", after.Get(key)).Set("old", before.Get(key)))
		}
	}
	if changes.Len() == 0 {
		changes.SetStr("repo", name)
	}
	return changes
}

func repoManaged(ctx context.Context, s *step.Step) (step.Result, error) {
	settings, err := repoSettings(s)
	if err != nil {
		return step.Result{}, err
	}
	store, err := openRepos(s)
	if err != nil {
		return step.Result{}, err
	}
	name := s.Name()
	before, err := store.Compare(name, settings)
	switch {
	case err != nil:
		return step.Result{}, fmt.Errorf("Failed to examine repo '%s': %w", name, err)
	case before.Same:
		return step.Unchanged(fmt.Sprintf("Package repo '%s' already configured", name)), nil
	case s.Test:
		return step.Planned(fmt.Sprintf("Package repo '%s' would be configured.%s", name, repoCaveat),
			repoChanges(name, before.Current, before.Wanted, before.Wanted)), nil
	}
	if _, err := store.Set(ctx, name, settings); err != nil {
		return step.Result{}, fmt.Errorf("Failed to configure repo '%s': %w", name, err)
	}
	after, err := store.Compare(name, settings)
	if err != nil {
		return step.Result{}, fmt.Errorf("Failed to confirm config of repo '%s': %w", name, err)
	}
	return step.Changed(fmt.Sprintf("Configured package repo '%s'", name), repoChanges(name, before.Current, after.Current, before.Wanted)), nil
}

func repoAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	store, err := openRepos(s)
	if err != nil {
		return step.Result{}, err
	}
	name := s.Name()
	if s.Bool("keyid") && s.Grains.Str("os_family") != "Debian" {
		return step.Result{}, errors.New("Repo key management is not implemented for this platform")
	}
	switch present, err := store.Has(name); {
	case err != nil:
		return step.Result{}, fmt.Errorf("Failed to configure repo '%s': %w", name, err)
	case !present:
		return step.Unchanged("Package repo " + name + " is absent"), nil
	case s.Test:
		return step.Planned(fmt.Sprintf("Package repo '%s' will be removed.%s", name, repoCaveat), nil), nil
	}
	if _, err := store.Delete(ctx, name); err != nil {
		return step.Result{}, err
	}
	result := step.Changed("Removed repo "+name, value.NewDict().SetStr("repo", name))
	if id := s.Text("keyid"); id != "" {
		keys := repos.Keys{Machine: machineOf(s), AptKey: s.Bool("aptkey"), Keyring: s.Text("keydir")}
		if err := keys.Delete(ctx, id); err != nil {
			return failed(result.Comment+", but failed to remove key: "+err.Error(), result.Changes), nil
		}
		result.Comment += ", and keyid " + id
		result.Changes.SetStr("keyid", id)
	}
	return result, nil
}
