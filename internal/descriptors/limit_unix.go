//go:build unix

package descriptors

import "syscall"

// Limit is how many descriptors the process may have now, or 0 if that is not known.
func Limit() uint64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return limit.Cur
}
