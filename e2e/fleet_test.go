package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"brine/internal/client"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// Every master has these ports, on a loopback address of its own.
const publishPort, requestPort = "24505", "24506"

var addressesTaken atomic.Int32

func newAddress() string {
	n := addressesTaken.Add(1)
	return fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()%250, n/250, 1+n%250)
}

// fleet is one test's daemons and files. Masters serve dir/pillar and dir/states.
type fleet struct {
	t   *testing.T
	dir string
	// masterBin and minionBin hold the commands of the daemons made from now on.
	masterBin, minionBin string
}

// newFleet also makes the test parallel.
func newFleet(t *testing.T) *fleet {
	t.Parallel()
	return &fleet{t: t, dir: testfleet.Dir(t), masterBin: brineBin, minionBin: brineBin}
}

// write writes a file below the fleet's folder and returns its path.
func (f *fleet) write(name, text string) string {
	f.t.Helper()
	path := filepath.Join(f.dir, name)
	testfleet.Write(f.t, path, text)
	return path
}

func (f *fleet) rename(from, to string) {
	f.t.Helper()
	testfleet.Must(f.t, os.Rename(filepath.Join(f.dir, from), filepath.Join(f.dir, to)))
}

func (f *fleet) eventually(what string, done func() bool) {
	f.t.Helper()
	testfleet.Eventually(f.t, what, done)
}

// daemon is a master or a minion. dir is its config folder and its root_dir.
type daemon struct {
	*fleet
	name, role string
	bin, dir   string
	process    *exec.Cmd
	exited     chan struct{}
}

// newDaemon writes the main config file, and settings to a file in ROLE.d, where they override it.
func (f *fleet) newDaemon(role, name, bin, base, settings string) *daemon {
	d := &daemon{fleet: f, name: name, role: role, bin: bin, dir: filepath.Join(f.dir, name)}
	f.write(filepath.Join(name, role), fmt.Sprintf("id: %s\nroot_dir: %s\npki_dir: %[2]s/pki\nsock_dir: %[2]s/run\ncachedir: %[2]s/cache\nuser: %s\nlog_level: info\nenable_fqdns_grains: false\n%s",
		name, d.dir, client.UserName(), base))
	f.write(filepath.Join(name, role+".d", "test.conf"), settings)
	testfleet.WriteKey(f.t, filepath.Join(d.dir, "pki", role), testfleet.Key(f.t, role))
	f.t.Cleanup(func() {
		d.kill()
		if log := d.log(); f.t.Failed() || strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			f.t.Errorf("log of %s:\n%s", name, log)
		}
	})
	return d
}

func (d *daemon) launch() {
	d.t.Helper()
	log, err := os.OpenFile(filepath.Join(d.dir, "console.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	testfleet.Must(d.t, err)
	defer log.Close()
	process, exited := exec.Command(filepath.Join(d.bin, "salt-"+d.role), "-c", d.dir), make(chan struct{})
	process.Stdout, process.Stderr, process.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	testfleet.Must(d.t, process.Start())
	d.process, d.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
}

func (d *daemon) log() string {
	text, _ := os.ReadFile(filepath.Join(d.dir, "console.log"))
	return string(text)
}

func (d *daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return d.process != nil
	}
}

func (d *daemon) signal(signal syscall.Signal) { _ = d.process.Process.Signal(signal) }

// kill is kill -9, of the workers of a stock daemon too.
func (d *daemon) kill() {
	if d.running() {
		_ = syscall.Kill(-d.process.Process.Pid, syscall.SIGKILL)
		<-d.exited
	}
}

// stop sends SIGTERM and returns the exit status.
func (d *daemon) stop() int {
	d.t.Helper()
	d.signal(syscall.SIGTERM)
	d.eventually(d.name+" to exit", func() bool { return !d.running() })
	return d.process.ProcessState.ExitCode()
}

type result struct {
	stdout, stderr string
	status         int
}

func (r result) String() string {
	return fmt.Sprintf("exit status %d\nstdout: %s\nstderr: %s", r.status, r.stdout, r.stderr)
}

// execute runs a program to its end.
func execute(t *testing.T, program string, args ...string) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testfleet.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, &stdout, &stderr)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// command runs one of the daemon's own commands, such as salt-key, on its config folder.
func (d *daemon) command(name string, args ...string) result {
	d.t.Helper()
	return execute(d.t, filepath.Join(d.bin, name), append([]string{"-c", d.dir}, args...)...)
}

// json is command with --out=json, decoded.
func (d *daemon) json(name string, args ...string) value.Value {
	d.t.Helper()
	out := d.command(name, append([]string{"--out=json"}, args...)...)
	decoded, err := value.DecodeJSON(out.stdout)
	if err != nil {
		d.t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return decoded
}

type minion struct{ *daemon }

// newMinion configures a minion without starting it. All have the same key.
func (f *fleet) newMinion(name, settings string, masters ...string) *minion {
	base := fmt.Sprintf("master: [%s]\nmaster_port: %s\n", strings.Join(masters, ", "), requestPort)
	if len(masters) == 1 {
		base = strings.NewReplacer("[", "", "]", "").Replace(base)
	}
	return &minion{f.newDaemon("minion", name, f.minionBin, base, settings)}
}

// minion starts a minion of the masters at these addresses.
func (f *fleet) minion(name, settings string, masters ...string) *minion {
	m := f.newMinion(name, settings, masters...)
	m.launch()
	return m
}

// call runs salt-call and returns the function's result.
func (m *minion) call(args ...string) value.Value {
	m.t.Helper()
	out, _ := m.json("salt-call", args...).(*value.Dict)
	return out.Get("local")
}

// route is another address for a master, whose two channels fail on demand.
type route struct {
	address           string
	publish, requests *relay.Relay
}

func (f *fleet) route(to *master) *route {
	f.t.Helper()
	r := &route{address: newAddress()}
	for port, into := range map[string]**relay.Relay{publishPort: &r.publish, requestPort: &r.requests} {
		listening, err := relay.Listen(net.JoinHostPort(r.address, port), net.JoinHostPort(to.address, port))
		testfleet.Must(f.t, err)
		f.t.Cleanup(listening.Close)
		*into = listening
	}
	return r
}

// both does the same to both channels.
func (r *route) both(act func(*relay.Relay)) {
	act(r.publish)
	act(r.requests)
}

func (r *route) reopen(t *testing.T) {
	t.Helper()
	r.both(func(channel *relay.Relay) { testfleet.Must(t, channel.Reopen()) })
}
