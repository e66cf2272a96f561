package mount

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/mounts"
	"brine/internal/function/arg"
	"brine/internal/passwd"
	"brine/internal/value"
)

// resolveDevice returns the path behind a link, or behind a tag such as UUID=x. Other names stay.
func resolveDevice(ctx context.Context, device string) string {
	tag, id, _ := strings.Cut(device, "=")
	if tag = strings.ToUpper(tag); slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, tag) {
		if found, _ := mounts.Identify(ctx, "", tag+"="+strings.Trim(id, `"`)); found.Len() > 0 {
			device = value.Text(found.Keys()[0])
		}
	}
	if filepath.IsAbs(device) {
		return realPath(device)
	}
	return device
}

func sameDevice(ctx context.Context, r mounts.Request, active *mounts.Mount) bool {
	wanted, shown := resolveDevice(ctx, r.Device), resolveDevice(ctx, active.Device)
	source, errSource := os.Stat(wanted)
	if point, err := os.Stat(r.Point); filepath.IsAbs(wanted) && errSource == nil && err == nil && os.SameFile(source, point) {
		return true // a bind mount
	}
	if backing, err := os.ReadFile("/sys/block/" + filepath.Base(shown) + "/loop/backing_file"); err == nil && strings.TrimSpace(string(backing)) == wanted {
		return true
	}
	// A tag may be on several devices, and the kernel may call one /dev/root.
	if tag, id, tagged := strings.Cut(r.Device, "="); tagged && filepath.IsAbs(shown) {
		if found, _ := mounts.Identify(ctx, shown, ""); strings.EqualFold(found.Dict(shown).Str(strings.ToUpper(tag)), strings.Trim(id, `"`)) {
			return true
		}
	}
	if number, err := os.ReadFile("/sys/class/block/" + filepath.Base(wanted) + "/dev"); err == nil && strings.TrimSpace(string(number)) == active.Number {
		return true
	}
	if _, rest, fuse := strings.Cut(wanted, "#"); fuse {
		wanted = rest
	}
	return trimmed(wanted) == trimmed(shown)
}

// invisible are the options, and the keys of options, that the kernel does not show as they were given.
const invisible = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect direct-io-mode intr loop " +
	"noauto nobootwait nofail nointr nonempty nouser owner password port rbind reconnect remount retry secretfile soft transform_symlinks users"

// options compares the options of a state with those that the kernel shows.
type options struct {
	*step.Step
	shown []string
}

func optionsOf(ctx context.Context, s *step.Step, active *mounts.Mount) options {
	o := options{Step: s}
	// Whether a mount can be written is its own matter, whatever its file system allows.
	shared := slices.DeleteFunc(slices.Clone(active.SuperOptions), func(option string) bool { return option == "rw" })
	for _, option := range append(shared, active.Options...) {
		o.shown = append(o.shown, o.normal(ctx, option))
	}
	return o
}

// normal writes an option as the kernel would.
func (o options) normal(ctx context.Context, option string) string {
	if translated, found := o.Dict("extra_mount_translate_options").Lookup(option); found {
		option = value.Text(translated)
	}
	key, setting, hasValue := strings.Cut(option, "=")
	switch {
	case option == "tcp" || option == "udp":
		return "proto=" + option
	case !hasValue || setting == "":
	case key == "nfsvers":
		return "vers=" + setting
	case key == "user" && o.Text("fstype") == "cifs":
		return "username=" + setting
	case key == "mode":
		return "mode=" + strings.TrimLeft(setting, "0")
	case key == "size":
		digits := strings.TrimRight(setting, "kKmMgGtT")
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			if digits != setting {
				n <<= 10 * (1 + strings.Index("kmgt", strings.ToLower(setting[len(digits):])))
			}
			page := int64(os.Getpagesize())
			return "size=" + strconv.FormatInt((n+page-1)/page*page>>10, 10) + "k"
		}
	case key == "uid":
		if u := (passwd.DB{}).User(ctx, setting); u != nil {
			return "uid=" + strconv.Itoa(u.UID)
		}
	case key == "gid":
		if g := (passwd.DB{}).Group(ctx, setting); g != nil {
			return "gid=" + strconv.Itoa(g.GID)
		}
	}
	return option
}

func (o options) hidden(option string) bool {
	key, _, _ := strings.Cut(option, "=")
	all := slices.Concat(strings.Fields(invisible), arg.Texts(o.Value("extra_mount_invisible_options")), arg.Texts(o.Value("extra_mount_invisible_keys")),
		arg.Commas(o.Value("hidden_opts")), arg.Texts(o.Dict("extra_mount_ignore_fs_keys").Get(o.Text("fstype"))))
	return slices.Contains(all, key) || slices.Contains(all, option) || option == "user" || strings.HasPrefix(strings.ToLower(key), "x-") ||
		key == "size" && (o.Text("fstype") == "ramfs" || strings.HasSuffix(option, "%"))
}

// holds reports whether an option is in force. The kernel shows a default only by the lack of its opposite.
func (o options) holds(option string) bool {
	shows := func(prefix string) bool {
		return slices.ContainsFunc(o.shown, func(shown string) bool { return strings.HasPrefix(shown, prefix) })
	}
	switch option {
	case "exec", "suid", "dev", "atime", "diratime":
		return !shows("no" + option)
	case "async":
		return !shows("sync")
	case "strictatime":
		return !shows("noatime") && !shows("relatime")
	case "uid=0", "gid=0", "mode=1777":
		if !shows(option[:4]) {
			return true
		}
	}
	return slices.Contains(o.shown, option) || strings.HasPrefix(option, "vers=") && shows(option+".")
}

// unmet lists the wanted options that are not in force, and those that are but were dropped from the state.
func (o options) unmet(ctx context.Context, wanted, earlier []string) (unmet []string) {
	var keys []string
	for _, option := range wanted {
		if option = o.normal(ctx, option); !o.hidden(option) && !o.holds(option) {
			unmet = append(unmet, option)
		}
		keys = append(keys, strings.Split(option, "=")[0])
	}
	for _, option := range earlier {
		option = o.normal(ctx, option)
		if !slices.Contains(keys, strings.Split(option, "=")[0]) && slices.Contains(o.shown, option) && option != "rw" && option != "relatime" {
			unmet = append(unmet, option)
		}
	}
	slices.Sort(unmet)
	return unmet
}
