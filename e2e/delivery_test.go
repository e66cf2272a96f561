package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// lines returns the words in a file of the fleet's.
func (f *fleet) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name))
	return strings.Fields(string(text))
}

// longJob is a cmd.run that goes on until finish, or until the fleet's folder is gone.
type longJob struct {
	*fleet
	jid, command string
	pid          int
}

func (m *master) startLongJob(minion string) longJob {
	m.t.Helper()
	script := m.write("job.sh", fmt.Sprintf("cd %s; echo $$ >> runs; while [ -e job.sh ] && [ ! -e go ]; do sleep 0.05; done; echo finished\n", m.fleet.dir))
	job := longJob{fleet: m.fleet, command: "sh " + script}
	job.jid = m.publish(minion, "cmd.run", job.command)
	m.eventually("the job to start", func() bool { return len(m.lines("runs")) > 0 })
	job.pid, _ = strconv.Atoi(m.lines("runs")[0])
	return job
}

func (j longJob) finish() {
	j.write("go", "")
	j.eventually("the job to end", j.ended)
}

func (j longJob) ended() bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", j.pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestEachHotMasterSeesAndReactsToEachEventOnce(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		var masters []*master
		for _, name := range []string{"m1", "m2"} {
			reaction := f.write(name+".sls", fmt.Sprintf("record:\n  local.cmd.run:\n    - tgt: {{ data['id'] }}\n    - arg:\n      - echo %s:{{ tag }} >> %s/fired\n", name, f.dir))
			masters = append(masters, f.master(name, fmt.Sprintf("reactor:\n  - salt/minion/*/start: [%s]\n  - custom: [%[1]s]\n", reaction)))
		}
		term := consoleOn(t, masters...)
		web := f.minion("web1", "", masters[0].address, masters[1].address)
		for _, m := range masters {
			m.await("salt/minion/web1/start")
		}
		web.call("event.send", "custom")
		f.eventually("four reactions", func() bool { return len(f.lines("fired")) >= 4 })
		for _, m := range masters {
			m.reach("web1")
			testfleet.Expect(t, "events on "+m.name, []int{len(m.events("salt/minion/web1/start")), len(m.events("custom"))}, "[1 1]")
		}
		testfleet.Expect(t, "reactions", slices.Sorted(slices.Values(f.lines("fired"))), "[m1:custom m1:salt/minion/web1/start m2:custom m2:salt/minion/web1/start]")

		// Why did that reactor fire twice?
		term.press("2/custom copy\r").shows(`Seen 2 times; (~ )?2 reactions`, `more than one master, and each has a reactor`,
			`m1 (unique|copy)[ │]*\n.*cmd.run`, `m2 (unique|copy)[ │]*\n.*cmd.run`)
	})
}

func TestTheSameRuleOnTwoHotMastersRunsOnce(t *testing.T) {
	f := newFleet(t)
	reaction := f.write("react.sls", fmt.Sprintf("record: {local.cmd.run: [{tgt: web1}, {arg: ['echo $$ | tee -a %s/fired']}]}\n", f.dir))
	rule := "reactor: [{custom: [" + reaction + "]}]\n"
	first, second := f.master("m1", rule), f.master("m2", rule)
	web := f.minion("web1", "", first.address, second.address)
	first.report("web1", "both links", inStates(event.LinkUp, event.LinkUp))
	for sent := 1; sent <= 2; sent++ {
		web.call("event.fire_master", "{same: content}", "custom")
		for _, m := range []*master{first, second} {
			f.eventually("the reaction", func() bool { return len(m.events("brine/reactor/fired")) == sent })
			answer := m.await(event.ReturnTag(m.events("brine/reactor/fired")[sent-1].Data.Str("jid"), "web1"))
			testfleet.Expect(t, "the result on "+m.name, answer.Data.Str("return"), f.lines("fired")[sent-1])
		}
		testfleet.Expect(t, "runs", len(f.lines("fired")), fmt.Sprint(sent))
	}
}

func TestACallerReactionRunsOnTheMastersMachine(t *testing.T) {
	f := newFleet(t)
	reaction := f.write("react.sls", fmt.Sprintf("record: {caller.cmd.run: [{args: [{cmd: 'echo {{ tag }} > %s/fired'}, {python_shell: true}]}]}\n", f.dir))
	m := f.master("m1", "reactor: [{custom: ["+reaction+"]}]\n")
	m.command("salt-run", "event.send", "custom")
	m.await("brine/reactor/fired")
	testfleet.Expect(t, "the command's work", f.lines("fired"), "[custom]")
}

func TestACallsEventArrivesWithOrWithoutDaemonOrMaster(t *testing.T) {
	f := newFleet(t)
	first, second := f.master("m1", ""), f.master("m2", "")
	via1, via2 := f.route(first), f.route(second)
	web := f.newMinion("web1", "master_tries: -1\n", via1.address, via2.address)
	web.call("event.send", "no/daemon")
	first.await("no/daemon")
	second.await("no/daemon")

	via1.both((*relay.Relay).Refuse)
	via2.both((*relay.Relay).Refuse)
	testfleet.ExpectText(t, "with no master", web.command("salt-call", "event.send", "queued/alone").stderr, "waits in the outbox")
	web.launch()
	f.eventually("the daemon", func() bool { return strings.Contains(web.log(), "minion started") })
	web.call("event.send", "queued/by-daemon")
	web.kill()
	web.launch()
	via2.reopen(t)
	second.await("queued/by-daemon")
	second.reach("web1")
	testfleet.Expect(t, "events", []int{len(first.events("no/daemon")), len(second.events("no/daemon")), len(second.events("queued/*"))}, "[1 1 2]")
}

func TestALostAcknowledgementMakesNoSecondEvent(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	via := f.route(m)
	f.minion("web1", "", via.address)
	m.reach("web1")
	// Any of the minion's requests may lose its reply, so this goes on until the event's does.
	for sent := 0; ; sent++ {
		tag := fmt.Sprint("deploy/", sent)
		via.requests.SwallowNextReply()
		m.ask("web1", "event.send", tag)
		m.reach("web1")
		testfleet.Expect(t, tag, len(m.events(tag)), "1")
		if slices.ContainsFunc(m.events(event.DuplicateTag), func(e event.Event) bool { return e.Data.Str("tag") == tag }) {
			return
		}
		if sent == 20 {
			t.Fatal("no event was ever sent again")
		}
	}
}

func TestAReturnSurvivesTheMastersAbsenceAndTheMinionsDeath(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		m := f.master("m1", "")
		via := f.route(m)
		web := f.minion("web1", "", via.address)
		m.reach("web1")
		job := m.startLongJob("web1")
		via.both((*relay.Relay).Refuse)
		m.kill()
		job.finish()
		f.eventually("the return to be queued", func() bool { return value.Repr(web.call("--local", "saltutil.running")) == "[]" })
		web.kill()
		web.launch()
		m.start()
		via.reopen(t)
		m.await(event.ReturnTag(job.jid, "web1"))

		_, err := m.client.Publish(t.Context(), client.Job{JID: job.jid, Target: value.Str("web1"), Fun: value.Str("cmd.run"), Arg: []value.Value{value.Str(job.command)}})
		testfleet.Must(t, err)
		m.reach("web1")
		expect(t, "the job cache", m.json("salt-run", "jobs.lookup_jid", job.jid), "{'web1': 'finished'}")
		testfleet.Expect(t, "runs and returns", []int{len(f.lines("runs")), len(m.events(event.ReturnTag(job.jid, "web1")))}, "[1 1]")
	})
}

func TestAReturnFollowsAFailover(t *testing.T) {
	f := newFleet(t)
	first, second := f.master("m1", ""), f.master("m2", "")
	f.minion("web1", "master_type: failover\n", first.address, second.address)
	first.reach("web1")
	job := first.startLongJob("web1")
	first.kill()
	job.finish()
	second.await(event.ReturnTag(job.jid, "web1"))
	expect(t, "the job cache", second.json("salt-run", "jobs.lookup_jid", job.jid), "{'web1': 'finished'}")
}

func TestAStopEndsJobsAndRecordsThem(t *testing.T) {
	for _, how := range []string{"connected", "black-holed", "killed"} {
		t.Run(how, func(t *testing.T) {
			f := newFleet(t)
			m := f.master("m1", "")
			via := f.route(m)
			web := f.minion("web1", "", via.address)
			m.reach("web1")
			job := m.startLongJob("web1")
			if how == "black-holed" {
				via.both((*relay.Relay).Freeze)
			}
			if how == "killed" {
				web.kill()
			} else {
				testfleet.Expect(t, "exit status", web.stop(), "0")
				f.eventually("the job's process to end", job.ended)
			}
			via.both((*relay.Relay).Thaw)
			web.launch()
			testfleet.ExpectText(t, "the return", m.await(event.ReturnTag(job.jid, "web1")).Data.Str("return"), "interrupted, outcome unknown")
			m.reach("web1")
			testfleet.Expect(t, "runs and returns", []int{len(f.lines("runs")), len(m.events(event.ReturnTag(job.jid, "web1")))}, "[1 1]")
		})
	}
}

func TestAJobThatRestartsTheMinionReturnsAndTheMinionComesBack(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	// An init script stops the daemon, waits for it to go, and only then starts it again.
	service := f.write("service", fmt.Sprintf("#!/bin/sh\nkill %d\nwhile kill -0 %[1]d 2>/dev/null; do sleep 0.05; done\necho starting\n%s/salt-minion -c %s >/dev/null 2>&1 &\necho $! > %s/pid\n",
		web.process.Process.Pid, brineBin, web.dir, f.dir))
	testfleet.Must(t, os.Chmod(service, 0o700))
	jid := m.publish("web1", "cmd.run", service+" salt-minion restart")
	f.eventually("the new minion", func() bool { return len(f.lines("pid")) > 0 })
	pid, _ := strconv.Atoi(f.lines("pid")[0])
	t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	testfleet.ExpectText(t, "the return", m.await(event.ReturnTag(jid, "web1")).Data.Str("return"), "left its command to finish")
	m.reach("web1")
}

func TestJobsCanBeSeenAndKilled(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	job := m.startLongJob("web1")
	found, _ := m.ask("web1", "saltutil.find_job", job.jid).(*value.Dict)
	expect(t, "find_job", found.Get("fun"), "'cmd.run'")
	testfleet.ExpectText(t, "salt-call's view", value.Repr(web.call("saltutil.running")), job.jid)
	active, _ := m.json("salt-run", "jobs.active").(*value.Dict)
	testfleet.ExpectText(t, "jobs.active", value.Repr(active.Dict(job.jid).Get("Running")), "web1")
	listed, _ := m.json("salt-run", "jobs.list_jobs", "search_function=cmd.*").(*value.Dict)
	expect(t, "jobs.list_jobs", value.NewList(listed.Keys()...), "['"+job.jid+"']")

	m.ask("web1", "saltutil.kill_job", job.jid)
	f.eventually("the job's process to end", job.ended)
	expect(t, "its success", m.await(event.ReturnTag(job.jid, "web1")).Data.Get("success"), "False")
	expect(t, "find_job afterwards", m.ask("web1", "saltutil.find_job", job.jid), "{}")
}

func TestTheSaltCommandWaitsForAMinionAtWorkAndNotForADeadOne(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "timeout: 1\ngather_job_timeout: 3\n")
	f.minion("web1", "", m.address)
	f.write("m1/pki/minions/dead", testfleet.Key(t, "minion").Public.PEM)
	m.reach("web1")
	expect(t, "a job longer than both timeouts", m.json("salt", "web1", "test.sleep", "5"), "{'web1': True}")
	expect(t, "manage.status", m.json("salt-run", "manage.status"), "{'up': ['web1'], 'down': ['dead']}")
}
