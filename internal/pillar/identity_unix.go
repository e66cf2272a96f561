//go:build unix

package pillar

import (
	"io/fs"
	"syscall"
)

// identity tells a file from another that has taken its name.
func identity(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
