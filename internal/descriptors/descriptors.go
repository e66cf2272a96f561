// Package descriptors keeps some of a process's file descriptors free, so that a crowd of
// connections cannot stop it from reading files or answering its operator.
package descriptors

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// Exhausted reports whether err comes of having no descriptor. Such a failure says nothing about the file.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Admit fails for a new connection that has taken one of the reserve. One from this machine may use half of that.
func Admit(conn net.Conn, local bool) error {
	if held, ok := conn.(syscall.Conn); ok {
		return check(held, local)
	}
	return nil
}

// Check fails while only the reserve is left.
func Check() error {
	file, err := os.Open(os.DevNull)
	if Exhausted(err) {
		return shortage(Limit())
	} else if err != nil {
		return nil //nolint:nilerr // a root without /dev has no shortage
	}
	defer file.Close()
	return check(file, false)
}

// check needs no count: the system hands out the lowest free number, so all below are in use.
func check(newest syscall.Conn, local bool) (err error) {
	limit := Limit()
	reserve := min(limit/4, 256)
	if local {
		reserve /= 2
	}
	if raw, closed := newest.SyscallConn(); closed == nil && limit > 0 {
		_ = raw.Control(func(number uintptr) {
			if uint64(number) >= limit-reserve {
				err = shortage(limit)
			}
		})
	}
	return err
}

func shortage(limit uint64) error {
	return fmt.Errorf("nearly all of the %d file descriptors are in use; raise the limit (LimitNOFILE, ulimit -n)", limit)
}
