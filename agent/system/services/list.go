package services

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/tool"
)

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func unitFiles() []string {
	var names []string
	for _, folder := range []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/etc/systemd/system"} {
		entries, _ := os.ReadDir(folder) // no system has them all
		for _, entry := range entries {
			if name, typed := shortName(entry.Name()); typed {
				names = append(names, name)
			}
		}
	}
	return names
}

// initScripts lists the services that have a script and no unit.
func initScripts() []string {
	units := unitFiles()
	entries, _ := os.ReadDir("/etc/init.d") // newer systems have none
	var names []string
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode()&0o111 != 0 && !slices.Contains(units, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func scriptEnabled(name string) bool {
	links, _ := filepath.Glob("/etc/rc[2-5].d/S[0-9][0-9]" + name) // a bad pattern names no script
	return len(links) > 0
}

// All lists every service and unit.
func All() ([]string, error) {
	return sortedSet(append(unitFiles(), initScripts()...)), checkProvider()
}

// listed returns the units of one of systemctl's tables that have state in a column.
func listed(ctx context.Context, table string, column int, state string) ([]string, error) {
	if err := checkProvider(); err != nil {
		return nil, err
	}
	out, err := tool.Checked(tool.Run(ctx, "systemctl", "--full", "--plain", "--no-legend", "--no-pager", table))
	var names []string
	for _, line := range out.Lines() {
		if cells := strings.Fields(line); len(cells) > column && cells[column] == state {
			if name, typed := shortName(cells[0]); typed {
				names = append(names, name)
			}
		}
	}
	return sortedSet(names), err
}

// Running lists the units that run.
func Running(ctx context.Context) ([]string, error) { return listed(ctx, "list-units", 3, "running") }

// AtBoot lists the units that are "enabled", "disabled" or "static".
func AtBoot(ctx context.Context, state string) ([]string, error) {
	names, err := listed(ctx, "list-unit-files", 1, state)
	for _, script := range initScripts() {
		if state != "static" && scriptEnabled(script) == (state == "enabled") {
			names = append(names, script)
		}
	}
	return sortedSet(names), err
}

// Exists is Status's Available, but can also tell offline, by the files.
func (u Unit) Exists(ctx context.Context, dryRun bool) (bool, error) {
	if !Offline() {
		status, err := u.Status(ctx, dryRun)
		return status.Available, err
	}
	name, _ := shortName(u.full)
	if template, instance, ok := strings.Cut(name, "@"); ok {
		name = template + "@"
		if _, typed := shortName(instance); typed {
			name += filepath.Ext(instance)
		}
	}
	all, err := All()
	return slices.Contains(all, name), err
}
