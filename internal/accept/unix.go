//go:build unix

package accept

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// ListenPrivately makes a Unix socket that only this user can open, in place of any that is left over.
func ListenPrivately(path string) (net.Listener, error) {
	const maxPath = 107
	if len(path) > maxPath {
		return nil, fmt.Errorf("%s is over the %d bytes that a socket's path may have; set a shorter sock_dir", path, maxPath)
	}
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another process is serving %s", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := bindPrivately(path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// bindPrivately leaves no moment in which a loose umask lets others connect: Linux gives the
// file the mode that the socket has. Other systems refuse, and rely on the chmod that follows.
func bindPrivately(path string) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	return config.Listen(context.Background(), "unix", path)
}

// Dial connects to what ListenPrivately made, or to a socket of Salt's.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", path)
}
