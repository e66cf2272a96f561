package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/backend/source"
	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// serve runs a program until the test ends or stop is called, and returns once it listens at address.
func (f *fleet) serve(address, program string, args ...string) (stop func()) {
	f.t.Helper()
	process := exec.Command(program, args...)
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	testfleet.Must(f.t, process.Start())
	stop = func() {
		if process.ProcessState == nil {
			_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL)
			_ = process.Wait()
		}
	}
	f.t.Cleanup(stop)
	f.eventually(program+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

// sshd starts a server with keys of its own, and writes an ssh_config that trusts only it.
func (f *fleet) sshd(address string) {
	const program = "/usr/sbin/sshd"
	if _, err := os.Stat(program); err != nil {
		f.t.Skip("this test needs " + program)
	}
	if account := execute(f.t, "getent", "passwd", client.UserName()); !strings.HasSuffix(account.stdout, "sh\n") {
		f.t.Skip("this test needs a user with a login shell")
	}
	for _, key := range []string{"host", "user"} {
		execute(f.t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(f.dir, key))
	}
	config := f.write("sshd_config", fmt.Sprintf(
		"ListenAddress %s\nHostKey %s/host\nAuthorizedKeysFile %[2]s/user.pub\nPasswordAuthentication no\nStrictModes no\nUsePAM no\nPidFile none\nSetEnv GORACE=atexit_sleep_ms=0\n", address, f.dir))
	if out := execute(f.t, program, "-t", "-f", config); strings.Contains(out.stderr, "privilege separation") {
		f.t.Skip("sshd cannot run here: " + out.stderr)
	}
	hostKey, err := os.ReadFile(filepath.Join(f.dir, "host.pub"))
	testfleet.Must(f.t, err)
	f.write("known_hosts", "test "+string(hostKey))
	f.write("ssh_config", fmt.Sprintf(
		"HostKeyAlias test\nUserKnownHostsFile %s/known_hosts\nIdentityFile %[1]s/user\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n", f.dir))
	f.serve(address, program, "-D", "-e", "-f", config)
}

// soloFleet is for a test that opens saved sources in this process, and so cannot be parallel.
func soloFleet(t *testing.T) *fleet {
	f := &fleet{t: t, dir: testfleet.Dir(t), masterBin: brineBin, minionBin: brineBin}
	t.Setenv("BRINE_CONFIG", filepath.Join(f.dir, "config.yaml"))
	t.Setenv("XDG_STATE_HOME", f.dir)
	return f
}

// actsThrough pings web1 and changes its key by way of a saved source.
func (m *master) actsThrough(name string) {
	t := m.t
	ctx, cancel := context.WithTimeout(t.Context(), testfleet.Patience)
	defer cancel()
	sources, err := source.Open([]string{name})
	testfleet.Must(t, err)
	actor, err := sources[0].Actor()
	testfleet.Must(t, err)
	job := client.Job{Target: value.FromStrings([]string{"web1", "web2"}), TargetType: "list", Fun: value.Str("test.echo"), Arg: []value.Value{value.Str("hi")}}
	predicted, err := actor.Predict(ctx, job)
	testfleet.Expect(t, "predicted", fmt.Sprint(predicted, err), "{[web1] [] [web2]} <nil>")
	published, err := actor.Publish(ctx, job)
	testfleet.Must(t, err)
	testfleet.Expect(t, "returned", m.await("salt/job/"+published.JID+"/ret/web1").Data.Str("return"), "hi")
	err = actor.ChangeKeys(ctx, source.RejectKey, []string{"web1", "web*"})
	testfleet.ExpectText(t, "a glob", fmt.Sprint(err), "web* has no pending or accepted key to reject")
	lies := func(pattern string) int {
		found, _ := filepath.Glob(filepath.Join(m.dir, "pki", pattern, "web1"))
		return len(found)
	}
	testfleet.Expect(t, "rejected", lies("minions_rejected"), "1")
	testfleet.Must(t, actor.ChangeKeys(ctx, source.AcceptKey, []string{"web1"}))
	testfleet.Expect(t, "accepted", lies("minions"), "1")
	testfleet.Must(t, actor.ChangeKeys(ctx, source.DeleteKey, []string{"web1"}))
	m.eventually("the key's deletion", func() bool {
		return slices.ContainsFunc(m.events("salt/key"), func(e event.Event) bool { return e.Data.Str("act") == "delete" })
	})
}

func TestSSHReadsActsAndCatchesUp(t *testing.T) {
	f := soloFleet(t)
	behind, address := newAddress()+":24522", newAddress()+":24522"
	f.sshd(behind)
	link, err := relay.Listen(address, behind)
	testfleet.Must(t, err)
	t.Cleanup(link.Close)
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	testfleet.Must(t, os.Symlink(m.dir, filepath.Join(f.dir, "it's $(here)")))
	f.write("config.yaml", fmt.Sprintf(`sources:
  far: {where: "ssh://%[1]s%[2]s/it's $(here)", brine: %[3]s/brine, ssh_config: ssh_config}
  bare: {where: "ssh://%[1]s%[2]s/m1", brine: %[2]s/none, ssh_config: ssh_config}`, address, f.dir, brineBin))
	m.reach("web1")
	f.answers("status --source far --source bare", 3, "source far is up", "source bare is down: .*install brine there", `web1 +ok`)

	tail := startTail(t, "far", "--tag", "app/*")
	m.fireText("app/before", "x")
	tail.expect("app/before")
	link.Refuse()
	link.Cut()
	tail.expect(`"gap":true,"reason":"ssh to`)
	m.fireText("app/away", "x")
	testfleet.Must(t, link.Reopen())
	tail.expect("app/away")
	m.fireText("app/after", "x")
	tail.expect("app/after")
	m.actsThrough("far")
}

func TestSaltAPIOutlivesItsTokenAndARestart(t *testing.T) {
	f := soloFleet(t)
	f.masterBin = saltBin(t)
	program, host := filepath.Join(f.masterBin, "salt-api"), newAddress()
	if _, err := os.Stat(program); err != nil {
		t.Skip("SALT_BIN has no salt-api")
	}
	m := f.master("m1", fmt.Sprintf(`token_expire: 8
sharedsecret: s3cret
external_auth: {sharedsecret: {ops: ['.*', '@wheel']}}
netapi_enable_clients: [local_async, wheel]
rest_cherrypy: {host: %s, port: 24580, disable_ssl: true}`, host))
	f.minion("web1", "", m.address)
	m.reach("web1")
	stop := f.serve(host+":24580", program, "-c", m.dir)
	f.write("password", "s3cret\n")
	f.write("config.yaml", "sources: {api: {where: 'http://ops@"+host+":24580', eauth: sharedsecret, password_file: password}}")
	f.answers("status --source api", 3, "source api is up", "web1 +unknown")

	tail := startTail(t, "api", "--tag", "app/*")
	for n, end := 0, time.Now().Add(20*time.Second); time.Now().Before(end); n++ { // two tokens expire
		m.fireText(fmt.Sprint("app/", n), "x")
		tail.expect(fmt.Sprintf(`"app/%d"`, n))
	}
	stop()
	tail.expect(`"gap":true`)
	tail.read(tail.stderr, "trying again")
	f.serve(host+":24580", program, "-c", m.dir)
	tail.read(tail.stderr, "connected")
	m.fireText("app/after", "x")
	tail.expect("app/after")
	m.actsThrough("api")
}
