package packages

import (
	"context"
	"slices"

	"brine/agent/system/program"
	"brine/agent/system/tool"
	"brine/internal/value"
)

// Candidates gives the version of each package that installing it would bring, if there is one.
func (m *Manager) Candidates(ctx context.Context, names []string, o *Options) (map[string]string, error) {
	if err := checkNames(names); err != nil || len(names) == 0 {
		return nil, err
	}
	if err := m.refreshOnce(ctx, o); err != nil {
		return nil, err
	}
	found, err := m.provider.candidates(ctx, names, *o)
	if err != nil {
		return nil, err
	}
	candidates := map[string]string{}
	for _, name := range names {
		candidates[name] = found[m.Normalize(name)]
	}
	return candidates, nil
}

// Latest is Candidates without those that are installed in that version, or a newer one.
func (m *Manager) Latest(ctx context.Context, names []string, o *Options) (map[string]string, error) {
	latest, err := m.Candidates(ctx, names, o)
	if err != nil {
		return nil, err
	}
	inventory, err := m.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	for name, candidate := range latest {
		if slices.ContainsFunc(inventory.Installed[m.Normalize(name)], func(have string) bool { return m.Compare(have, candidate, false) >= 0 }) {
			latest[name] = ""
		}
	}
	return latest, nil
}

// Available gives the versions in the repositories, newest first. With no names it gives all packages.
func (m *Manager) Available(ctx context.Context, names []string, o Options) (Versions, error) {
	if err := checkNames(names); err != nil {
		return nil, err
	}
	return m.provider.available(ctx, names, o)
}

// Upgrades gives the version that an upgrade would bring each package to.
func (m *Manager) Upgrades(ctx context.Context, o *Options) (map[string]string, error) {
	if err := m.refreshOnce(ctx, o); err != nil {
		return nil, err
	}
	return m.provider.upgrades(ctx, *o)
}

// Provided reports whether name is no package of its own, and an installed package stands for it.
func (m *Manager) Provided(ctx context.Context, name string, o *Options) (bool, error) {
	inventory, err := m.Inventory(ctx)
	if err != nil {
		return false, err
	}
	provided := slices.Contains(inventory.provided, name)
	if !m.IsApt() {
		out, err := tool.Run(ctx, "rpm", "--query", "--whatprovides", name)
		if err != nil {
			return false, err
		}
		provided = out.OK()
	}
	if !provided {
		return false, nil
	}
	candidates, err := m.Candidates(ctx, []string{name}, o)
	return candidates[name] == "", err
}

// Unneeded lists what Autoremove would remove.
func (m *Manager) Unneeded(ctx context.Context) ([]string, error) { return m.provider.unneeded(ctx) }

// Owner names the package that a file belongs to, or is empty.
func (m *Manager) Owner(ctx context.Context, path string) (string, error) {
	if err := program.Operands("path", path); err != nil {
		return "", err
	}
	return m.provider.owner(ctx, path)
}

// Files lists the files of an installed package.
func (m *Manager) Files(ctx context.Context, name string) ([]string, error) {
	if err := checkNames([]string{name}); err != nil {
		return nil, err
	}
	return m.provider.files(ctx, name)
}

// Info describes installed packages, or with no names all of them.
func (m *Manager) Info(ctx context.Context, names []string) (*value.Dict, error) {
	if err := checkNames(names); err != nil {
		return nil, err
	}
	return m.provider.info(ctx, names)
}
