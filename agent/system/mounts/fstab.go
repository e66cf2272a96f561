package mounts

import (
	"fmt"
	"slices"
	"strings"

	"brine/agent/system/conffile"
)

// Entry is a line of the fstab, as it is written there.
type Entry struct{ Device, Point, Type, Options, Dump, Pass string }

// Edit is Salt's word for what setting an entry does.
type Edit string

// The ways in which an entry is set.
const (
	Present Edit = "present"
	New     Edit = "new"
	Change  Edit = "change"
)

// Entry returns the request as a line of the fstab.
func (r Request) Entry(dump, pass string) Entry {
	return Entry{Escape(r.Device), Escape(r.Point), Escape(r.Type), Escape(strings.Join(r.Options, ",")), Escape(dump), Escape(pass)}
}

func parseEntry(line string) (Entry, bool) {
	f := strings.Fields(line)
	if comment := slices.IndexFunc(f, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		f = f[:comment]
	}
	if len(f) < 4 || len(f) > 6 {
		return Entry{}, false
	}
	f = append(f, "0", "0")
	return Entry{f[0], f[1], f[2], f[3], f[4], f[5]}, true
}

// fields are what match_on may name, in forms that can be compared.
func (e Entry) fields() map[string]string {
	options := strings.Join(slices.Sorted(strings.SplitSeq(e.Options, ",")), ",")
	return map[string]string{"device": e.Device, "name": e.Point, "fstype": e.Type, "opts": options, "dump": e.Dump, "pass_num": e.Pass}
}

func (e Entry) matches(line string, keys ...string) bool {
	other, ok := parseEntry(line)
	mine, theirs := e.fields(), other.fields()
	return ok && !slices.ContainsFunc(keys, func(key string) bool { return mine[key] != theirs[key] })
}

// Fstab is a table of file systems.
type Fstab struct{ *conffile.File }

// LoadFstab reads a table.
func LoadFstab(path string) (Fstab, error) {
	file, err := conffile.Load(path)
	return Fstab{file}, err
}

// Entries lists the entries in order.
func (t Fstab) Entries() (entries []Entry) {
	for _, line := range t.Lines {
		if entry, ok := parseEntry(line); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Set adds an entry, or replaces those that agree with it in the fields that matchOn names.
// With keep, those stay as they are.
func (t Fstab) Set(e Entry, matchOn []string, keep bool) (Edit, error) {
	if !t.Exists {
		return "", fmt.Errorf(`Bad config file "%s"`, t.Path)
	}
	if slices.Contains([]string{e.Device, e.Point, e.Type, e.Options, e.Dump, e.Pass}, "") {
		return "", fmt.Errorf("the fstab entry for '%s' has an empty field", e.Point)
	}
	if len(matchOn) == 0 || slices.Equal(matchOn, []string{"auto"}) {
		matchOn = []string{"device"}
		if slices.Contains(strings.Fields("none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs ceph"), e.Type) {
			matchOn = []string{"name"}
		}
	}
	for _, key := range matchOn {
		if _, known := e.fields()[key]; !known {
			return "", fmt.Errorf(`Unrecognized keys in match_on: "%s"`, key)
		}
	}
	written := fmt.Sprintf("%s\t\t%s\t%s\t%s\t%s %s", e.Device, e.Point, e.Type, e.Options, e.Dump, e.Pass)
	if !slices.ContainsFunc(t.Lines, func(line string) bool { return e.matches(line, matchOn...) }) {
		t.Lines = append(t.Lines, written)
		return New, nil
	}
	edit := Present
	for i, line := range t.Lines {
		if !keep && e.matches(line, matchOn...) && !e.matches(line, "device", "name", "fstype", "opts", "dump", "pass_num") {
			t.Lines[i], edit = written, Change
		}
	}
	return edit, nil
}

// Delete drops the entries for a mount point; with a device, only that device's.
func (t Fstab) Delete(point, device string) {
	t.Remove(func(line string) bool {
		entry, ok := parseEntry(line)
		return ok && entry.Point == Escape(point) && (device == "" || entry.Device == Escape(device))
	})
}
