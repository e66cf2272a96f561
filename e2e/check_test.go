package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

// check runs brine check, and returns its status and each finding as "FILE:LINE SEVERITY MINIONS MESSAGE".
func (f *fleet) check(dir string, args ...string) (int, string) {
	f.t.Helper()
	out := execute(f.t, filepath.Join(brineBin, "brine"), append([]string{"check", "--json", "-c", dir}, args...)...)
	report, err := value.RequireDict(value.DecodeJSON(out.stdout))
	if err != nil {
		f.t.Fatal(out)
	}
	var lines strings.Builder
	for _, item := range report.Items("findings") {
		found := item.(*value.Dict)
		fmt.Fprintf(&lines, "%s:%d %s %v %s\n", strings.TrimPrefix(found.Str("file"), f.dir+"/"), found.Int("line"), found.Str("severity"), value.Strings(found.Get("minions")), found.Str("message"))
	}
	return out.status, lines.String()
}

func TestCheckNamesEachProblemWithItsPlaceAndChangesNothing(t *testing.T) {
	f := newFleet(t)
	m := f.newMaster("m1", "reactor: ['x/*': ['salt://react.sls']]\n")
	f.write("pillar/top.sls", "base:\n  '*': [common]\n  'db*':\n    - broken\n    - absent\n")
	f.write("pillar/common.sls", "a: '{{ salt['cmd.run']('touch "+f.dir+"/touched') if grains.id == 'db1' else 1 }}'\n")
	f.write("pillar/broken.sls", "a: 1\nb: {{ nope }}\n")
	f.write("states/top.sls", "base:\n  'role:web':\n    - match: grain\n    - web\n    - gone\n")
	f.write("states/web.sls", `{% do salt['cmd.run']('touch `+f.dir+`/touched') %}
one:
  widget.present: []
two:
  cmd.run:
    - name: 'true'
    - use_vt: true
/etc/x:
  file.managed:
    - source: salt://x.j2
    - template: jinja
/etc/y:
  file.managed:
    - source: salt://nowhere
`)
	f.write("states/x.j2", "\n{{ salt['custom.thing']() }}\n")
	f.write("states/stray.sls", "#!py\n")
	f.write("states/react.sls", "#!pydsl\n")
	f.write("states/_modules/custom.py", "")
	f.write("states/_runners/mine.py", "")
	grains := f.write("grains.yaml", "web1: {os: Debian, role: web}\ndb1: {os: Debian}\n")

	status, found := f.check(m.dir, "--grains", grains)
	testfleet.Expect(t, "the status", status, "1")
	for _, want := range []string{
		"pillar/broken.sls:2 warning [db1]", "pillar/top.sls:5 warning [db1]", "states/top.sls:5 error [web1] No matching sls found for 'gone'",
		"states/web.sls:1 warning [web1] The template calls cmd.run", "states/web.sls:3 unsupported [web1] State 'widget.present'",
		"states/web.sls:7 unsupported [web1] State 'two': brine does not support the argument 'use_vt'", "states/x.j2:2 unsupported [web1]",
		"states/web.sls:14 error [web1]", "states/stray.sls:1 unsupported []", "states/react.sls:1 unsupported []",
		"states/_modules/custom.py:1 unsupported []", "states/_runners/mine.py:1 unsupported []",
	} {
		testfleet.ExpectText(t, "the findings", found, want)
	}
	for _, name := range []string{"touched", "m1/cache"} {
		if _, err := os.Stat(filepath.Join(f.dir, name)); err == nil {
			t.Errorf("the check made %s", name)
		}
	}
	_, found = f.check(m.dir, "--grains", grains, "--run-commands")
	testfleet.ExpectText(t, "with commands", found, "pillar/broken.sls:2 error [db1]")
}

func TestCheckRendersForTheMinionsThatAMasterKnows(t *testing.T) {
	f := newFleet(t)
	f.write("states/top.sls", "base: {'G@role:db': [db]}\n")
	f.write("states/db.sls", "fine: test.nop\n")
	m := f.master("m1", "")
	f.minion("db1", "grains: {role: db}\n", m.address)
	m.await("salt/minion/db1/start")
	m.ask("db1", "saltutil.refresh_pillar")
	status, found := f.check(m.dir)
	testfleet.Expect(t, "a sound tree", fmt.Sprint(status, found), "0")
	f.write("states/db.sls", "fine: test.nop\nbad:\n  test.nop:\n    - require:\n      - test: nope\n")
	f.eventually("the master's record of the grains", func() bool {
		_, found = f.check(m.dir)
		return strings.Contains(found, "states/db.sls:5 error [db1] Referenced state does not exist")
	})
}

func TestCheckWarnsOfRiskyMultiMasterSettings(t *testing.T) {
	f := newFleet(t)
	web := f.newMinion("web1", "# two masters\nmaster_type: failover\n", "127.0.0.1", "127.0.0.2")
	status, found := f.check(web.dir)
	testfleet.ExpectText(t, "the findings", found, "web1/minion.d/test.conf:2 warning [] master_type: without master_alive_interval")
	strict, _ := f.check(web.dir, "--strict")
	testfleet.Expect(t, "the statuses", []int{status, strict}, "[0 1]")
}
