package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// returnsWith gives the returns on a master's bus whose field has a value.
func (m *master) returnsWith(field, text string) []event.Event {
	return slices.DeleteFunc(m.events("salt/job/*/ret/*"), func(e event.Event) bool { return e.Data.Str(field) != text })
}

func (m *master) awaitScheduled(job string, runs int) *value.Dict {
	m.t.Helper()
	m.eventually(fmt.Sprint(runs, " returns of ", job, " on ", m.name), func() bool { return len(m.returnsWith("schedule", job)) >= runs })
	return m.returnsWith("schedule", job)[runs-1].Data
}

func TestOneScheduleForTwoMasters(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base: {'*': [jobs]}")
	f.write("pillar/jobs.sls", "a: 1")
	f.write("states/boot.sls", "boot: {cmd.run: [name: 'echo boot >> "+f.dir+"/runs']}")
	f.write("states/jobs.sls", "nightly: {schedule.present: [function: test.echo, job_args: [night], cron: '0 3 * * *', splay: 10]}")
	f.write("web/minion.d/_schedule.conf", "schedule: {__master_alive_x: {function: test.echo, args: [stale], seconds: 1}}")
	m1, m2 := f.master("m1", ""), f.master("m2", "")
	web := f.minion("web", "startup_states: sls\nsls_list: [boot]", m1.address, m2.address)
	m1.reach("web")
	m2.reach("web")
	f.eventually("the startup states", func() bool {
		return len(m1.returnsWith("fun", "state.sls"))+len(m2.returnsWith("fun", "state.sls")) > 0
	})

	f.write("pillar/jobs.sls", "schedule: {count: {function: cmd.run, args: ['A=1 echo count >> "+f.dir+"/runs'], kwargs: {python_shell: true}, hours: 1, metadata: {team: ops}}}")
	m1.ask("web", "saltutil.refresh_pillar")
	for _, m := range []*master{m1, m2} {
		got := m.awaitScheduled("count", 1)
		testfleet.Expect(t, "the return", []any{got.Str("fun"), got.Get("success"), got.Dict("metadata").Str("team"), got.Str("tgt")}, "[cmd.run true ops web]")
	}
	m2.ask("web", "saltutil.refresh_pillar")
	testfleet.ExpectText(t, "deleting a job of pillar", value.JSON(web.call("schedule.delete", "count")), "comes from pillar")

	comment := func() string { return value.JSON(m1.ask("web", "state.apply", "jobs")) }
	testfleet.ExpectText(t, "a new job", comment(), "Adding new job nightly to schedule")
	testfleet.ExpectText(t, "the same again", comment(), "Job nightly in correct state")
	testfleet.ExpectText(t, "its time", value.JSON(web.call("schedule.show_next_fire_time", "nightly")), "T03:00:")
	web.call("schedule.add", "often", "function=test.ping", "seconds=1", "return_job=nocache", "persist=False")
	testfleet.Expect(t, "an uncached return", m1.awaitScheduled("often", 2).Str("jid"), "nocache")
	web.call("schedule.delete", "often")
	testfleet.ExpectText(t, "a job that cannot run", value.JSON(web.call("schedule.add", "odd", "function=test.ping", "cron=61 * * * *")), "no minute '61'")
	testfleet.Expect(t, "runs", f.lines("runs"), "[boot count]")
	testfleet.Expect(t, "stock housekeeping", len(m1.returnsWith("schedule", "__master_alive_x")), "0")

	f.write("web/minion.d/more.conf", "schedule: {reloaded: {function: test.ping, days: 1}}")
	web.signal(syscall.SIGHUP)
	m2.awaitScheduled("reloaded", 1)
	web.stop()
	web.launch()
	m1.reach("web")
	web.call("schedule.run_job", "nightly")
	testfleet.Expect(t, "a saved job", m1.awaitScheduled("nightly", 1).Str("return"), "night")
}

func TestBeaconsReachEachMasterOnce(t *testing.T) {
	f := newFleet(t)
	watched := filepath.Dir(f.write("watched/old", ""))
	f.write("states/edit.sls", watched+"/managed: {file.managed: [contents: x]}")
	f.write("states/react.sls", "r: {local.cmd.run: [tgt: web, arg: ['echo {{ data.path }} >> "+f.dir+"/reactions']]}")
	const reactor = "reactor: ['salt/beacon/*/inotify/*': [salt://react.sls]]"
	m1, m2 := f.master("m1", reactor), f.master("m2", reactor)
	web := f.minion("web", "loop_interval: 0.05\nbeacons: {inotify: [files: {"+watched+": {mask: [create]}}, disable_during_state_run: true]}", m1.address, m2.address)
	m1.reach("web")
	m2.reach("web")
	web.call("beacons.add", "memory", "[{beacon_module: memusage}, {percent: 0%}, {run_once: true}]")
	testfleet.Expect(t, "memory in use", m2.await("salt/beacon/web/memory/").Data.Bool("memusage"), "true")
	f.write("watched/new", "")
	for _, m := range []*master{m1, m2} {
		data := m.await("salt/beacon/web/inotify/" + watched).Data
		testfleet.Expect(t, "the change", []string{data.Str("id"), data.Str("change"), filepath.Base(data.Str("path"))}, "[web IN_CREATE new]")
		f.eventually("the reaction on "+m.name, func() bool { return len(m.returnsWith("fun", "cmd.run")) == 1 })
	}
	testfleet.Expect(t, "reactions run", len(f.lines("reactions")), "1")

	web.call("state.apply", "edit")
	f.eventually("a change after the state run", func() bool {
		_ = os.Remove(f.write("watched/later", ""))
		return len(m1.events("salt/beacon/web/inotify/*")) > 1
	})
	for _, e := range m1.events("salt/beacon/web/inotify/*")[1:] {
		testfleet.Expect(t, "told after the first", filepath.Base(e.Data.Str("path")), "later")
	}
	testfleet.Expect(t, "a beacon that runs once", len(m1.events("salt/beacon/web/memory/")), "1")
	testfleet.ExpectText(t, "a beacon that brine lacks", value.JSON(web.call("beacons.add", "ps", "[]")), "is not available")

	listener := startPiped(t, nil, "call", "-c", web.dir, "-l", "info", "state.event", "local/*", "count=1")
	for !strings.Contains(listener.read(listener.stderr, "."), "listening") {
		continue
	}
	m1.ask("web", "event.fire", "data={n: 1}", "tag=local/one")
	listener.expect(`^local/one\t\{"n": 1, "_stamp"`).exitsWith(0)
}
