// Package mounts reads and changes what is mounted, swap, and the fstab.
package mounts

import (
	"context"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/internal/process"
	"brine/internal/value"
)

// Mount is a file system that is mounted.
type Mount struct {
	ID, Parent, Number, Root, Point, Type, Device string
	// Options are the mount's own, and SuperOptions those of its file system.
	Options, SuperOptions []string
}

func unescape(field string) string {
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(field)
}

// Escape writes a name as the kernel's tables and the fstab do.
func Escape(name string) string {
	return strings.NewReplacer(`\ `, `\040`, " ", `\040`, "\t", `\011`, "\n", `\012`).Replace(name)
}

// Active lists the mounts, each after those that it covers.
func Active() (active []Mount, err error) {
	data, err := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(data)) {
		before, after, _ := strings.Cut(strings.TrimSpace(line), " - ")
		if own, shared := strings.Fields(before), strings.SplitN(after, " ", 3); len(own) > 5 && len(shared) == 3 {
			active = append(active, Mount{
				own[0], own[1], own[2], unescape(own[3]), unescape(own[4]), shared[0], unescape(shared[1]), strings.Split(own[5], ","), strings.Split(shared[2], ","),
			})
		}
	}
	return active, err
}

// At returns what shows at a mount point, or nil.
func At(point string) (*Mount, error) {
	active, err := Active()
	for _, mount := range slices.Backward(active) {
		if mount.Point == point {
			return &mount, nil
		}
	}
	return nil, err
}

// Request says what to mount, and where. With no Device, the fstab says the rest.
type Request struct {
	Point, Device, Type, User string
	Options                   []string
	// MakePoint has a missing folder made.
	MakePoint bool
}

func (r Request) run(ctx context.Context, args ...string) error {
	as, err := program.As(ctx, r.User)
	if err == nil {
		_, err = program.Run(ctx, process.Command{Args: args, As: as})
	}
	return err
}

// MakeFolder makes the mount point, for the request's user.
func (r Request) MakeFolder(ctx context.Context) error {
	perms := safefile.Perms{Mode: new(fs.FileMode(0o755))}
	if as, err := program.As(ctx, r.User); err != nil {
		return err
	} else if as != nil {
		perms.UID = new(int(as.UID))
	}
	return safefile.MakeDirs(r.Point, perms)
}

// Mount mounts.
func (r Request) Mount(ctx context.Context) error {
	if _, err := os.Stat(r.Point); err != nil && r.MakePoint {
		if err := r.MakeFolder(ctx); err != nil {
			return err
		}
	}
	if r.Device == "" {
		return r.run(ctx, "mount", "--", r.Point)
	}
	args := []string{"mount", "-o", strings.Join(r.Options, ",")}
	if r.Type != "" {
		args = append(args, "-t", r.Type)
	}
	return r.run(ctx, append(args, "--", r.Device, r.Point)...)
}

// Remount applies the options to what is mounted, or else mounts it.
func (r Request) Remount(ctx context.Context) error {
	if mount, err := At(r.Point); err != nil {
		return err
	} else if mount != nil {
		r.Options = append(slices.Clone(r.Options), "remount")
	}
	return r.Mount(ctx)
}

// Unmount unmounts the point. With lazy, it is detached even while in use.
func (r Request) Unmount(ctx context.Context, lazy bool) error {
	if lazy {
		return r.run(ctx, "umount", "-l", "--", r.Point)
	}
	return r.run(ctx, "umount", "--", r.Point)
}

// Swaps maps each swap area in use to its figures.
func Swaps() (*value.Dict, error) {
	data, err := os.ReadFile("/proc/swaps")
	swaps := value.NewDict()
	for line := range strings.Lines(string(data)) {
		if f := strings.Fields(line); len(f) > 4 && f[0] != "Filename" {
			swaps.Set(unescape(f[0]), value.NewDict().SetStr("type", f[1]).SetStr("size", f[2]).SetStr("used", f[3]).SetStr("priority", f[4]))
		}
	}
	return swaps, err
}

// Identify maps block devices to their tags: one device, those with a tag such as LABEL=x, or all.
func Identify(ctx context.Context, device, tag string) (*value.Dict, error) {
	args := []string{"blkid"}
	if device != "" {
		args = append(args, "--", device)
	} else if tag != "" {
		args = append(args, "-t", tag)
	}
	text, err := program.Output(ctx, args...)
	if err != nil && program.Status(err) == 0 {
		return nil, err
	}
	pair, devices := regexp.MustCompile(`(\w+)="((?:[^"\\]|\\.)*)"`), value.NewDict()
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(line, ": ")
		tags := value.NewDict()
		for _, match := range pair.FindAllStringSubmatch(rest, -1) {
			tags.SetStr(match[1], match[2])
		}
		devices.Set(name, tags)
	}
	return devices, nil
}
