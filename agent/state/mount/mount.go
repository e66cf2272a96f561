// Package mount holds the mount states.
package mount

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/mounts"
	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// Functions returns the mount states.
func Functions() []step.Function {
	name, config, user, others := arg.Text("name"), arg.TextOr("config", "/etc/fstab"), arg.MaybeText("user"), function.Keywords("kwargs")
	defaults := func(param string) function.Param {
		return function.Optional(param, function.Any, value.Str("defaults"))
	}
	matchOn, mountBy := function.Optional("match_on", function.Any, value.Str("auto")), arg.MaybeText("mount_by")
	return []step.Function{{
		Name: "mount.mounted", Doc: "Ensures that a device is mounted with these options, and is in the fstab. A watch remounts it.", Apply: mounted, Watch: remount,
		Params: function.Params(name, arg.Text("device"), arg.Text("fstype"), arg.Off("mkmnt"), defaults("opts"), arg.TextOr("dump", "0"), arg.TextOr("pass_num", "0"),
			config, arg.On("persist"), arg.On("mount"), user, matchOn, arg.Maybe("device_name_regex"), arg.Maybe("extra_mount_invisible_options"),
			arg.Maybe("extra_mount_invisible_keys"), function.Optional("extra_mount_ignore_fs_keys", function.Dict, nil),
			function.Optional("extra_mount_translate_options", function.Dict, nil), arg.Maybe("hidden_opts"), arg.On("bind_mount_copy_active_opts"), others),
	}, {
		Name: "mount.unmounted", Doc: "Ensures that nothing is mounted at a path, and with `persist` that the fstab lacks it.", Apply: unmounted,
		Params: function.Params(name, arg.MaybeText("device"), config, arg.Off("persist"), user, others),
	}, {
		Name: "mount.swap", Doc: "Ensures that a swap area is in use, and is in the fstab.", Apply: swap, Params: function.Params(name, arg.On("persist"), config),
	}, {
		Name: "mount.fstab_present", Doc: "Ensures that the fstab has an entry, and mounts a new one. `fs_mount` means nothing on Linux.", Apply: fstabPresent,
		Params: function.Params(name, arg.Text("fs_file"), arg.Text("fs_vfstype"), defaults("fs_mntops"), arg.TextOr("fs_freq", "0"), arg.TextOr("fs_passno", "0"),
			mountBy, config, arg.On("mount"), matchOn, arg.Off("not_change"), arg.On("fs_mount")),
	}, {
		Name: "mount.fstab_absent", Doc: "Ensures that the fstab lacks an entry.", Apply: fstabAbsent, Params: function.Params(name, arg.Text("fs_file"), mountBy, config),
	}}
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

func trimmed(point string) string { return cmp.Or(strings.TrimRight(point, "/"), point) }

// failed keeps the changes that were made before an error.
func failed(result step.Result, err error) (step.Result, error) {
	return step.Result{Comment: err.Error(), Changes: result.Changes}, nil
}

// persist saves an edit of the fstab, and adds it to a result.
func persist(result step.Result, table mounts.Fstab, edit mounts.Edit) (step.Result, error) {
	if err := table.Save(); err != nil {
		return failed(result, err)
	}
	switch edit {
	case mounts.New:
		result.Changes.SetStr("persist", "new")
		result.Comment += ". Added new entry to the fstab."
	case mounts.Change:
		result.Changes.SetStr("persist", "update")
		result.Comment += ". Updated the entry in the fstab."
	}
	return result, nil
}

func unmounted(ctx context.Context, s *step.Step) (step.Result, error) {
	r := mounts.Request{Point: trimmed(s.Name()), Device: s.Text("device"), User: s.Text("user")}
	result := step.Changed("Target was already unmounted", value.NewDict())
	active, err := mounts.At(realPath(r.Point))
	if err != nil {
		return result, err
	}
	if active != nil && (r.Device == "" || sameDevice(ctx, r, active)) {
		if s.Test {
			return step.Planned("Mount point "+r.Point+" is mounted but should not be", nil), nil
		}
		if err := r.Unmount(ctx, false); err != nil {
			return result, err
		}
		result = step.Changed("Target was successfully unmounted", value.NewDict().Set("umount", value.Bool(true)))
	}
	if !s.Bool("persist") {
		return result, nil
	}
	table, err := mounts.LoadFstab(s.Text("config"))
	if err != nil {
		return failed(result, err)
	}
	listed := slices.ContainsFunc(table.Entries(), func(e mounts.Entry) bool { return e.Point == mounts.Escape(r.Point) })
	switch table.Delete(r.Point, r.Device); {
	case !listed:
		result.Comment += ". fstab entry not found"
	case !table.Changed():
		result.Comment += ". fstab entry for device " + r.Device + " not found"
	case s.Test:
		return step.Planned(fmt.Sprintf("Mount point %s is unmounted but needs to be purged from %s to be made persistent", r.Point, table.Path), nil), nil
	default:
		if err := table.Save(); err != nil {
			return failed(result, err)
		}
		result.Comment += ". Removed target from fstab"
		result.Changes.SetStr("persist", "purged")
	}
	return result, nil
}

func swap(ctx context.Context, s *step.Step) (step.Result, error) {
	name := s.Name()
	device := resolveDevice(ctx, name)
	swaps, err := mounts.Swaps()
	result := step.Changed("Swap "+name+" already active", value.NewDict())
	switch {
	case err != nil:
		return result, err
	case swaps.Has(device):
	case s.Test:
		return step.Planned("Swap "+name+" is set to be activated", nil), nil
	default:
		err := program.Do(ctx, "swapon", "--", device)
		if swaps, _ = mounts.Swaps(); !swaps.Has(device) {
			s.Log.Error("swapon failed", "device", device, "error", err)
			return result, fmt.Errorf("Swap %s failed to activate", name)
		}
		result = step.Changed("Swap "+name+" activated", swaps.Dict(device))
	}
	if !s.Bool("persist") {
		return result, nil
	}
	table, err := mounts.LoadFstab(s.Text("config"))
	if err != nil {
		return failed(result, err)
	}
	// The state has no say in options, so an entry's own, such as its priority, stay.
	edit, err := table.Set(mounts.Request{Device: name, Point: "none", Type: "swap", Options: []string{"defaults"}}.Entry("0", "0"), nil, true)
	if err != nil {
		return failed(result, err)
	}
	if s.Test && edit != mounts.Present {
		return step.Planned("Swap "+name+" is set to be added to the fstab and to be activated", nil), nil
	}
	return persist(result, table, edit)
}

// specOf names the state's device in the way that mount_by asks for.
func specOf(ctx context.Context, s *step.Step) (string, error) {
	name, by := s.Name(), strings.ToUpper(s.Text("mount_by"))
	if by == "" || by == "DEVICE" && filepath.IsAbs(name) || strings.HasPrefix(name, by+"=") {
		return name, nil
	}
	device := resolveDevice(ctx, name)
	if by == "DEVICE" && filepath.IsAbs(device) {
		return device, nil
	}
	if devices, _ := mounts.Identify(ctx, device, ""); devices.Dict(device).Has(by) {
		return by + "=" + devices.Dict(device).Str(by), nil
	}
	return "", fmt.Errorf("Device %s cannot be converted to %s", name, s.Text("mount_by"))
}

func fstabPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	spec, err := specOf(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	table, err := mounts.LoadFstab(s.Text("config"))
	if err != nil {
		return step.Result{}, err
	}
	r := mounts.Request{Device: spec, Point: trimmed(s.Text("fs_file")), Type: s.Text("fs_vfstype"), Options: arg.Commas(s.Value("fs_mntops"))}
	edit, err := table.Set(r.Entry(s.Text("fs_freq"), s.Text("fs_passno")), arg.Texts(s.Value("match_on")), s.Bool("not_change"))
	if err != nil {
		return step.Result{}, err
	}
	words := map[mounts.Edit]string{mounts.Present: "was already", mounts.New: "added", mounts.Change: "updated"}
	if s.Test {
		words = map[mounts.Edit]string{mounts.Present: "is already", mounts.New: "will be written", mounts.Change: "will be updated"}
	}
	comment, mounting := fmt.Sprintf("%s entry %s in %s.", r.Point, words[edit], table.Path), edit == mounts.New && s.Bool("mount")
	switch {
	case edit == mounts.Present:
		return step.Unchanged(comment), nil
	case s.Test && mounting:
		return step.Planned(comment+"\nWill mount "+s.Name()+" on "+r.Point, nil), nil
	case s.Test:
		return step.Planned(comment, nil), nil
	}
	result := step.Changed(comment, value.NewDict().SetStr("persist", string(edit)))
	if err := table.Save(); err != nil || !mounting {
		return result.Unless(err)
	}
	if err := r.Mount(ctx); err != nil {
		return failed(result, fmt.Errorf("%s\nError while mounting %s", comment, strings.TrimPrefix(err.Error(), "mount:")))
	}
	result.Comment += "\nMounted " + s.Name() + " on " + r.Point
	return result, nil
}

func fstabAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	spec, err := specOf(ctx, s)
	if err != nil {
		return step.Result{}, err
	}
	table, err := mounts.LoadFstab(s.Text("config"))
	if err != nil {
		return step.Result{}, err
	}
	point := trimmed(s.Text("fs_file"))
	if table.Delete(point, spec); !table.Changed() {
		return step.Unchanged(point + " entry is already missing in " + table.Path + "."), nil
	} else if s.Test {
		return step.Planned(point+" entry will be removed from "+table.Path+".", nil), nil
	}
	return step.Changed(point+" entry removed from "+table.Path+".", value.NewDict().SetStr("persist", "removed")).Unless(table.Save())
}
