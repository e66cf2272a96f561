package grains

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"strings"

	"brine/internal/value"
)

func (m machine) system() *value.Dict {
	secureBoot := false
	if found, _ := fs.Glob(m.root, "sys/firmware/efi/efivars/SecureBoot-*"); len(found) == 1 {
		secureBoot = strings.HasSuffix(m.read(found[0]), "\x01")
	}
	grains := value.NewDict().SetStr("init", m.initSystem()).SetStr("ps", "ps -efHww").Set("kernelparams", m.kernelParams()).
		Set("efi", value.Bool(m.exists("sys/firmware/efi/efivars"))).Set("efi-secure-boot", value.Bool(secureBoot)).
		Set("transactional", value.Bool(find("transactional-update") != ""))
	if id := cmp.Or(m.read("etc/machine-id"), m.read("var/lib/dbus/machine-id")); id != "" {
		grains.SetStr("machine_id", id)
	}
	return grains
}

func (m machine) initSystem() string {
	if m.exists("run/systemd/system") {
		return "systemd"
	}
	args := strings.Split(m.read("proc/1/cmdline"), "\x00")
	if strings.HasSuffix(args[0], "bin/init") {
		program := strings.ToLower(m.read(strings.TrimPrefix(args[0], "/")))
		for _, name := range []string{"upstart", "sysvinit", "systemd"} {
			if strings.Contains(program, name) {
				return name
			}
		}
	}
	for _, arg := range args {
		switch name := path.Base(arg); name {
		case "supervisord", "dumb-init", "tini", "runit":
			return name
		case "my_init":
			return "runit"
		}
	}
	return "unknown"
}

func (m machine) kernelParams() value.Value {
	quoted := false
	words := strings.FieldsFunc(m.read("proc/cmdline"), func(c rune) bool {
		quoted = quoted != (c == '"')
		return c == ' ' && !quoted
	})
	params := value.NewList()
	for _, word := range words {
		parts := strings.Split(strings.ReplaceAll(word, `"`, ""), "=")
		param := value.Tuple{value.Str(parts[0]), nil}
		if len(parts) == 2 {
			param[1] = value.Str(parts[1])
		}
		params.Append(param)
	}
	return params
}

func systemdGrains(ctx context.Context) *value.Dict {
	if find("localectl") == "" {
		return nil
	}
	first, features, _ := strings.Cut(ask(ctx, "systemctl", "--version"), "\n")
	words := strings.Fields(first)
	if len(words) < 2 || words[0] != "systemd" {
		return nil
	}
	features, _, _ = strings.Cut(features, "\n")
	return value.NewDict().Set("systemd", value.NewDict().SetStr("version", words[1]).SetStr("features", features))
}

func selinuxGrains(ctx context.Context) *value.Dict {
	mode := ask(ctx, "getenforce")
	if mode == "" {
		return nil
	}
	return value.NewDict().Set("selinux", value.NewDict().Set("enabled", value.Bool(mode != "Disabled")).SetStr("enforced", mode))
}
