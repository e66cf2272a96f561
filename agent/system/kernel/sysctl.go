// Package kernel reads and changes the kernel's settings and modules, now and for the next boot.
package kernel

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/agent/system/safefile"
)

const settings = "/proc/sys"

// swapped turns a setting's name into its path below /proc/sys, and back.
func swapped(name string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(name) }

func settingPath(name string) (string, error) {
	path := name
	if first := strings.IndexAny(name, "./"); first >= 0 && name[first] == '.' {
		path = swapped(name)
	}
	if info, err := os.Stat(filepath.Join(settings, path)); err != nil || info.IsDir() || !filepath.IsLocal(path) {
		return "", fmt.Errorf("sysctl %s does not exist", name)
	}
	return filepath.Join(settings, path), nil
}

// Get returns a setting's value.
func Get(name string) (string, error) {
	path, err := settingPath(name)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(path)
	return strings.TrimSuffix(string(data), "\n"), err
}

// Names lists the settings.
func Names() (names []string) {
	_ = fs.WalkDir(os.DirFS(settings), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, swapped(path))
		}
		return nil
	})
	return names
}

// Assign changes a setting until the next boot.
func Assign(name, setting string) error {
	path, err := settingPath(name)
	if err = cmp.Or(err, conffile.OneLine(setting)); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(setting+"\n"), 0); err != nil {
		return fmt.Errorf("sysctl -w failed: %w", err)
	}
	return nil
}

// Same reports whether two values differ only in their spacing.
func Same(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// DefaultConfig is the file that settings are kept in.
func DefaultConfig() string {
	if _, err := os.Stat("/run/systemd/system"); err == nil {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

// Config is a file of settings.
type Config struct{ *conffile.File }

// LoadConfig reads a file of settings, by default DefaultConfig.
func LoadConfig(path string) (Config, error) {
	file, err := conffile.Load(cmp.Or(path, DefaultConfig()))
	return Config{file}, err
}

// ParseSetting reads a line. A comment has no name.
func ParseSetting(line string) (name, setting string) {
	name, setting, found := strings.Cut(line, "=")
	if name = strings.TrimSpace(name); !found || strings.HasPrefix(name, "#") || strings.HasPrefix(name, ";") {
		return "", ""
	}
	return name, strings.TrimSpace(setting)
}

// Set puts a value on every line for a setting, and reports whether there was one.
func (c Config) Set(name, setting string) (listed bool) {
	written := name + " = " + setting
	for i, line := range c.Lines {
		if held, current := ParseSetting(line); held == name {
			if listed = true; !Same(current, setting) {
				c.Lines[i] = written
			}
		}
	}
	if !c.Exists {
		c.Lines, c.Folders = []string{"#", "# Kernel sysctl configuration", "#"}, &safefile.Perms{}
	}
	if !listed {
		c.Lines = append(c.Lines, written)
	}
	return listed
}

// Persist changes a setting now and in a file, and reports whether either differed. A value that
// the kernel refuses is not kept for the next boot.
func Persist(name, setting, path string) (changed bool, err error) {
	config, err := LoadConfig(path)
	if err != nil {
		return false, err
	}
	config.Set(name, setting)
	if current, err := Get(name); err != nil || !Same(current, setting) {
		if err := Assign(name, setting); err != nil {
			return false, err
		}
		// The kernel may show a value in another form, such as 16 for 0x10.
		now, _ := Get(name)
		changed = now != current
	}
	changed = changed || config.Changed()
	return changed, config.Save()
}
