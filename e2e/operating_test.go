package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"brine/internal/event"
	"brine/internal/pki"
	"brine/internal/testfleet"
)

func TestBatchesRollThroughAFleet(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "timeout: 60\n")
	for _, id := range []string{"a", "b", "c"} {
		f.minion(id, "", m.address)
	}
	for _, id := range []string{"a", "b", "c"} {
		m.reach(id)
	}
	// The first minion holds its place until the last has started, which only a rolling batch allows.
	script := fmt.Sprintf(`cd %s; if mkdir first; then until [ -d last ]; do sleep 0.02; done; elif ! mkdir second; then mkdir last; fi 2>/dev/null`, f.dir)
	got := m.command("salt", "*", "-b", "67%", "cmd.run", script)
	if got.status != 0 || !strings.Contains(got.stdout, "Executing run on ['a', 'b']") || !strings.Contains(got.stdout, "Executing run on ['c']") {
		t.Errorf("a rolling batch: %s", got)
	}
	got = m.command("salt", "*", "-b", "1", "--failhard", "cmd.run", "exit 1")
	testfleet.ExpectText(t, "failhard", got.String(), "Minions that got no job: b c\n")
	got = m.command("salt", "*", "--subset", "2", "--progress", "test.ping")
	testfleet.ExpectText(t, "the bar", got.stderr, "Returns: [2/2]")
	testfleet.ExpectText(t, "the summary", got.stdout, "# of minions returned: 2\n")

	tag := strings.Fields(m.command("salt-run", "--async", "manage.present", "subset=a,c").stderr)
	expect(t, "an asynchronous runner", m.await(tag[len(tag)-1]+"/ret").Data.Get("return"), "['a', 'c']")
	testfleet.ExpectText(t, "its stored result", m.command("salt-run", "jobs.lookup_jid", filepath.Base(tag[len(tag)-1]), "--out=txt").stdout, "'return': ['a', 'c']")
}

func TestRemovingKeysSparesAMinionOnItsOtherMaster(t *testing.T) {
	f := newFleet(t)
	first, second := f.master("m1", "timeout: 1\ngather_job_timeout: 1\n"), f.master("m2", "")
	via := f.route(first)
	f.minion("moved", "master_type: failover\n", via.address, second.address)
	dead := f.minion("dead", "", first.address)
	first.report("moved", "a standby", inStates(event.LinkUp, event.LinkStandby))
	first.report("dead", "its link", inStates(event.LinkUp))
	dead.kill()
	via.publish.Close()
	via.requests.Close()
	second.reach("moved")
	f.eventually("both to be gone", func() bool { return first.command("salt-run", "manage.not_present").stdout == "- dead\n- moved\n" })
	testfleet.ExpectText(t, "a ping", first.command("salt", "dead", "test.ping").stdout, "Minion did not return. [Not connected]")

	got := first.command("salt-run", "manage.down", "removekeys=True")
	testfleet.Expect(t, "those down", got.stdout, "- dead\n- moved\n")
	testfleet.ExpectText(t, "the reason", got.stderr, "kept the key of moved: it may be on "+second.address)
	accepted, err := pki.List(filepath.Join(first.dir, "pki"), pki.Accepted)
	testfleet.Must(t, err)
	testfleet.Expect(t, "the keys left", accepted, "[moved]")
}

func TestGeneratedSignatureAndAutosignGrainsLetAMinionIn(t *testing.T) {
	brineMasters := func(t *testing.T, f *fleet) {
		m := f.newMaster("m1", "auto_accept: false\nautosign_grains_dir: grains\nmaster_sign_pubkey: true\nmaster_use_pubkey_signature: true\n")
		f.write("m1/grains/serial", "abc\n")
		testfleet.WriteKey(t, filepath.Join(f.dir, "offline"), testfleet.Key(t, "signer"))
		testfleet.Expect(t, "signing", m.command("salt-key", "--gen-signature", "--priv", filepath.Join(f.dir, "offline.pem")).status, "0")
		f.signedMinion("web1", "verify_master_pubkey_sign: true\ngrains: {serial: abc}\nautosign_grains: [serial]\n", m.start().address)
		m.reach("web1")
	}
	t.Parallel()
	t.Run("brine minion", func(t *testing.T) { brineMasters(t, newFleet(t)) })
	t.Run("stock minion", func(t *testing.T) {
		f := newFleet(t)
		f.minionBin = saltBin(t)
		brineMasters(t, f)
	})
}

// as runs a program under another account.
func as(t *testing.T, account, program string, args ...string) result {
	t.Helper()
	found, err := user.Lookup(account)
	testfleet.Must(t, err)
	uid, _ := strconv.Atoi(found.Uid)
	gid, _ := strconv.Atoi(found.Gid)
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdout, command.Stderr, command.Dir = &stdout, &stderr, "/"
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func TestPublisherACL(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run commands as other users")
	}
	t.Parallel()
	t.Run("a master that is root", func(t *testing.T) { testPublisherACL(t, "root") })
	t.Run("a master that is not", func(t *testing.T) { testPublisherACL(t, "bin") })
}

func testPublisherACL(t *testing.T, masterUser string) {
	f := newFleet(t)
	m := f.newMaster("m1", "user: "+masterUser+`
timeout: 1
gather_job_timeout: 60
publisher_acl:
  'nob*': [test.ping, {'G@role:web': [{cmd.run: {args: ['sleep 2; echo late$']}}]}, {'@manage': [present]}]
publisher_acl_blacklist: {modules: [test.echo]}
`)
	testfleet.Expect(t, "opening the configuration", execute(t, "sh", "-c",
		fmt.Sprintf("chmod 755 %s %s %s %[3]s/master.d && chmod 644 %[3]s/master %[3]s/master.d/* && chown -R %[4]s %[3]s", brineBin, f.dir, m.dir, masterUser)).status, "0")
	m.start()
	f.minion("web1", "grains: {role: web}\n", m.address)
	f.minion("db1", "", m.address)
	for _, id := range []string{"web1", "db1"} {
		m.reach(id)
		m.ask(id, "pillar.items")
	}
	const refused = "Authorization error occurred."
	for _, c := range []struct{ account, line, want string }{
		{"nobody", "salt  db1  test.ping", "db1:\n    True\n"},
		{"nobody", "salt  db1  test.ping  -b  1", "db1:\n    True\n"},
		{"nobody", "salt  -G  role:web  cmd.run  sleep 2; echo late", "web1:\n    late\n"},
		{"nobody", "salt  *  cmd.run  sleep 2; echo late", refused},
		{"nobody", "salt  web1  cmd.run  id", refused},
		{"nobody", "salt  web1  test.ping,cmd.run  ,  id", refused},
		{"nobody", "salt  web1  saltutil.find_job  20260101000000000000", refused},
		{"nobody", "salt-run  manage.present", "- db1\n- web1\n"},
		{"nobody", "salt-run  cache.pillar  *", refused},
		{"daemon", "salt  db1  test.ping", "as one that publisher_acl names"},
		{"root", "salt  db1  test.echo  hi", refused},
	} {
		words := strings.Split(c.line, "  ")
		got := as(t, c.account, filepath.Join(brineBin, words[0]), append([]string{"-c", m.dir}, words[1:]...)...)
		testfleet.ExpectText(t, c.account+": "+c.line, got.String(), c.want)
	}
	for _, e := range m.events("salt/job/*/new") {
		if e.Data.Str("fun") == "cmd.run" {
			testfleet.Expect(t, "who ran it, and on what", fmt.Sprint(e.Data.Str("user"), " ", e.Data.Items("tgt")), "nobody [web1]")
		}
	}
	readable := func(account string) string {
		var open []string
		for _, folder := range []string{"cache", "run"} {
			files, err := os.ReadDir(filepath.Join(m.dir, folder))
			testfleet.Must(t, err)
			for _, file := range files {
				if as(t, account, "test", "-r", filepath.Join(m.dir, folder, file.Name())).status == 0 {
					open = append(open, strings.TrimRight(strings.TrimSuffix(file.Name(), ".ipc"), "0123456789"))
				}
			}
		}
		return strings.Join(open, " ")
	}
	testfleet.Expect(t, "open to the user", readable("nobody"), ".nobody_key returns_")
	testfleet.Expect(t, "open to others", readable("daemon"), "")
}

func TestCompletionUnderSaltsNames(t *testing.T) {
	f := newFleet(t)
	m := f.newMaster("m1", "nodegroups: {front: 'web*'}\n")
	for _, key := range []string{"minions/web1", "minions/web2", "minions/db1", "minions_pre/new1", "minions_pre/new$(id)"} {
		f.write("m1/pki/"+key, "")
	}
	for line, want := range map[string]string{
		"salt we":               "web1 web2",
		"salt -L db1,we":        "db1,web1 db1,web2",
		"salt -N f":             "front",
		"salt web1 test.pi":     "test.ping",
		"salt --out ya":         "yaml",
		"salt-call grains.appe": "grains.append",
		"salt-key -a n":         "new1",
		"salt-run manage.ver":   "manage.versions",
		"brine run d":           "db1",
	} {
		words := strings.Fields(line)
		got := execute(t, "env", append([]string{"SALT_CONFIG_DIR=" + m.dir, filepath.Join(brineBin, words[0]), "__completeNoDesc"}, words[1:]...)...)
		offered, _, _ := strings.Cut(got.stdout, "\n:")
		testfleet.Expect(t, line, strings.ReplaceAll(offered, "\n", " "), want)
	}
	script := f.write("completion", execute(t, filepath.Join(brineBin, "brine"), "completion", "bash").stdout)
	testfleet.ExpectText(t, "bash", execute(t, "bash", "-c", "source "+script+"; complete -p salt-key").stdout, "-F __start_salt-key salt-key")
}
