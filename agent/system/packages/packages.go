// Package packages installs and removes the system's packages, through apt or dnf.
package packages

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"brine/agent/system/tool"
	"brine/internal/lack"
	"brine/internal/target"
	"brine/internal/value"
)

// provider is one package manager. The names that it is given have been checked.
type provider interface {
	// database lists the files that change whenever the installed packages do.
	database() []string
	inventory(ctx context.Context) (*Inventory, error)
	// normalize drops an architecture that goes without saying.
	normalize(name string) string
	compare(a, b string) int
	refresh(ctx context.Context, o Options) (value.Value, error)
	// candidates gives the version of each package that installing it would bring.
	candidates(ctx context.Context, names []string, o Options) (map[string]string, error)
	// available gives the versions in the repositories, newest first.
	available(ctx context.Context, names []string, o Options) (Versions, error)
	upgrades(ctx context.Context, o Options) (map[string]string, error)
	// inspect reads the name and version of a package file.
	inspect(ctx context.Context, path string) (Target, error)
	// install returns what the package manager complained of.
	install(ctx context.Context, how method, targets []Target, o Options) (complaint string, err error)
	remove(ctx context.Context, targets []Target, purge bool, o Options) (tool.Output, error)
	upgrade(ctx context.Context, names []string, o Options) (tool.Output, error)
	autoremove(ctx context.Context, purge bool) (tool.Output, error)
	unneeded(ctx context.Context) ([]string, error)
	holds(ctx context.Context, installed *Inventory) ([]string, error)
	// setHold returns the states that the package went from and to.
	setHold(ctx context.Context, name string, hold bool) (Change, error)
	owner(ctx context.Context, path string) (string, error)
	files(ctx context.Context, name string) ([]string, error)
	info(ctx context.Context, names []string) (*value.Dict, error)
}

// Memory is what is learnt once for all of a state run. The zero value is ready to use.
type Memory struct {
	mutex     sync.Mutex
	inventory *Inventory
	stamp     string
	// refreshAsked is set by the first state that wants fresh lists, and refreshDue lasts until they are.
	refreshAsked, refreshDue bool
}

// Manager is the machine's package manager.
type Manager struct {
	provider provider
	machine  tool.Machine
	memory   *Memory
}

// Lacks names the provider that a machine with these grains needs, if brine has none.
func Lacks(grains *value.Dict) string {
	switch family := grains.Str("os_family"); {
	case family == "RedHat" && grains.Int("osmajorrelease") > 0 && grains.Int("osmajorrelease") < 8:
		return "the package provider yum (brine has apt and dnf)"
	case family == "Debian" || family == "RedHat":
		return ""
	default:
		return fmt.Sprintf("a package provider for os_family '%s' (brine has apt and dnf)", family)
	}
}

// New picks the provider by the machine's grains.
func New(machine tool.Machine, memory *Memory) (*Manager, error) {
	if missing := Lacks(machine.Grains); missing != "" {
		return nil, lack.Errorf("brine lacks %s", missing)
	}
	m := &Manager{provider: apt{machine}, machine: machine, memory: memory}
	if machine.Family() == "RedHat" {
		m.provider = dnf{machine}
	}
	return m, nil
}

// IsApt tells the providers apart, where Salt's answers differ between them.
func (m *Manager) IsApt() bool {
	_, ok := m.provider.(apt)
	return ok
}

// Versions maps package names to versions. Only rpm installs several at once.
type Versions map[string][]string

// Of returns a package's versions as one text, which is empty if it has none.
func (v Versions) Of(name string) string { return strings.Join(v[name], ",") }

// Has reports whether the package is listed.
func (v Versions) Has(name string) bool { return len(v[name]) > 0 }

// Names lists the packages in order.
func (v Versions) Names() []string { return slices.Sorted(maps.Keys(v)) }

// Matching lists the packages that a name, which may hold wildcards, stands for.
func (v Versions) Matching(pattern string) []string {
	if strings.Contains(pattern, "*") {
		return slices.DeleteFunc(v.Names(), func(name string) bool { return !target.Glob(pattern, name) })
	}
	if v.Has(pattern) {
		return []string{pattern}
	}
	return nil
}

func (v Versions) add(name, version string) {
	if !slices.Contains(v[name], version) {
		v[name] = append(v[name], version)
	}
}

// Inventory is the package database at one moment. It is only read.
type Inventory struct {
	Installed Versions
	// Removed packages have left their configuration behind.
	Removed Versions
	// PurgeDesired packages are installed, and selected to be purged.
	PurgeDesired Versions
	// provided holds the virtual names of installed Debian packages, and held the names of those on hold.
	provided, held []string
}

// Inventory lists the packages. It asks the package manager again only once the database has changed.
func (m *Manager) Inventory(ctx context.Context) (*Inventory, error) {
	m.memory.mutex.Lock()
	defer m.memory.mutex.Unlock()
	var stamp strings.Builder
	for _, path := range m.provider.database() {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, info.Size(), info.ModTime().UnixNano())
		}
	}
	if m.memory.inventory == nil || m.memory.stamp != stamp.String() {
		inventory, err := m.provider.inventory(ctx)
		if err != nil {
			return nil, err
		}
		m.memory.inventory, m.memory.stamp = inventory, stamp.String()
	}
	return m.memory.inventory, nil
}

// inventoryAfterChange does not trust the database's times, which may be coarse.
func (m *Manager) inventoryAfterChange(ctx context.Context) (*Inventory, error) {
	m.memory.mutex.Lock()
	m.memory.inventory = nil
	m.memory.mutex.Unlock()
	return m.Inventory(ctx)
}

// RefreshDue reports whether a state should refresh the lists before it uses them. A state that
// does not say, with None, does so only if none has since the run's first such state.
func (m *Manager) RefreshDue(asked value.Value) bool {
	m.memory.mutex.Lock()
	defer m.memory.mutex.Unlock()
	if !m.memory.refreshAsked {
		m.memory.refreshAsked, m.memory.refreshDue = true, true
	}
	return tool.IsTrue(asked) || m.memory.refreshDue && asked != value.Bool(false)
}

// Refresh fetches the repositories' lists, and returns Salt's account of it.
func (m *Manager) Refresh(ctx context.Context, o Options) (value.Value, error) {
	m.memory.mutex.Lock()
	m.memory.refreshDue = false
	m.memory.mutex.Unlock()
	return m.provider.refresh(ctx, o)
}

// refreshOnce does the refresh that o asks for, and takes the request out of o.
func (m *Manager) refreshOnce(ctx context.Context, o *Options) error {
	if !o.Refresh {
		return nil
	}
	o.Refresh = false
	_, err := m.Refresh(ctx, *o)
	return err
}

// Normalize drops from a name the architecture that goes without saying.
func (m *Manager) Normalize(name string) string { return m.provider.normalize(name) }
