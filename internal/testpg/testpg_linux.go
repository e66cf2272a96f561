// Package testpg runs a private PostgreSQL for tests, on a loopback address of its own.
package testpg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"brine/internal/testfleet"
)

// Password is that of the only user.
const Password = "pg-s3cret-word"

const port = "25432"

// ErrNotInstalled means that there is no PostgreSQL to run.
var ErrNotInstalled = errors.New("PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql")

// Server is one PostgreSQL instance.
type Server struct {
	bin, dir, host string
	process        *exec.Cmd
}

func findBin() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", ErrNotInstalled
}

// New makes an instance and starts it. A process may have one. It must be closed even after an error.
func New() (s *Server, err error) {
	pid := os.Getpid()
	s = &Server{host: fmt.Sprintf("127.%d.%d.%d", 252+pid/62500%3, pid/250%250, 1+pid%250)}
	if s.bin, err = findBin(); err != nil {
		return s, err
	}
	if s.dir, err = os.MkdirTemp("", "brine-pg"); err != nil {
		return s, err
	}
	if account := unprivileged(); account != nil {
		err = os.Chown(s.dir, int(account.Uid), int(account.Gid))
	}
	if err = errors.Join(err, os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644),
		os.WriteFile(filepath.Join(s.dir, "hba"), []byte("host all all 127.0.0.0/8 password\n"), 0o644),
		os.Chmod(filepath.Join(s.dir, "password"), 0o644), os.Chmod(filepath.Join(s.dir, "hba"), 0o644)); err != nil {
		return s, err
	}
	if out, err := s.command("initdb", "-D", "data", "-U", "brine", "--pwfile=password", "-A", "password", "--no-sync", "--locale=C", "-E", "UTF8").CombinedOutput(); err != nil {
		return s, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return s, s.Start()
}

// unprivileged is the user nobody if this is root, as which PostgreSQL does not run.
func unprivileged() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: 65534, Gid: 65534}
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, name), args...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: unprivileged(), Setpgid: true, Pdeathsig: syscall.SIGQUIT}
	return command
}

// Start returns once the server takes connections.
func (s *Server) Start() error {
	path := filepath.Join(s.dir, "log")
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// Without fsync, commits still outlive a crash of the server, though not of the machine.
	process := s.command("postgres", "-D", "data", "-h", s.host, "-p", port, "-k", "", "-F", "-N", "300", "-B", "32MB", "-c", "jit=off", "-c", "hba_file="+filepath.Join(s.dir, "hba"))
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for deadline := time.Now().Add(testfleet.Patience); ; time.Sleep(20 * time.Millisecond) {
		if err = s.Exec("postgres", "SELECT"); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			text, _ := os.ReadFile(path)
			return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, text)
		}
	}
}

// Stop ends the server in good order, and Crash as a power cut would.
func (s *Server) Stop()  { s.end(syscall.SIGINT) }
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close ends the server and removes its files.
func (s *Server) Close() {
	if s.Crash(); s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

// Address is the server's ip:port.
func (s *Server) Address() string { return net.JoinHostPort(s.host, port) }

// URL is that of a database, by way of an address: the server's own, or that of a relay.
func URL(address, database string) string {
	return fmt.Sprintf("postgres://brine:%s@%s/%s?sslmode=disable", Password, address, database)
}

// Exec runs statements in a database.
func (s *Server) Exec(database, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), testfleet.Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, URL(s.Address(), database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

// Shared is a server for all the tests of a package, started when the first needs it. The zero value is ready.
type Shared struct {
	*Server

	mu        sync.Mutex
	err       error
	databases int
}

// Database returns the name of a new, empty database, or skips the test if PostgreSQL is not installed.
func (s *Shared) Database(t testing.TB) string {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Server == nil {
		s.Server, s.err = New()
	}
	if errors.Is(s.err, ErrNotInstalled) {
		t.Skip(s.err)
	}
	testfleet.Must(t, s.err)
	s.databases++
	name := fmt.Sprint("test", s.databases)
	testfleet.Must(t, s.Exec("postgres", "CREATE DATABASE "+name))
	return name
}

// Close ends the server, if it was started.
func (s *Shared) Close() {
	if s.Server != nil {
		s.Server.Close()
	}
}
