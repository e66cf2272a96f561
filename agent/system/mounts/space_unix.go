//go:build unix

package mounts

import "golang.org/x/sys/unix"

// Space returns the bytes that a user may still write to a path's file system, and its size.
func Space(path string) (available, total uint64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(path, &stat)
	return stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize), err
}
