package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

// Each minion's version goes to the mine, and from there to the balancer's list, by way of a reactor.
func writeUpgradeTree(f *fleet) {
	for name, text := range map[string]string{
		"states/upgrade.sls": `
{% set before = salt['saltutil.runner']('mine.get', tgt='web*', fun='version') %}
drain:
  salt.function: [name: test.echo, tgt: lb, arg: ['{{ before | dictsort | map("join", ":") | join(" ") }}']]
roll:
  salt.state: [tgt: 'role:web', tgt_type: grain, sls: app, batch: 2, failhard: true, timeout: 30, pillar: {version: {{ pillar.version }}}, require: [salt: drain]]
approval:
  salt.wait_for_event: [name: upgrade/approved, id_list: [ops], event_id: text, timeout: 100, require: [salt: roll]]
record:
  salt.runner: [name: mine.get, arg: ['web*', version], require: [salt: approval]]`,
		"states/app.sls": `
install:
  cmd.run:
    - name: echo +{{ grains.id }} >> DIR/order; until [ -e DIR/go ]; do sleep 0.05; done; echo -{{ grains.id }} >> DIR/order; test {{ pillar.version }} != 13
    - timeout: 100
version:
  module.run: [mine.send: [name: version, mine_function: test.echo, text: '{{ pillar.version }}'], require: [install]]
announce:
  module.run: [event.send: [tag: app/upgraded], require: [version]]`,
		"states/pool.sls": `
DIR/pool:
  file.managed: [contents: '{{ salt["mine.get"]("web*", "version") | dictsort | map("join", ":") | join(" ") }}']`,
		"states/react.sls": "pool: {local.state.apply: [tgt: lb, args: [mods: pool, queue: true]]}",
	} {
		f.write(name, strings.ReplaceAll(text, "DIR", f.dir))
	}
}

// With SALT_BIN, two of the four web servers run Salt.
func TestAnOrchestratedRollingUpgrade(t *testing.T) {
	f := newFleet(t)
	writeUpgradeTree(f)
	m := f.master("m1", "reactor: [app/upgraded: [salt://react.sls]]\ntimeout: 30")
	f.minion("lb", "", m.address)
	for i := 1; i <= 4; i++ {
		if f.minionBin = brineBin; i%2 == 0 && os.Getenv("SALT_BIN") != "" {
			f.minionBin = saltBin(t)
		}
		f.minion(fmt.Sprint("web", i), "grains: {role: web}\nmine_functions: {version: [mine_function: test.echo, '1']}", m.address)
	}
	m.await("salt/minion/lb/start")
	f.eventually("the mine to fill", func() bool { return m.json("salt-run", "mine.get", "web*", "version").(*value.Dict).Len() == 4 })
	for i := 1; i <= 4; i++ {
		m.reach(fmt.Sprint("web", i))
	}
	console := consoleOn(t, m).press(":jobs\r")

	run := startPiped(t, nil, "runner", "-c", m.dir, "state.orch", "upgrade", "pillar={version: 2}", "--out=json", "--out-indent=-1")
	f.eventually("the first batch", func() bool { return len(f.lines("order")) == 2 })
	console.shows(`runner\.state\.orch upgrade.*step 2: roll`, `state\.sls app.*web1,web2`, `!web3,|,web4`)
	f.write("go", "")
	console.shows(`runner\.state\.orch upgrade.*step 3: upgrade/approved`)
	m.fireText("upgrade/approved", "ops")
	returned, err := value.RequireDict(value.DecodeJSON(run.read(run.stdout, `"retcode": 0`)))
	testfleet.Must(t, err)
	run.exitsWith(0)
	console.shows(`runner\.state\.orch upgrade.*4 changed`)

	steps := returned.Dict("data").Dict("m1")
	testfleet.Expect(t, "the mine in a template", steps.Dict("salt_|-drain_|-test.echo_|-function").Dict("changes").Dict("ret").Str("lb"), "web1:1 web2:1 web3:1 web4:1")
	testfleet.Expect(t, "the mine at the end", value.JSON(steps.Dict("salt_|-record_|-mine.get_|-runner").Get("changes")), `{"return":{"web1":"2","web2":"2","web3":"2","web4":"2"}}`)
	atWork, most := 0, 0
	for _, mark := range f.lines("order") {
		atWork += map[byte]int{'+': 1, '-': -1}[mark[0]]
		most = max(most, atWork)
	}
	testfleet.Expect(t, "runs, and the most at once", []int{len(f.lines("order")) / 2, most}, "[4 2]")
	f.eventually("the reactor to fill the pool", func() bool { return slices.Equal(f.lines("pool"), []string{"web1:2", "web2:2", "web3:2", "web4:2"}) })

	testfleet.Must(t, os.Remove(filepath.Join(f.dir, "order")))
	failed := m.command("salt-run", "state.orch", "upgrade", "pillar={version: 13}")
	testfleet.Expect(t, "the status of a bad version", failed.status, "1")
	testfleet.ExpectText(t, "its report", failed.stdout, "Run failed on minions: web")
	testfleet.Expect(t, "the second batch ran", slices.Contains(f.lines("order"), "+web3"), "false")
	console.shows(`runner\.state\.orch upgrade.*1 failed, 1 changed`)
}

func TestOrchestrationStepsAnswerAsSaltsDo(t *testing.T) {
	f := newFleet(t)
	f.write("states/good.sls", "g: test.succeed_with_changes")
	f.write("states/bad.sls", "b: test.{{ 'fail' if grains.id == 'a' else 'succeed' }}_without_changes")
	f.write("states/tick.sls", "tick: {salt.runner: [name: event.send, tag: 'tick/{{ pillar.by }}', fire_event: ticked]}")
	f.write("states/react.sls", "r: {runner.state.orchestrate: [args: [mods: tick, pillar: {by: reactor}]]}")
	f.write("states/loop.sls", "again: {salt.runner: [name: state.orch, mods: loop]}")
	cases := [][2]string{
		{"state: [tgt: a, sls: good]", "True States ran successfully. Updating a."},
		{"state: [tgt: a, sls: good, test: true]", "None States ran successfully. Updating a."},
		{"state: [tgt: '*', sls: [bad], batch: 1]", "False Run failed on minions: a"},
		{"state: [tgt: '*', sls: bad, allow_fail: 1]", "True States ran successfully. Updating a. No changes made to b."},
		{"state: [tgt: '*', sls: bad, fail_minions: 'c, a']", "True States ran successfully. Updating a. No changes made to b."},
		{"state: [tgt: [b, nokey], tgt_type: list, sls: bad]", "False Run failed on minions: nokey\nMinion nokey did not return a state result."},
		{"state: [tgt: [b, nokey], tgt_type: list, sls: bad, expect_minions: false]", "True States ran successfully. No changes made to b."},
		{"state: [tgt: nobody, sls: good]", "False No minions returned"},
		{"state: [tgt: a, sls: nosuch]", "False Run failed on minions: a\nMinion a returned errors: No matching sls found for 'nosuch' in env 'base'"},
		{"state: [tgt: a]", "False No highstate or sls specified, no execution made"},
		{"function: [name: test.false, tgt: b]", "False Running function test.false failed on minions: b Function test.false ran on b."},
		{"function: [name: test.echo, tgt: 'a*', arg: [x], subset: 1]", "True Function ran successfully. Function test.echo ran on a."},
		{"function: [name: test.ping, tgt: nobody]", "False No minions responded"},
		{"runner: [name: salt.cmd, arg: [grains.get, id]]", "True Runner function 'salt.cmd' executed."},
		{"runner: [name: no.such]", "False Runner function 'no.such' failed."},
		{"wheel: [name: key.list_all]", "True Wheel function 'key.list_all' executed."},
		{"wait_for_event: [name: 'x/*', id_list: [a], timeout: 0.01]", "False Timeout value reached."},
	}
	var sls string
	for i, c := range cases {
		sls += fmt.Sprintf("s%d: {salt.%s}\n", i, c[0])
	}
	f.write("states/steps.sls", sls)
	m := f.newMaster("m1", "timeout: 30\nreactor: [go: [salt://react.sls]]\nschedule: {j: {function: state.orch, args: [tick], kwargs: {pillar: {by: schedule}}, cron: '* * * * * *'}}")
	testfleet.ExpectText(t, "shown with the master down", m.command("salt-run", "state.orchestrate_show_sls", "loop").stdout, "state.orch")
	m.start()
	for _, id := range []string{"a", "b"} {
		f.minion(id, "", m.address)
		m.reach(id)
	}
	steps := m.json("salt-run", "state.orchestrate", "steps").(*value.Dict).Dict("data").Dict("m1")
	testfleet.Expect(t, "steps", steps.Len(), fmt.Sprint(len(cases)))
	for _, held := range steps.All() {
		step := held.(*value.Dict)
		c := cases[step.Int("__run_num__")]
		testfleet.Expect(t, c[0], value.Text(step.Get("result"))+" "+step.Str("comment"), c[1])
	}
	m.fireText("go", "")
	m.await("tick/reactor")
	m.await("tick/schedule")
	m.await("salt/state_result/*/m1/ticked")
	testfleet.Expect(t, "the schedule's return", m.await("__schedule_return").Data.Str("schedule"), "j")
	testfleet.ExpectText(t, "a loop", m.command("salt-run", "state.orch", "loop").stdout, "more than 16 levels deep")
}
