package modules

import (
	"context"
	"slices"
	"strings"

	"brine/agent/system/mounts"
	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// trueOrComplaint is the answer of a function that returns a failed program's own words.
func trueOrComplaint(c *function.Call, err error) (value.Value, error) {
	if program.Status(err) == 0 {
		return yes, err
	}
	c.Retcode = 1
	return value.FromRaw(err.Error()), nil
}

func mountRequest(c *function.Call) mounts.Request {
	return mounts.Request{Point: c.Text("name"), Device: arg.Word(c.Value("device")), Type: c.Text("fstype"), Options: arg.Commas(c.Value("opts"))}
}

func mountFunctions() []function.Function {
	name, config, user := arg.Text("name"), arg.TextOr("config", "/etc/fstab"), arg.MaybeText("user")
	opts, util := function.Optional("opts", function.Any, value.Str("defaults")), function.Lacking("util", value.Str("mount"))
	mounting := func(fun, doc string, do func(mounts.Request, context.Context) error) function.Function {
		return declared(fun, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
			r := mountRequest(c)
			r.User, r.MakePoint = c.Text("user"), c.Bool("mkmnt")
			return trueOrComplaint(c, do(r, ctx))
		}, name, arg.Maybe("device"), arg.Off("mkmnt"), arg.TextOr("fstype", ""), opts, user, util)
	}
	return []function.Function{
		mounting("mount.mount", "Mounts a device.", mounts.Request.Mount),
		mounting("mount.remount", "Applies options to a mount, or mounts it.", mounts.Request.Remount),
		declared("mount.umount", "Unmounts what is at a mount point.", mountUnmount, name, arg.MaybeText("device"), user, util, arg.Off("lazy")),
		declared("mount.active", "Returns what is mounted, by mount point.", mountActive, arg.Off("extended")),
		declared("mount.is_mounted", "Reports whether a path is a mount point.", func(_ context.Context, c *function.Call) (value.Value, error) {
			mount, err := mounts.At(c.Text("name"))
			return value.Bool(mount != nil), err
		}, name),
		declared("mount.fstab", "Returns the fstab, by mount point.", mountFstab, config),
		declared("mount.set_fstab", "Sets an entry of the fstab, and returns `present`, `new` or `change`.", mountSetFstab, name, arg.Text("device"), arg.Text("fstype"), opts,
			arg.TextOr("dump", "0"), arg.TextOr("pass_num", "0"), config, arg.Off("test"), function.Optional("match_on", function.Any, value.Str("auto")), arg.Off("not_change")),
		declared("mount.rm_fstab", "Removes an entry from the fstab.", func(_ context.Context, c *function.Call) (value.Value, error) {
			table, err := mounts.LoadFstab(c.Text("config"))
			if err != nil {
				return nil, err
			}
			table.Delete(c.Text("name"), arg.Word(c.Value("device")))
			return yes, table.Save()
		}, name, arg.Any("device"), config),
		declared("mount.swaps", "Returns the swap areas in use.", func(context.Context, *function.Call) (value.Value, error) { return mounts.Swaps() }),
		declared("mount.swapon", "Starts to use a swap area.", mountSwapOn, name, arg.MaybeText("priority")),
		declared("mount.swapoff", "Stops using a swap area; returns None if it was not in use.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			if swaps, err := mounts.Swaps(); err != nil || !swaps.Has(c.Text("name")) {
				return nil, err
			}
			return yes, program.Do(ctx, "swapoff", "--", c.Text("name"))
		}, name),
	}
}

func mountUnmount(ctx context.Context, c *function.Call) (value.Value, error) {
	r := mounts.Request{Point: c.Text("name"), User: c.Text("user")}
	if mount, err := mounts.At(r.Point); mount == nil {
		return value.Str(r.Point + " does not have anything mounted"), err
	}
	if c.Bool("device") {
		r.Point = c.Text("device")
	}
	return trueOrComplaint(c, r.Unmount(ctx, c.Bool("lazy")))
}

func mountActive(ctx context.Context, c *function.Call) (value.Value, error) {
	active, err := mounts.Active()
	var devices *value.Dict
	if c.Bool("extended") {
		devices, _ = mounts.Identify(ctx, "", "")
	}
	table := value.NewDict()
	for _, m := range active {
		row := value.NewDict().SetStr("device", m.Device).SetStr("alt_device", m.Device).SetStr("fstype", m.Type)
		if table.Set(mounts.Escape(m.Point), row); !c.Bool("extended") {
			shared := slices.DeleteFunc(m.SuperOptions, func(option string) bool { return option == "rw" || option == "ro" })
			row.Set("opts", value.FromStrings(append(m.Options, shared...)))
			continue
		}
		major, minor, _ := strings.Cut(m.Number, ":")
		tags := devices.Dict(m.Device)
		row.SetStr("mountid", m.ID).SetStr("parentid", m.Parent).SetStr("major", major).SetStr("minor", minor).SetStr("root", m.Root).
			Set("opts", value.FromStrings(m.Options)).Set("superopts", value.FromStrings(m.SuperOptions)).
			Set("device_uuid", arg.TextOrNone(strings.ToLower(tags.Str("UUID")))).Set("device_label", tags.Get("LABEL"))
	}
	return table, err
}

func mountFstab(_ context.Context, c *function.Call) (value.Value, error) {
	table, err := mounts.LoadFstab(c.Text("config"))
	if err != nil {
		return nil, err
	}
	entries := value.NewDict()
	for _, e := range table.Entries() {
		for entries.Has(e.Point) {
			e.Point += "_"
		}
		entries.Set(e.Point, value.NewDict().SetStr("device", e.Device).SetStr("fstype", e.Type).
			Set("opts", value.FromStrings(strings.Split(e.Options, ","))).SetStr("dump", e.Dump).SetStr("pass", e.Pass))
	}
	return entries, nil
}

func mountSetFstab(_ context.Context, c *function.Call) (value.Value, error) {
	table, err := mounts.LoadFstab(c.Text("config"))
	if err != nil {
		return nil, err
	}
	edit, err := table.Set(mountRequest(c).Entry(c.Text("dump"), c.Text("pass_num")), arg.Texts(c.Value("match_on")), c.Bool("not_change"))
	if err == nil && !c.Bool("test") {
		err = table.Save()
	}
	return value.Str(edit), err
}

func mountSwapOn(ctx context.Context, c *function.Call) (value.Value, error) {
	swaps, err := mounts.Swaps()
	fresh := err == nil && !swaps.Has(c.Text("name"))
	if fresh {
		args := []string{"swapon"}
		if c.Bool("priority") {
			args = append(args, "-p", c.Text("priority"))
		}
		if err = program.Do(ctx, append(args, "--", c.Text("name"))...); err == nil {
			swaps, err = mounts.Swaps()
		}
	}
	return value.NewDict().Set("stats", swaps.Get(c.Text("name"))).Set("new", value.Bool(fresh)), err
}
