package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

// steering would set a terminal's title and clipboard, ring it, and turn its text round, in both forms of such sequences.
const steering = "\x1b]0;steered\a\x1b]52;c;c3RlZXJlZA==\a\u009b31m\u009d0;steered\u009c\u202e\b\x7f"

// oddIDs are legal, and mean something to a shell, a flag parser, a target, SQL, YAML or Jinja.
func oddIDs() []string {
	return []string{"--version", "*", "w%_", "a,web1", "';DROP TABLE events;--", "$(touch ran)`touch ran`", "{{ 6*7 }}: [#", `web" or *`}
}

// expectNoSteering fails if any of steering has reached a terminal.
func expectNoSteering(t *testing.T, what, written string) {
	t.Helper()
	if found := regexp.MustCompile("\x1b]0;steered|\x1b]52|[\u0080-\u009f\u202e\x7f]").FindString(written); found != "" {
		t.Errorf("%s wrote %q:\n%q", what, found, written)
	}
}

// oddFleet has the minions web1 and "*", with steering in their grains, and a pending key for every other odd id.
func oddFleet(t *testing.T) (*fleet, *master) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base: {'*': [echo]}\n")
	f.write("pillar/echo.sls", "{{ grains.odd | tojson }}: {{ grains.id | tojson }}\n")
	f.write("states/top.sls", "base: {'*': [odd]}\n")
	f.write("states/odd.sls", "{{ grains.odd | tojson }}:\n  test.succeed_with_changes:\n    - comment: {{ grains.odd | tojson }}\n")
	f.write("react.sls", "answer:\n  local.test.echo:\n    - tgt: {{ [data.id] | json }}\n    - tgt_type: list\n    - arg: {{ [tag] | json }}\n")
	m := f.master("m1", "reactor: [{'odd/*': ["+f.dir+"/react.sls]}]\n")
	grains := fmt.Sprintf("grains: {odd: %+q, %+[1]q: 1}\n", steering+"{{ 6*7 }}")
	f.minion("web1", grains, m.address)
	f.minion("star", grains+"id: '*'\n", m.address)
	f.eventually("both minions to start", func() bool { return len(m.events("salt/minion/*/start")) == 2 })
	for _, id := range slices.DeleteFunc(oddIDs(), func(id string) bool { return id == "*" }) {
		f.write("m1/pki/minions_pre/"+id, testfleet.Key(t, "minion").Public.PEM)
	}
	return f, m
}

func TestFleetTextSteersNoTerminal(t *testing.T) {
	f, m := oddFleet(t)
	m.reach("web1")
	jid := m.publish("web1", "state.apply")
	m.await("salt/job/" + jid + "/ret/web1")
	m.ask("web1", "event.fire_master", steering, "odd/one")
	m.await("odd/one")
	m.ask("web1", steering+".x")
	m.fireText("stock/"+steering, steering) // a stock master lets a minion fire any tag
	f.write("states/odd.sls", "{{ raise(grains.odd) }}")
	lines := []string{
		"run web1 state.apply", "run web1 grains.items --force-color", "run web1 pillar.items -b 1", "run web1 grains.get odd --out=txt", "run web1 grains.get odd --out=newline_values_only",
		"runner jobs.lookup_jid " + jid + " --out=highstate", "runner jobs.list_jobs", "runner cache.grains web1 --out=json",
		"tail --since 1h --tag odd/* --count 1", "tail --since 1h --tag stock/* --count 1 --json", "check", "check --json",
		"call grains.get odd -c " + f.dir + "/web1",
	}
	for _, format := range []string{"yaml", "raw", "pprint", "key"} {
		lines = append(lines, "run web1 grains.items --out="+format)
	}
	for _, line := range lines {
		term := openTerminal(t, 200, 50, nil, slices.Insert(strings.Fields(line), 1, "-c", m.dir)...)
		term.awaitExit()
		_, written := term.output()
		if expectNoSteering(t, line, written); !strings.Contains(written, "steered") {
			t.Errorf("%s showed none of the text:\n%s", line, written)
		}
	}
	term := consoleOn(t, m).shows(`DROP TABLE`)
	term.press(":group odd\r").shows(`steered`).press(":group\r")
	term.press("2/stock\r").shows(`stock/.*steered`)
	term.press("3/web1\r\r").shows(`steered`)
	term.press("5").shows(`steered`)
	_, written := term.output()
	expectNoSteering(t, "the console", written)
	expectNoSteering(t, "the logs", m.log()+string(f.read("web1/console.log").(value.Bytes)))
}

func TestAnOddNameMeansOnlyItself(t *testing.T) {
	f, m := oddFleet(t)
	brine := func(args ...string) string {
		return execute(t, filepath.Join(brineBin, "brine"), slices.Concat(args[:1], []string{"-c", m.dir}, args[1:])...).stdout
	}
	m.reach("web1")
	testfleet.ExpectText(t, "a batch of the minion *", m.command("salt", "--out=txt", "-b", "1", "-L", "*", "test.ping").stdout, "*: True")
	tag := "odd/" + strings.Join(oddIDs(), " ")
	m.command("salt", "-L", "*", "event.send", tag)
	reaction := m.await("salt/job/" + m.await("brine/reactor/fired").Data.Str("jid") + "/new").Data
	testfleet.Expect(t, "the reaction", fmt.Sprint(value.Strings(reaction.Get("minions")), value.Strings(reaction.Get("arg"))), "[*] ["+tag+"]")
	testfleet.Expect(t, "pillar from grains", value.Strings(value.Tuple(m.ask("web1", "pillar.items").(*value.Dict).Keys())), "["+steering+"{{ 6*7 }}]")
	for _, e := range m.events("salt/job/*/ret/web1") {
		if fun := e.Data.Str("fun"); fun != "pillar.items" && e.Data.Str("jid") >= m.events("salt/job/*/ret/[*]")[0].Data.Str("jid") {
			t.Errorf("web1 ran %s, which was for the minion *", fun)
		}
	}

	for _, args := range [][]string{{"key", "-c", m.dir, "-d", ""}, {"run", "-c", m.dir, ""}} {
		testfleet.Expect(t, "completions for "+args[0], execute(t, filepath.Join(brineBin, "brine"), append([]string{"__complete"}, args...)...).stdout, "web1\n:4\n")
	}
	status := brine("status")
	for _, id := range oddIDs() {
		testfleet.ExpectText(t, "brine status", status, "\n"+id+"  ")
	}
	testfleet.ExpectText(t, "advice", brine("why", "--", "a,web1"), "salt-key -a ID")
	for _, pattern := range []string{"%", "' OR 1=1 --", "______"} {
		testfleet.Expect(t, "the job "+pattern, m.json("salt-run", "jobs.lookup_jid", "jid="+fmt.Sprintf("%q", pattern)), "{}")
	}

	// The console searches the history, and changes each key by itself, over ssh. This ssh runs its command here, as sshd would.
	ssh := f.write("bin/ssh", "#!/bin/sh\nprintf '%s\\n' \"$@\" >> "+f.dir+"/ssh.args\nfor last; do :; done\ncd "+f.dir+" && exec sh -c \"$last\"\n")
	testfleet.Must(t, os.Chmod(ssh, 0o700))
	term := openTerminal(t, 160, 50, []string{"PATH=" + filepath.Dir(ssh) + ":" + brineBin + ":" + os.Getenv("PATH")}, "console", "ssh://"+m.address+m.dir)
	term.shows(`DROP TABLE`).press("2/';drop w%_\rH").shows(`odd/--version`)
	term.press("6/,web\r").shows(`▸a,web1`).press("aa").shows(`Accept the keys of a,web1`).press("y").shows(`Accepted a,web1`)
	term.press(":delete [*]\r").shows(`Delete the keys of \*`).press("y").shows(`Deleted \*`)
	term.press(":delete *ran*\r").shows(`Delete the keys of \$`).press("y").shows(`Deleted \$`)
	keys, _ := m.json("salt-key").(*value.Dict)
	testfleet.Expect(t, "accepted", slices.DeleteFunc(value.Strings(keys.Get("minions")), func(id string) bool { return id == "*" }), "[a,web1 web1]") // * is accepted again
	testfleet.Expect(t, "pending", len(keys.Items("minions_pre")), fmt.Sprint(len(oddIDs())-3))
	for word := range strings.Lines(string(f.read("ssh.args").(value.Bytes))) {
		if slices.ContainsFunc(oddIDs(), func(id string) bool { return strings.Contains(word, id) }) {
			t.Errorf("ssh was given %s", word)
		}
	}
	_, err := os.Stat(filepath.Join(f.dir, "ran"))
	testfleet.ExpectError(t, "the file that an id would make", err, fs.ErrNotExist)
}
