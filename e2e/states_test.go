package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/gitrepo/gittest"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// stateNames lists the names of the states that succeeded, or gives a refusal as it is.
func stateNames(returned value.Value) string {
	states, ran := returned.(*value.Dict)
	if !ran {
		return value.Text(returned)
	}
	var names []string
	for _, held := range states.All() {
		if result, _ := held.(*value.Dict); result.Bool("result") {
			names = append(names, result.Str("name"))
		}
	}
	return strings.Join(names, " ")
}

func TestAStateRunTakesThePillarAsItIsNow(t *testing.T) {
	for _, source := range []string{"plain", "git"} {
		t.Run(source, func(t *testing.T) {
			f := newFleet(t)
			f.write("states/check.sls", "check: {test.nop: [name: \"{{ pillar.value }}-{{ salt['pillar.get']('value') }}\"]}\n")
			var m *master
			const top = "base: {'*': [data]}\n"
			settings, edit := "", func(text string) {
				f.write("pillar/top.sls", top)
				f.write("pillar/data.sls", text)
			}
			if source == "git" {
				repo := gittest.New(t, filepath.Join(f.dir, "git"))
				settings, edit = "ext_pillar: [git: ['__env__ file://"+f.dir+"/git']]\ngit_pillar_base: main\n", func(text string) {
					if repo.Commit(map[string]string{"top.sls": top, "data.sls": text}); m != nil {
						m.json("salt-run", "git_pillar.update")
					}
				}
				repo.Git("checkout", "-B", "main")
			}
			edit("not a mapping\n")
			m = f.master("m1", settings)
			f.minion("web1", "", m.address)
			m.await("salt/minion/web1/start")
			applies := func(what, want string) {
				t.Helper()
				testfleet.ExpectText(t, what, stateNames(m.ask("web1", "state.apply", "check")), want)
			}
			applies("broken from the start", "Pillar failed to render")
			edit("value: one\n")
			applies("fixed", "one-one")
			m.ask("web1", "saltutil.refresh_pillar")
			edit("not a mapping\n")
			applies("broken while a good one is held", "Pillar failed to render")
			edit("value: two\n")
			applies("fixed again", "two-two")
		})
	}
}

func TestAHighstateFollowsTheMastersSettingsAndFiresEvents(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		f.write("states/entry.sls", "base: {webs: [{match: nodegroup}, web]}\n")
		f.write("states/web/motd", "for {{ grains.id }}\n")
		f.write("states/web/init.sls", f.dir+"/motd: {file.managed: [source: 'salt://web/motd', template: jinja]}\n"+
			"stop: {test.fail_without_changes: [fire_event: halted]}\nnever: test.nop\n")
		m := f.master("m1", "state_top: entry.sls\nnodegroups: {webs: 'web*'}\nfailhard: true\n")
		web := f.minion("web1", "", m.address)
		m.await("salt/minion/web1/start")
		jid := m.publish("web1", "state.apply")
		returned := m.await("salt/job/" + jid + "/ret/web1").Data
		testfleet.Expect(t, "the states that succeeded", stateNames(returned.Get("return")), f.dir+"/motd")
		expect(t, "the return code and outputter", value.NewList(returned.Get("retcode"), returned.Get("out")), "[2, 'highstate']")
		testfleet.Expect(t, "the file", f.lines("motd"), "[for web1]")
		expect(t, "the event", m.await("salt/state_result/"+jid+"/web1/halted").Data.Dict("data").Dict("ret").Get("name"), "'stop'")
		testfleet.Expect(t, "salt-call's status", web.command("salt-call", "state.apply").status, "1")
		testfleet.Expect(t, "the status passed through", web.command("salt-call", "--retcode-passthrough", "state.apply").status, "2")
	})
}

func TestOneStateRunAtATimeAmongJobsAndCalls(t *testing.T) {
	f := newFleet(t)
	f.write("states/slow.sls", "slow: {cmd.run: [name: 'touch "+f.dir+"/started; until test -e "+f.dir+"/go; do sleep 0.05; done']}\n")
	f.write("states/quick.sls", "quick: test.nop\n")
	m := f.master("m1", "")
	web := f.minion("web1", "", m.address)
	m.await("salt/minion/web1/start")
	slow := m.publish("web1", "state.apply", "slow")
	f.eventually("the first run", func() bool { _, err := os.Stat(f.dir + "/started"); return err == nil })
	testfleet.ExpectText(t, "a job", value.Text(m.ask("web1", "state.apply", "quick")), "with jid "+slow)
	testfleet.ExpectText(t, "salt-call", value.Text(web.call("state.apply", "quick")), `The function "state.apply" is running as PID`)
	testfleet.Expect(t, "a concurrent job", stateNames(m.ask("web1", "state.apply", "quick", "concurrent=True")), "quick")
	queued := m.publish("web1", "state.apply", "quick", "queue=True")
	f.eventually("the queued job to wait", func() bool { return strings.Contains(value.Text(m.ask("web1", "state.running")), queued) })
	f.write("go", "")
	testfleet.Expect(t, "the queued job", stateNames(m.await("salt/job/"+queued+"/ret/web1").Data.Get("return")), "quick")
}

const standInSaltCall = `#!/bin/sh
for word; do case $word in --out-file=*) answer=${word#*=};; esac; fun=$word; done
cat >> "$0.log"
if [ "$fun" = slow.thing ]; then touch "$0.started"; exec sleep 600; fi
echo '{"local": {"return": {"a_|-b_|-c_|-d": {"name": "by salt", "result": true, "__run_num__": 0}}, "retcode": 0, "out": "highstate"}}' > "$answer"
`

func TestAJobThatNeedsMoreGoesWholeToTheFallback(t *testing.T) {
	f := newFleet(t)
	program := f.write("salt-call", standInSaltCall)
	testfleet.Must(t, os.Chmod(program, 0o755))
	f.write("states/app.sls", "first: {cmd.run: [name: echo ran >> "+f.dir+"/ran]}\nsecond: widget.present\n")
	m := f.master("m1", "")
	f.minion("web1", "brine: {salt_fallback: "+program+"}\n", m.address)
	m.await("salt/minion/web1/start")

	returned := m.await("salt/job/" + m.publish("web1", "state.apply", "app", "pillar={key: 'a # b'}") + "/ret/web1").Data
	testfleet.Expect(t, "the return", stateNames(returned.Get("return")), "by salt")
	testfleet.ExpectText(t, "its notice", returned.Str("brine_fallback"), "widget.present")
	testfleet.Expect(t, "brine's own work", f.lines("ran"), "[]")
	asked := strings.Join(f.lines("salt-call.log"), " ")
	testfleet.ExpectText(t, "the flags on its input", asked, "--config-dir="+f.dir+"/web1 --id=web1 --no-return-event")
	testfleet.ExpectText(t, "the arguments", asked, `-- "app" pillar={"key": "a \x23 b"}`)

	slow := m.publish("web1", "slow.thing")
	f.eventually("the fallback to start", func() bool { _, err := os.Stat(program + ".started"); return err == nil })
	m.ask("web1", "saltutil.kill_job", slow)
	expect(t, "the killed job's success", m.await("salt/job/"+slow+"/ret/web1").Data.Get("success"), "False")

	m.ask("web1", "grains.setval", "minion_blackout", "True")
	testfleet.ExpectText(t, "a missing function in a blackout", value.Text(m.ask("web1", "widget.spin")), "blackout mode")
}

func TestCustomPythonRunsThroughAStockSaltCall(t *testing.T) {
	program := filepath.Join(saltBin(t), "salt-call")
	brineMinions(t, func(t *testing.T, f *fleet) {
		f.write("states/_modules/greet.py", "def hello(who):\n    print('noise')\n    return {'to': who}\n")
		f.write("states/_states/widget.py", "def present(name):\n    return {'name': __salt__['greet.hello'](name)['to'], 'result': True, 'changes': {}, 'comment': ''}\n")
		f.write("states/app.sls", "first: {cmd.run: [name: echo ran >> "+f.dir+"/ran]}\n{{ pillar.who }}: widget.present\n")
		m := f.master("m1", "")
		web := f.minion("web1", "brine: {salt_fallback: "+program+"}\n", m.address)
		m.await("salt/minion/web1/start")
		returned := m.ask("web1", "state.apply", "app", "pillar={who: gear}")
		testfleet.ExpectText(t, "the states", stateNames(returned), "gear")
		testfleet.ExpectText(t, "the warning", value.Text(returned), "run by the salt_fallback")
		testfleet.Expect(t, "the command's work", f.lines("ran"), "[ran]")
		expect(t, "a function", m.ask("web1", "greet.hello", `who=["1", 2, null, "a # b\né"]`), `{'to': ['1', 2, None, 'a # b\né']}`)
		testfleet.Expect(t, "the returns on the bus", len(m.events("salt/job/*/ret/web1")), "2")
		testfleet.ExpectText(t, "without a master", stateNames(web.call("--local", "--file-root", f.dir+"/states", "state.apply", "app", "pillar={who: cog}")), "cog")
	})
}
