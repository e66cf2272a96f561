// Package services starts, stops and enables services, through systemd.
package services

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/tool"
	"brine/internal/lack"
	"brine/internal/value"
)

const unitTypes = "service socket device mount automount swap target path timer"

// Lacks names the provider that a machine with these grains needs, if brine has none.
func Lacks(grains *value.Dict) string {
	if init := grains.Str("init"); init != "" && init != "systemd" && !grains.Has("systemd") {
		return fmt.Sprintf("a service provider for init '%s' (brine has systemd)", init)
	}
	return ""
}

// Offline reports whether systemd is installed but does not run the machine, as in an image being built.
func Offline() bool { return !tool.Booted() && tool.Installed("systemctl") }

func checkProvider() error {
	if !tool.Installed("systemctl") {
		return lack.Errorf("brine lacks a service provider for this machine: it has only systemd")
	}
	return nil
}

// Unit is one service, or a unit of another type.
type Unit struct {
	// Name is as it was given, with or without a type.
	Name string
	full string
}

// Named checks a name, and that systemd is there.
func Named(name string) (Unit, error) {
	if err := program.Operands("service name", name); err != nil {
		return Unit{}, err
	}
	if _, typed := shortName(name); typed {
		return Unit{name, name}, checkProvider()
	}
	return Unit{name, name + ".service"}, checkProvider()
}

// shortName drops ".service", and reports whether the name ends in any type of unit.
func shortName(file string) (string, bool) {
	return strings.TrimSuffix(file, ".service"), slices.Contains(strings.Fields(unitTypes), strings.TrimPrefix(filepath.Ext(file), "."))
}

func (u Unit) systemctl(ctx context.Context, args ...string) (tool.Output, error) {
	return tool.Run(ctx, slices.Concat([]string{"systemctl"}, args, []string{"--", u.full})...)
}

// Properties returns what systemd knows of the unit: the named properties, or all.
func (u Unit) Properties(ctx context.Context, names ...string) (*value.Dict, error) {
	args := []string{"show"}
	for _, name := range names {
		args = append(args, "--property="+name)
	}
	out, err := tool.Checked(u.systemctl(ctx, args...))
	properties := value.NewDict()
	for _, line := range out.Lines() {
		name, text, _ := strings.Cut(line, "=")
		properties.SetStr(name, text)
	}
	return properties, err
}

// Status is a unit's state at one moment.
type Status struct{ Available, Running bool }

// Status asks after the unit. If its file is new or has changed, systemd first reads it again, unless dryRun is set.
func (u Unit) Status(ctx context.Context, dryRun bool) (Status, error) {
	if Offline() {
		return Status{}, fmt.Errorf("Cannot run in offline mode. Failed to get information on unit '%s'", u.Name)
	}
	if strings.Contains(u.full, "@.") { // systemd shows only a template's instances
		out, err := u.systemctl(ctx, "cat")
		return Status{Available: out.OK()}, err
	}
	properties, err := u.Properties(ctx, "LoadState", "ActiveState", "NeedDaemonReload")
	if err != nil {
		return Status{}, err
	}
	state, found := properties.Str("ActiveState"), properties.Str("LoadState") != "not-found"
	_, statErr := os.Stat("/etc/systemd/system/" + u.full)
	unread := !found && statErr == nil
	if !dryRun && (unread || properties.Str("NeedDaemonReload") == "yes") {
		if err := Reload(ctx); err != nil {
			return Status{}, err
		}
		return u.Status(ctx, true)
	}
	return Status{Available: found || unread || state != "inactive", Running: state == "active" || state == "reloading"}, nil
}

// Reload makes systemd read all unit files again.
func Reload(ctx context.Context) error {
	if _, err := tool.Checked(tool.Run(ctx, "systemctl", "--system", "daemon-reload")); err != nil {
		return fmt.Errorf("Problem performing systemctl daemon-reload: %w", err)
	}
	return nil
}

// Control runs start, stop, restart, reload or force-reload. If noBlock is None it waits for the
// outcome, except when that would end the minion that waits.
func (u Unit) Control(ctx context.Context, action string, noBlock value.Value) error {
	if _, err := u.Status(ctx, false); err != nil {
		return err
	}
	args := []string{action}
	endsMinion := (u.full == "salt-minion.service" || u.full == "brine-minion.service") && (action == "stop" || action == "restart")
	if value.Truthy(noBlock) || noBlock == nil && (endsMinion || action == "force-reload") {
		args = append(args, "--no-block")
	}
	_, err := tool.Checked(u.systemctl(ctx, args...))
	return err
}

// Enabled reports whether the unit starts at boot.
func (u Unit) Enabled(ctx context.Context) (bool, error) {
	out, err := u.systemctl(ctx, "is-enabled")
	if err != nil {
		return false, err
	}
	if out.Stdout == "alias" || out.Stdout == "generated" {
		if slices.Contains(initScripts(), u.Name) {
			return scriptEnabled(u.Name), nil
		}
		if target, err := u.aliased(ctx); err != nil {
			return false, err
		} else if target != u {
			return target.Enabled(ctx)
		}
	}
	return out.OK(), nil
}

// aliased returns the unit that u is another name for, or u.
func (u Unit) aliased(ctx context.Context) (Unit, error) {
	if Offline() {
		return u, nil
	}
	properties, err := u.Properties(ctx, "Id")
	if id := properties.Str("Id"); err == nil && id != "" && id != u.full {
		return Unit{id, id}, nil
	}
	return u, err
}

// SetEnabled makes the unit start at boot, or not. systemctl hands an init script on to the system's own tool.
func (u Unit) SetEnabled(ctx context.Context, enabled bool) error {
	action := "disable"
	if enabled {
		action = "enable"
	}
	_, err := tool.Checked(u.systemctl(ctx, action))
	return err
}

// Masked reports whether the unit is masked for good, or with runtime until the next boot.
func (u Unit) Masked(runtime bool) bool {
	folder := "/etc/systemd/system/"
	if runtime {
		folder = "/run/systemd/system/"
	}
	target, _ := os.Readlink(folder + u.full) // no link, no mask
	return target == os.DevNull
}

// SetMasked masks or unmasks the unit.
func (u Unit) SetMasked(ctx context.Context, masked, runtime bool) error {
	if u.Masked(runtime) == masked {
		return nil
	}
	args := []string{"unmask"}
	if masked {
		args[0] = "mask"
	}
	if runtime {
		args = append(args, "--runtime")
	}
	if _, err := tool.Checked(u.systemctl(ctx, args...)); err != nil {
		return fmt.Errorf("Failed to %s service '%s': %w", args[0], u.Name, err)
	}
	return nil
}

// Unmask lifts the lasting mask, the one until the next boot, both or neither.
func (u Unit) Unmask(ctx context.Context, lasting, runtime bool) error {
	if lasting {
		if err := u.SetMasked(ctx, false, false); err != nil {
			return err
		}
	}
	if runtime {
		return u.SetMasked(ctx, false, true)
	}
	return nil
}
