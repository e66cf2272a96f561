//go:build unix

package grains

import (
	"golang.org/x/sys/unix"

	"brine/internal/value"
)

func kernelGrains() *value.Dict {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	text := unix.ByteSliceToString
	return value.NewDict().SetStr("kernel", text(name.Sysname[:])).SetStr("nodename", text(name.Nodename[:])).
		SetStr("kernelrelease", text(name.Release[:])).SetStr("kernelversion", text(name.Version[:])).SetStr("cpuarch", text(name.Machine[:]))
}
