package config

import (
	"os"
	"path/filepath"
	"strings"

	"brine/internal/platform"
	"brine/internal/value"
)

// DefaultRoot is root_dir unless it is set, and DefaultDir the configuration folder unless -c names another.
var (
	DefaultRoot = defaultRoot()
	DefaultDir  = filepath.Join(DefaultRoot, dirBelowRoot)
)

// DefaultMinionLog is where a minion logs unless its configuration says otherwise.
func DefaultMinionLog() string { return filepath.Join(DefaultRoot, "var", "log", "salt", roleMinion) }

// systemDefaults are the defaults in which Salt on a system differs from Salt on Linux.
func systemDefaults(system platform.System, root, role string) *value.Dict {
	differing := value.NewDict()
	if system != platform.Linux && role == roleMinion {
		differing.Set("enable_fqdns_grains", value.Bool(false))
	}
	if system != platform.Windows {
		return differing
	}
	base := func(name string) *value.Dict {
		return value.NewDict().Set("base", value.FromStrings([]string{root + `\srv\` + name, root + `\srv\spm\` + name}))
	}
	if role == roleMinion {
		differing.Set("master_tries", value.Int(-1))
	}
	return differing.SetStr("root_dir", root).SetStr("pki_dir", root+`\conf\pki\`+role).SetStr("cachedir", root+`\var\cache\salt\`+role).
		SetStr("extension_modules", root+`\var\cache\salt\`+role+`\extmods`).SetStr("sock_dir", root+`\var\run\salt\`+role).
		SetStr("log_file", root+`\var\log\salt\`+role).SetStr("pidfile", root+`\var\run\salt-`+role+".pid").
		Set("file_roots", base("salt")).Set("pillar_roots", base("pillar"))
}

// path puts a setting under root, unless it is there already.
func (r *reader) path(root, key string) string {
	path := r.text(key)
	if platform.IsWindows {
		path = windowsPath(DefaultRoot, root, path)
	} else if path != root && !strings.HasPrefix(path, root+string(os.PathSeparator)) {
		path = filepath.Join(root, path)
	}
	path = filepath.Clean(path)
	r.opts.SetStr(key, path)
	return path
}

// windowsPath moves under root what has no drive, or lies under the usual root. Any other path stays where it is.
func windowsPath(usual, root, path string) string {
	path, root, usual = strings.ReplaceAll(path, "/", `\`), strings.TrimRight(root, `\`), strings.TrimRight(usual, `\`)
	isBelow := func(dir string) bool {
		return len(path) >= len(dir) && strings.EqualFold((path + `\`)[:len(dir)+1], dir+`\`)
	}
	switch {
	case isBelow(usual) && (!isBelow(root) || len(usual) > len(root)):
		return root + path[len(usual):]
	case strings.HasPrefix(path, `\\`) || len(path) > 1 && path[1] == ':':
		return path
	}
	return root + `\` + strings.TrimLeft(path, `\`)
}
