package accept

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/Microsoft/go-winio"

	"brine/internal/winacl"
)

// pipeName stands for a socket's path. Only administrators can make a pipe under their prefix, so nobody else can pose as their minion.
func pipeName(path string) string {
	prefix := `\\.\pipe\`
	if winacl.IsAdministrator() {
		prefix += `ProtectedPrefix\Administrators\`
	}
	return fmt.Sprintf("%sbrine-%x", prefix, sha256.Sum256([]byte(strings.ToLower(filepath.Clean(path)))))
}

// ListenPrivately makes a named pipe that only this user and administrators can open.
func ListenPrivately(path string) (net.Listener, error) {
	private, err := winacl.Private("")
	if err != nil {
		return nil, err
	}
	const buffer = 64 << 10
	listener, err := winio.ListenPipe(pipeName(path), &winio.PipeConfig{SecurityDescriptor: private, InputBufferSize: buffer, OutputBufferSize: buffer})
	if err != nil {
		return nil, fmt.Errorf("the pipe for %s: %w", path, err)
	}
	// Wine lets a caller into the instance that only holds the name, where none is ever answered. Windows calls it busy.
	if unserved, err := os.OpenFile(pipeName(path), os.O_RDWR, 0); err == nil {
		_ = unserved.Close()
	}
	return listener, nil
}

// Dial connects to what ListenPrivately made.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return winio.DialPipeContext(ctx, pipeName(path))
}
