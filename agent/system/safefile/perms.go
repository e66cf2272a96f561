package safefile

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"brine/internal/process"
)

// ModeBits are the bits of a mode that chmod sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Perms are an owner, a group and a mode. What is nil is left as it is, or to the system for a new file.
type Perms struct {
	UID, GID *int
	Mode     *fs.FileMode
	// Umask replaces this process's, for something new that has no Mode.
	Umask *fs.FileMode
}

// Defaults are the Perms of something new when only a state's umask, if any, has a say.
func Defaults(ctx context.Context) Perms {
	if mask, set := process.Umask(ctx); set {
		return Perms{Umask: &mask}
	}
	return Perms{}
}

// masked settles the mode of something new that may have at most the mode full.
func (p Perms) masked(full fs.FileMode) Perms {
	if p.Mode == nil && p.Umask != nil {
		p.Mode = new(full &^ *p.Umask)
	}
	return p
}

// PermsOf returns the owner, group and mode of a file.
func PermsOf(info fs.FileInfo) Perms {
	uid, gid := Owner(info)
	return Perms{UID: &uid, GID: &gid, Mode: new(info.Mode() & ModeBits)}
}

// Or fills what p leaves open from other.
func (p Perms) Or(other Perms) Perms {
	return Perms{cmp.Or(p.UID, other.UID), cmp.Or(p.GID, other.GID), cmp.Or(p.Mode, other.Mode), cmp.Or(p.Umask, other.Umask)}
}

// Unmet returns the part of p that a file lacks. A link has no mode of its own.
func (p Perms) Unmet(info fs.FileInfo) Perms {
	uid, gid := Owner(info)
	if p.UID != nil && *p.UID == uid {
		p.UID = nil
	}
	if p.GID != nil && *p.GID == gid {
		p.GID = nil
	}
	if p.Mode != nil && (*p.Mode == info.Mode()&ModeBits || info.Mode().Type() == fs.ModeSymlink) {
		p.Mode = nil
	}
	return p
}

func (p Perms) setsOwner() bool { return p.UID != nil || p.GID != nil }

// ids are the arguments of chown.
func (p Perms) ids() (uid, gid int) { return *cmp.Or(p.UID, new(-1)), *cmp.Or(p.GID, new(-1)) }

// ParseMode reads an octal mode such as "644", "0644" or "0o2775".
func ParseMode(text string) (fs.FileMode, error) {
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.Trim(text, `"' `), "0o"), 8, 12)
	if err != nil {
		return 0, fmt.Errorf("Invalid Mode %s", text)
	}
	return ModeOf(uint32(bits)), nil
}

func specialBits() [3]fs.FileMode { return [3]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} }

// ModeOf converts the bits that chmod takes.
func ModeOf(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits) & fs.ModePerm
	for i, special := range specialBits() {
		if bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

// FormatMode writes a mode in four octal digits.
func FormatMode(mode fs.FileMode) string {
	bits := uint32(mode.Perm())
	for i, special := range specialBits() {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return fmt.Sprintf("%04o", bits)
}

// SetPerms changes a file, or without follow the link that may be at path.
func SetPerms(path string, perms Perms, follow bool) error {
	place, err := Locate(path, follow)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.SetPerms(perms)
}

// SetPerms never follows a link. A new owner does not cost the file its set-user-ID bit.
func (p Place) SetPerms(perms Perms) error {
	info, err := p.Lstat()
	if err != nil {
		return err
	}
	unmet, current := perms.Unmet(info), info.Mode()&ModeBits
	if !unmet.setsOwner() {
		if unmet.Mode == nil {
			return nil
		}
		return p.named(p.Dir.Chmod(p.Name, *unmet.Mode))
	}
	uid, gid := unmet.ids()
	if info.Mode().Type() == fs.ModeSymlink {
		return p.named(p.Dir.Lchown(p.Name, uid, gid))
	}
	// Between the two calls neither the old group nor the new may have more than it should.
	wanted := *cmp.Or(unmet.Mode, &current)
	if current&wanted != current {
		if err := p.Dir.Chmod(p.Name, current&wanted); err != nil {
			return p.named(err)
		}
	}
	if err := p.Dir.Lchown(p.Name, uid, gid); err != nil {
		_ = p.Dir.Chmod(p.Name, current)
		return p.named(err)
	}
	return p.named(p.Dir.Chmod(p.Name, wanted))
}
