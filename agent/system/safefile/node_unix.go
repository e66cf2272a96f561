//go:build unix

package safefile

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// NodeOf describes a file as a Node.
func NodeOf(info fs.FileInfo) Node {
	device := uint64(info.Sys().(*syscall.Stat_t).Rdev) //nolint:unconvert // its type differs between systems
	return Node{info.Mode().Type(), unix.Major(device), unix.Minor(device)}
}

// Create makes the node at a path where nothing is.
func (n Node) Create(path string, perms Perms) error {
	place, err := Locate(path, false)
	if err != nil {
		return err
	}
	defer place.Close()
	kind := map[fs.FileMode]uint32{fs.ModeNamedPipe: unix.S_IFIFO, fs.ModeDevice: unix.S_IFBLK, fs.ModeDevice | fs.ModeCharDevice: unix.S_IFCHR}[n.Kind]
	if err := unix.Mknod(place.Path, kind|0o600, int(unix.Mkdev(n.Major, n.Minor))); err != nil {
		return &fs.PathError{Op: "mknod", Path: path, Err: err}
	}
	return place.SetPerms(perms)
}
