package mounts

import "golang.org/x/sys/windows"

// Space returns the bytes that a user may still write to a path's file system, and its size.
func Space(path string) (available, total uint64, err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &available, &total, nil)
	}
	return available, total, err
}
