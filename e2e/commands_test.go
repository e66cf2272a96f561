package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

const silentMinion = "    Minion did not return. [No response]\n    The minions may not have all finished running and any remaining minions will return upon completion. " +
	"To look up the return data for this job later, run the following command:\n    \n    salt-run jobs.lookup_jid JID\n"

// saltAnswers are what Salt 3008.2 prints and exits with. Words are parted by two spaces.
var saltAnswers = []struct {
	line, stdout string
	status       int
}{
	{"salt  web*  test.ping", "web1:\n    True\n", 0},
	{"salt  -E  w.b1  test.echo  [1, {a: b}]", "web1:\n    - 1\n    |_\n      ----------\n      a:\n          b\n", 0},
	{"salt  -G  role:w*  test.ping  --out=txt", "web1: True\n", 0},
	{"salt  -P  role/w.b  --delimiter=/  test.ping  --out=raw", "{'web1': True}\n", 0},
	{"salt  -I  size:4  test.ping  --out=yaml", "web1: true\n", 0},
	{"salt  -J  size:[0-9]  test.ping  --out=json", "{\n    \"web1\": true\n}\n", 0},
	{"salt  -S  127.0.0.0/8  test.ping  --out=json  --out-indent=-1", "{\"web1\": true}\n", 0},
	{"salt  -N  front  test.ping  --show-jid", "jid: JID\nweb1:\n    True\n", 0},
	{"salt  -C  web* and not G@role:db  test.ping  -v", "Executing job with jid JID\n" + strings.Repeat("-", 43) + "\n\nweb1:\n    True\n", 0},
	{"salt  -L  web1,keyless  test.ping", "web1:\n    True\nkeyless:\n" + silentMinion, 1},
	{"salt  nobody  test.ping", "No minions matched the target. No command was sent, no jid was assigned.\n", 2},
	{"salt  web1  test.ping  --async", "Executed command with job ID: JID\n", 0},
	{"salt  web1  test.retcode  --static  --out=txt", "web1: True\n", 0},
	{"salt  web1  nope.nope", "web1:\n    'nope.nope' is not available.\n", 1},
	{"salt  web1  test.echo,test.retcode  hi  ,  --out=txt", "web1: {'test.echo': 'hi', 'test.retcode': True}\n", 1},
	{"salt  -t  1  web1  cmd.run  sleep 2; echo late", "web1:\n    late\n", 0},
	{"salt  web1  cmd.run  echo no; exit 3  --summary", "web1:\n    no\n\n\n" + strings.Repeat("-", 43) + "\nSummary\n" + strings.Repeat("-", 43) +
		"\n# of minions targeted: 1\n# of minions returned: 1\n# of minions that did not return: 0\n# of minions with errors: 1\n" + strings.Repeat("-", 43) + "\n", 1},
	{"salt  --nope  web1  test.ping", "", 64},
	{"salt-call  pillar.get  size", "local:\n    4\n", 0},
	{"salt-call  --local  pillar.get  size  7", "local:\n    7\n", 0},
	{"salt-call  --local  --id=other  --pillar-root=@/pillar  pillar.item  size  --out=txt", "local: {'size': 4}\n", 0},
	{"salt-call  --local  test.retcode  3", "local:\n    True\n", 1},
	{"salt-call  --local  test.retcode  3  --retcode-passthrough", "local:\n    True\n", 3},
	{"salt-call  --local  nope.nope", "", 255},
	{"salt-call  --local  test.ping  a=1", "", 1},
	{"salt-run  manage.up", "- web1\n", 0},
	{"salt-run  manage.down  --out=json", "[]\n", 0},
	{"salt-run  event.send  my/tag", "True\n", 0},
	{"salt-key  -l  acc", "Accepted Keys:\nweb1\n", 0},
}

func TestCommandsAnswerAsSaltDoes(t *testing.T) {
	t.Parallel()
	replay := func(t *testing.T, f *fleet, commands string) {
		f.write("pillar/top.sls", "base:\n  '*': [data]\n")
		f.write("pillar/data.sls", "size: 4\n")
		m := f.master("m1", "nodegroups: {front: 'G@role:web'}\ntimeout: 30\n")
		web := f.minion("web1", "grains: {role: web}\n", m.address)
		m.reach("web1")
		m.ask("web1", "saltutil.refresh_pillar")
		jid := regexp.MustCompile(`\d{20}`)
		for _, want := range saltAnswers {
			words, dir := strings.Split(strings.ReplaceAll(want.line, "=@", "="+f.dir), "  "), m.dir
			if words[0] == "salt-call" {
				dir = web.dir
			}
			got := execute(t, filepath.Join(commands, words[0]), append([]string{"-c", dir}, words[1:]...)...)
			if jid.ReplaceAllString(got.stdout, "JID") != want.stdout || got.status != want.status {
				t.Errorf("%s\n%s\nwant status %d and: %s", want.line, got, want.status, want.stdout)
			}
		}
	}
	stockFleet := func(t *testing.T) *fleet {
		f := newFleet(t)
		f.masterBin, f.minionBin = saltBin(t), saltBin(t)
		return f
	}
	t.Run("brine", func(t *testing.T) { replay(t, newFleet(t), brineBin) })
	t.Run("stock daemons", func(t *testing.T) { replay(t, stockFleet(t), brineBin) })
	t.Run("stock commands too", func(t *testing.T) { replay(t, stockFleet(t), saltBin(t)) })
}

func TestSilentMinionFailsTheCommand(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "timeout: 1\ngather_job_timeout: 1\n")
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	web.kill()
	saved := filepath.Join(f.dir, "returns")
	got := m.command("salt", "web1", "test.ping", "--out-file", saved)
	if text, _ := os.ReadFile(saved); got.status != 1 || got.stdout != "" || !strings.HasPrefix(string(text), "web1:\n    Minion did not return.") {
		t.Errorf("%s\nfile: %s", got, text)
	}
}

// background starts one of a daemon's commands and returns its stdout and stderr.
func (d *daemon) background(name string, args ...string) (command *exec.Cmd, stdout, stderr *bufio.Reader) {
	d.t.Helper()
	command = exec.CommandContext(d.t.Context(), filepath.Join(d.bin, name), append([]string{"-c", d.dir}, args...)...)
	out, err := command.StdoutPipe()
	testfleet.Must(d.t, err)
	problems, err := command.StderrPipe()
	testfleet.Must(d.t, err)
	testfleet.Must(d.t, command.Start())
	d.t.Cleanup(func() { _ = command.Wait() })
	return command, bufio.NewReader(out), bufio.NewReader(problems)
}

func awaitLine(t *testing.T, in *bufio.Reader, part string) string {
	t.Helper()
	for {
		line, err := in.ReadString('\n')
		if strings.Contains(line, part) {
			return line
		}
		if err != nil {
			t.Fatalf("no line held %q: %v", part, err)
		}
	}
}

func TestStateEventOutlastsARestart(t *testing.T) {
	m := newFleet(t).master("m1", "")
	command, stdout, stderr := m.background("salt-run", "-l", "info", "state.event", "my/.*", "count=2")
	awaitLine(t, stderr, "listening")
	m.command("salt-run", "event.send", "other")
	m.command("salt-run", "event.send", "my/first", "{a: 1}")
	if line := awaitLine(t, stdout, "\t"); !strings.HasPrefix(line, "my/first\t{\"a\": 1, \"_stamp\": ") {
		t.Errorf("got %q", line)
	}
	m.stop()
	awaitLine(t, stderr, "events may be missed")
	m.start()
	awaitLine(t, stderr, "listening")
	m.command("salt-run", "event.send", "my/second")
	awaitLine(t, stdout, "my/second\t")
	testfleet.Must(t, command.Wait())
}

// sleeper returns a command line that waits for long, and a function that waits until it has started and gives its pid.
func (f *fleet) sleeper(name string) (line string, pid func() int) {
	file := filepath.Join(f.dir, name)
	return "echo $$ >" + file + "; exec sleep 600", func() (pid int) {
		f.eventually(name+" to start", func() bool {
			text, _ := os.ReadFile(file)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid > 0
		})
		return pid
	}
}

func TestInterruptedJobCanBeFoundAndKilled(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	m.reach("web1")
	line, started := f.sleeper("job")
	command, stdout, stderr := m.background("salt", "--show-jid", "web1", "cmd.run", line)
	jid, pid := strings.Fields(awaitLine(t, stdout, "jid:"))[1], started()
	testfleet.Must(t, command.Process.Signal(syscall.SIGINT))
	awaitLine(t, stderr, "salt-run jobs.lookup_jid "+jid)
	if _ = command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("salt ended with %v", command.ProcessState)
	}
	if found, _ := m.ask("web1", "saltutil.find_job", jid).(*value.Dict); found.Str("fun") != "cmd.run" {
		t.Errorf("find_job gave %s", value.Repr(found))
	}
	m.command("salt", "web1", "saltutil.kill_job", jid)
	if returned := m.await(event.ReturnTag(jid, "web1")); returned.Data.Bool("success") {
		t.Errorf("the killed job returned %s", value.Repr(returned.Data))
	}
	f.eventually("the command to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestSignalEndsACallAndItsCommand(t *testing.T) {
	f := newFleet(t)
	line, started := f.sleeper("call")
	command, _, stderr := f.newMinion("web1", "", newAddress()).background("salt-call", "--local", "cmd.run", line)
	pid := started()
	testfleet.Must(t, command.Process.Signal(syscall.SIGTERM))
	said, _ := io.ReadAll(stderr)
	if _ = command.Wait(); command.ProcessState.ExitCode() != 143 || !strings.Contains(string(said), "interrupted") {
		t.Errorf("salt-call ended with %v: %s", command.ProcessState, said)
	}
	f.eventually("the command to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestKeyChangesReachTheBus(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "auto_accept: false\n")
	web := f.newMinion("web1", "", m.address)
	if got := web.command("salt-call", "test.ping"); got.status != 2 || !strings.Contains(got.stderr, "salt-key -a") {
		t.Errorf("with a pending key: %s", got)
	}
	m.command("salt-key", "-Ay")
	expect(t, "act", m.await("salt/key").Data.Get("act"), "'accept'")
	expect(t, "test.ping", web.call("test.ping"), "True")
}
