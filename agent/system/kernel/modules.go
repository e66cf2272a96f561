package kernel

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/internal/value"
)

// Canonical is a module's name as the kernel writes it, without any parameters that follow.
func Canonical(module string) string {
	name, _, _ := strings.Cut(strings.Join(strings.Fields(module), " "), " ")
	return strings.ReplaceAll(name, "-", "_")
}

// Modules is the kernel's modules, and the file that lists those to load at boot.
type Modules struct{ Config string }

// ModulesOf returns the modules of a machine with these grains.
func ModulesOf(grains *value.Dict) Modules {
	if grains.Has("systemd") || grains.Str("init") == "systemd" {
		return Modules{"/etc/modules-load.d/salt_managed.conf"}
	}
	return Modules{"/etc/modules"}
}

// Table returns lsmod's rows: name, size, count of users, and perhaps their names.
func (Modules) Table(ctx context.Context) (rows [][]string, err error) {
	text, err := program.Output(ctx, "lsmod")
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 2 && words[0] != "Module" {
			rows = append(rows, words)
		}
	}
	return rows, err
}

// Loaded names the modules that are loaded, in order.
func (m Modules) Loaded(ctx context.Context) (names []string, err error) {
	rows, err := m.Table(ctx)
	for _, row := range rows {
		names = append(names, row[0])
	}
	slices.Sort(names)
	return names, err
}

// Persistent names the modules that are loaded at boot.
func (m Modules) Persistent() (names []string, err error) {
	file, err := conffile.Load(m.Config)
	if err != nil {
		return nil, err
	}
	for _, line := range file.Lines {
		if name := Canonical(line); name != "" && name[0] != '#' {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func moduleFolder() string {
	release, _ := Get("kernel.osrelease")
	return filepath.Join("/lib/modules", release)
}

func moduleName(path string) string {
	if name, _, isModule := strings.Cut(filepath.Base(path), ".ko"); isModule {
		return Canonical(name)
	}
	return ""
}

// BuiltIn names the modules that are part of the kernel.
func (Modules) BuiltIn() (names []string) {
	data, _ := os.ReadFile(filepath.Join(moduleFolder(), "modules.builtin"))
	for path := range strings.FieldsSeq(string(data)) {
		names = append(names, moduleName(path))
	}
	return names
}

// Available names the modules that the running kernel has, in order.
func (m Modules) Available() []string {
	names := m.BuiltIn()
	_ = fs.WalkDir(os.DirFS(moduleFolder()), ".", func(path string, _ fs.DirEntry, _ error) error {
		if name := moduleName(path); name != "" {
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Load loads a module, and with persist lists it for the next boot. It names those that changed.
func (m Modules) Load(ctx context.Context, module string, persist bool) ([]string, error) {
	return m.change(ctx, module, append([]string{"modprobe", "--"}, strings.Fields(module)...), persist, func(file *conffile.File) {
		if slices.ContainsFunc(file.Lines, func(line string) bool { return Canonical(line) == Canonical(module) }) {
			return
		}
		file.Put(module, func(line string) bool { return strings.HasPrefix(line, "#") && strings.TrimSpace(line[1:]) == module })
	})
}

// Remove unloads a module, and with persist comments it out or deletes its line. It names those that changed.
func (m Modules) Remove(ctx context.Context, module string, persist, comment bool) ([]string, error) {
	var command []string
	if loaded, _ := m.Loaded(ctx); !persist || slices.Contains(loaded, Canonical(module)) {
		command = []string{"rmmod", "--", Canonical(module)}
	}
	return m.change(ctx, module, command, persist, func(file *conffile.File) {
		lists := func(line string) bool { return Canonical(line) == Canonical(module) }
		for i, line := range file.Lines {
			if comment && lists(line) {
				file.Lines[i] = "#" + line
			}
		}
		file.Remove(lists)
	})
}

func (m Modules) change(ctx context.Context, module string, command []string, persist bool, edit func(*conffile.File)) (changed []string, err error) {
	if err := conffile.OneLine(module); err != nil {
		return nil, err
	}
	before, err := m.Loaded(ctx)
	if err == nil && command != nil {
		err = program.Do(ctx, command...)
	}
	if err != nil {
		return nil, err
	}
	after, err := m.Loaded(ctx)
	changed = slices.DeleteFunc(slices.Concat(before, after), func(name string) bool { return slices.Contains(before, name) == slices.Contains(after, name) })
	if persist && err == nil {
		var file *conffile.File
		if file, err = conffile.Load(m.Config); err != nil {
			return changed, err
		}
		if edit(file); file.Changed() {
			changed = append(changed, Canonical(module))
		}
		file.Folders = &safefile.Perms{}
		err = file.Save()
	}
	slices.Sort(changed)
	return slices.Compact(changed), err
}
