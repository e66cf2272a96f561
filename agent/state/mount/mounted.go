package mount

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/mounts"
	"brine/internal/function/arg"
	"brine/internal/pyre"
	"brine/internal/value"
)

func requestOf(s *step.Step) mounts.Request {
	r := mounts.Request{
		Point: trimmed(s.Name()), Device: s.Text("device"), Type: s.Text("fstype"), User: s.Text("user"), Options: arg.Commas(s.Value("opts")), MakePoint: s.Bool("mkmnt"),
	}
	if len(r.Options) == 0 {
		r.Options = []string{"defaults"}
	}
	return r
}

func remount(ctx context.Context, s *step.Step) (step.Result, error) {
	r := requestOf(s)
	if s.Test {
		return step.Planned(r.Point+" would be remounted", nil), nil
	}
	if err := r.Remount(ctx); err != nil {
		return step.Result{}, fmt.Errorf("%s failed to remount: %w", r.Point, err)
	}
	return step.Unchanged(r.Point + " remounted"), nil
}

// mounting is mount.mounted at work.
type mounting struct {
	*step.Step
	request mounts.Request
	result  step.Result
	// earlier are the options that the fstab had.
	earlier []string
}

func mounted(ctx context.Context, s *step.Step) (step.Result, error) {
	for _, param := range []string{"name", "device", "fstype"} {
		if !s.Bool(param) {
			return step.Result{}, errors.New("Must provide " + param + " to mount.mounted")
		}
	}
	m := &mounting{Step: s, request: requestOf(s), result: step.Changed("", value.NewDict())}
	table, edit, err := m.editFstab()
	if err != nil {
		return m.result, err
	}
	if err := m.apply(ctx); err != nil {
		return failed(m.result, err)
	}
	switch {
	case !s.Bool("persist") || m.result.Outcome == step.WouldChange && s.Bool("mount"):
		return m.result, nil
	case edit == mounts.Present:
		m.result.Comment += ". Entry already exists in the fstab."
		return m.result, nil
	case s.Test:
		return step.Planned(m.result.Comment+". "+m.fstabPlan(edit), nil), nil
	}
	return persist(m.result, table, edit)
}

// editFstab makes the change in memory, so that a bad table is found before anything is mounted.
func (m *mounting) editFstab() (table mounts.Fstab, edit mounts.Edit, err error) {
	if !m.Bool("persist") {
		return table, mounts.Present, nil
	}
	if table, err = mounts.LoadFstab(m.Text("config")); err != nil {
		return table, "", err
	}
	entry := m.request.Entry(m.Text("dump"), m.Text("pass_num"))
	for _, old := range table.Entries() {
		if old.Point == entry.Point && old.Device == entry.Device {
			m.earlier = strings.Split(old.Options, ",")
		}
	}
	edit, err = table.Set(entry, arg.Texts(m.Value("match_on")), false)
	return table, edit, err
}

func (m *mounting) fstabPlan(edit mounts.Edit) string {
	const write = "needs to be written to the fstab in order to be made persistent."
	switch point := m.request.Point; {
	case edit == mounts.New && m.Bool("mount"):
		return point + " is mounted, but " + write
	case edit == mounts.New:
		return point + " " + write
	case m.Bool("mount"):
		return point + " is mounted, but its fstab entry must be updated."
	default:
		return "The " + point + " fstab entry must be updated."
	}
}

func (m *mounting) plan(comment string) error {
	m.result = step.Planned(comment, nil)
	return nil
}

func (m *mounting) apply(ctx context.Context) error {
	active, err := mounts.At(realPath(m.request.Point))
	switch {
	case err != nil || active != nil && !m.Bool("mount"):
		return err
	case !m.Bool("mount"):
		return m.prepare(ctx)
	case active == nil:
		return m.mount(ctx)
	case sameDevice(ctx, m.request, active):
		m.result.Comment = "Target was already mounted"
		return m.adjust(ctx, active)
	}
	for _, pattern := range arg.Texts(m.Value("device_name_regex")) {
		expression, err := pyre.Compile(pattern, 0)
		if err != nil {
			return err
		}
		if match, _ := expression.Match(active.Device); match != nil {
			m.result.Comment = "An umount will not be forced because device matched device_name_regex: " + active.Device
			return m.adjust(ctx, active)
		}
	}
	if m.Test {
		return m.plan("An umount would have been forced because devices do not match.  Watched: " + m.request.Device)
	}
	if err := m.request.Unmount(ctx, false); err != nil {
		return fmt.Errorf("Unable to unmount: %w", err)
	}
	m.result.Changes.SetStr("umount", "Forced unmount because devices don't match. Wanted: "+m.request.Device+", current: "+active.Device)
	return m.mount(ctx)
}

// prepare sees only to the mount point.
func (m *mounting) prepare(ctx context.Context) error {
	point := m.request.Point
	switch _, err := os.Stat(point); {
	case err == nil && m.Test:
		m.result.Comment = point + " would not be mounted"
	case err == nil:
		m.result.Comment = point + " not mounted"
	case !m.request.MakePoint && m.Test:
		m.result.Comment = point + " does not exist and would neither be created nor mounted"
	case !m.request.MakePoint:
		m.result.Comment = point + " not present and not mounted"
	case m.Test:
		return m.plan(point + " would be created, but not mounted")
	default:
		m.result.Comment = point + " was created, not mounted"
		return m.request.MakeFolder(ctx)
	}
	return nil
}

func (m *mounting) mount(ctx context.Context) error {
	point := m.request.Point
	switch _, err := os.Stat(point); {
	case m.Test && err == nil:
		return m.plan(point + " would be mounted")
	case m.Test && m.request.MakePoint:
		return m.plan(point + " would be created and mounted")
	case m.Test:
		return m.plan(point + " does not exist and would not be created")
	case err != nil && !m.request.MakePoint:
		return errors.New("Mount directory is not present")
	}
	if err := m.request.Mount(ctx); err != nil {
		return err
	}
	// With nofail, mount succeeds without the device.
	if active, err := mounts.At(realPath(point)); active == nil {
		return err
	}
	m.result.Comment = "Target was successfully mounted"
	m.result.Changes.Set("mount", value.Bool(true))
	return nil
}

// adjust brings a mount's options into line.
func (m *mounting) adjust(ctx context.Context, active *mounts.Mount) error {
	r := m.request
	unmet := optionsOf(ctx, m.Step, active).unmet(ctx, r.Options, m.earlier)
	reason := "because options (" + strings.Join(unmet, ",") + ") changed"
	switch {
	case len(unmet) == 0:
		return nil
	case m.Test:
		return m.plan("Remount would be forced " + reason)
	case !strings.HasPrefix(r.Type, "nfs") && !strings.HasPrefix(r.Type, "fuse") && r.Type != "cvfs":
		r.Point = active.Point
		err := r.Remount(ctx)
		if err == nil {
			m.result.Changes.SetStr("umount", "Forced remount "+reason)
		}
		return err
	}
	// These file systems cannot change their options while mounted.
	if r.Unmount(ctx, false) != nil {
		if err := r.Unmount(ctx, true); err != nil {
			return fmt.Errorf("Unable to unmount %s: %w", r.Point, err)
		}
	}
	m.result.Changes.SetStr("umount", "Forced unmount and mount "+reason)
	return r.Mount(ctx)
}
