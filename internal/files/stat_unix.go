//go:build unix

package files

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// statList is Python's list(os.stat(path)). info stands in if the file has just gone.
func statList(path string, info fs.FileInfo) []int64 {
	var s unix.Stat_t
	if unix.Stat(path, &s) != nil {
		changed := info.ModTime().Unix()
		return []int64{unix.S_IFREG | int64(info.Mode().Perm()), 0, 0, 1, 0, 0, info.Size(), changed, changed, changed}
	}
	atime, _ := s.Atim.Unix()
	mtime, _ := s.Mtim.Unix()
	ctime, _ := s.Ctim.Unix()
	return []int64{int64(s.Mode), int64(s.Ino), int64(s.Dev), int64(s.Nlink), int64(s.Uid), int64(s.Gid), s.Size, atime, mtime, ctime}
}
