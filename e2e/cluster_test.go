package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brine/internal/event"
	"brine/internal/relay"
	"brine/internal/testfleet"
	"brine/internal/testpg"
	"brine/internal/value"
)

var postgres testpg.Shared

// clusterOf starts the masters a and b, which reach their database through one relay.
func (f *fleet) clusterOf(database, settings string) (a, b *master, way *relay.Relay) {
	way, err := relay.Listen(newAddress()+":24432", postgres.Address())
	testfleet.Must(f.t, err)
	f.t.Cleanup(way.Close)
	f.write("react.sls", "tell:\n  runner.event.send:\n    - args:\n      - tag: reacted/{{ tag }}\n      - data: {at: {{ data['_stamp'] | json }} }\n"+
		"run:\n  local.cmd.run:\n    - tgt: {{ data['id'] }}\n    - args:\n      - cmd: echo {{ tag }} >> "+f.dir+"/runs\n")
	settings += fmt.Sprintf("brine: {cluster: '%s'}\nreactor: [{'deploy/*': [%s/react.sls]}]\n", testpg.URL(way.Addr(), database), f.dir)
	a, b = f.master("a", settings), f.master("b", settings)
	a.awaitJoined()
	b.awaitJoined()
	return a, b, way
}

func (m *master) awaitJoined() {
	m.eventually(m.name+" to know the whole cluster", func() bool {
		return !strings.Contains(m.command("salt-run", "manage.present").stderr, "other masters")
	})
}

// own returns the events so far that happened on this master.
func (m *master) own(glob string) []event.Event {
	return slices.DeleteFunc(m.events(glob), func(e event.Event) bool { return e.Data.Has(event.ClusterKey) })
}

// expectOneReaction waits until both masters have settled both actions for an event.
func expectOneReaction(a, b *master, tag string) {
	a.t.Helper()
	settled := func(how string) int {
		return len(slices.DeleteFunc(slices.Concat(a.own("brine/reactor/"+how), b.own("brine/reactor/"+how)), func(e event.Event) bool { return e.Data.Str("tag") != tag }))
	}
	runs := func() int {
		text, _ := os.ReadFile(filepath.Join(a.fleet.dir, "runs"))
		return strings.Count(string(text), tag+"\n")
	}
	a.eventually("reactions to "+tag, func() bool { return settled("*") == 4 && runs() > 0 && len(a.events("reacted/"+tag)) > 0 })
	testfleet.Expect(a.t, "fired, yielded, runner runs, job runs", fmt.Sprint(settled("fired"), settled("yielded"), len(a.events("reacted/"+tag)), runs()), "2 2 1 1")
}

func TestAClusterIsOneMasterThroughAnOutage(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base: {'*': [p]}")
	f.write("pillar/p.sls", "role: {{ grains['id'] }}\nsettings: {{ opts['brine'] | json }}\n")
	a, b, way := f.clusterOf(postgres.Database(t), "auto_accept: false\npillar_opts: true\n")
	f.minion("far", "grains: {rack: 7}\n", b.address)
	hot := f.minion("hot", "", a.address, b.address)
	f.eventually("both keys to be pending on a", func() bool { return value.Repr(a.json("salt-key", "-l", "pre")) == "{'minions_pre': ['far', 'hot']}" })
	a.command("salt-key", "-Ay")
	a.reach("far")
	a.report("hot", "both links", func(r event.LinkReport) bool {
		return r.Links[0].State == event.LinkUp && r.Links[1].State == event.LinkUp
	})

	f.eventually("a to know the grains and pillar of far", func() bool {
		return strings.Contains(a.command("salt", "--out=txt", "-C", "G@rack:7 and I@role:far", "test.ping").stdout, "far: True")
	})
	jid := a.publish("*", "cmd.run", "echo once >> "+f.dir+"/both; echo done")
	for _, m := range []*master{a, b} {
		f.eventually("both returns on "+m.name, func() bool { return strings.Count(m.command("salt-run", "jobs.lookup_jid", jid).stdout, "done") == 2 })
	}
	text, _ := os.ReadFile(f.dir + "/both")
	testfleet.Expect(t, "runs of one job on two minions", string(text), "once\nonce\n")
	f.eventually("presence", func() bool { return value.Repr(a.json("salt-run", "manage.present")) == "['far', 'hot']" })
	hot.call("event.send", "deploy/one")
	expectOneReaction(a, b, "deploy/one")

	var seen result
	f.eventually("the console to see b through a", func() bool {
		seen = execute(t, filepath.Join(brineBin, "brine"), "tail", "--json", "--since", "1h", "--timeout", "1s", "--tag", "deploy/one", a.dir)
		return strings.Count(seen.stdout, "\n") == 2
	})
	for _, part := range []string{`"source":"a"`, `"source":"b"`, `"class":"unique"`, `"class":"copy"`} {
		testfleet.ExpectText(t, "the tail", seen.stdout, part)
	}
	if everything := value.Repr(a.ask("far", "pillar.items")); !strings.Contains(everything, "<hidden>") || strings.Contains(everything, testpg.Password) {
		t.Errorf("pillar: %s", everything)
	}

	way.Refuse()
	for _, m := range []*master{a, b} {
		f.eventually(m.name+" to say that it is cut off", func() bool { return strings.Contains(m.log(), "cut off from its cluster") })
	}
	testfleet.Expect(t, "b serves its own", b.ask("far", "test.ping"), "True")
	refused := a.command("salt-run", "manage.down", "removekeys=True", "timeout=0.2", "gather_job_timeout=0.2")
	testfleet.ExpectText(t, "removekeys", refused.String(), "no key was removed")
	hot.call("event.send", "deploy/two")
	a.command("salt-key", "-yd", "far")
	testfleet.Must(t, way.Reopen())
	expectOneReaction(a, b, "deploy/two")
	f.eventually("far to be pending again on b", func() bool { return value.Repr(b.json("salt-key", "-l", "pre")) == "{'minions_pre': ['far']}" })
	testfleet.Must(t, a.client.Fire(t.Context(), event.Event{Tag: "forged", Data: value.NewDict().Set(event.ClusterKey, value.NewDict().SetStr("master", "b"))}))
	testfleet.Expect(t, "an event that claims to be another member's", a.await("forged").Data.Has(event.ClusterKey), "false")
	told := a.log() + b.log()
	for _, e := range a.events("*") {
		told += value.Repr(e.Data)
	}
	if strings.Contains(told, testpg.Password) {
		t.Error("the password is in a log or an event")
	}
}

func TestAClusterRunsAScheduledJobOnce(t *testing.T) {
	f := newFleet(t)
	database := postgres.Database(t)
	a, b, _ := f.clusterOf(database, "schedule: {tick: {function: event.send, args: [tick], seconds: 1}}\n")
	before := len(a.events("tick"))
	f.eventually("some runs", func() bool { return len(a.events("tick")) >= before+4 })
	b.stop()
	alone := len(a.own("tick"))
	f.eventually("a to go on alone", func() bool { return len(a.own("tick")) > alone })
	a.stop()
	// There is one claim for each second, however late its job ran.
	ticks := len(a.own("tick")) + len(b.own("tick"))
	testfleet.Must(t, postgres.Exec(database, fmt.Sprintf(`DO $$ BEGIN
		ASSERT (SELECT count(*) BETWEEN %[1]d AND 1.5 + (max(at) - min(at)) / 1e6 * 1.5 FROM brine_claims), '%[1]d runs'; END $$`, ticks)))
}

func TestAClusterReachesStockMinions(t *testing.T) {
	f := newFleet(t)
	f.minionBin = saltBin(t)
	a, b, _ := f.clusterOf(postgres.Database(t), "")
	f.minion("far", "", b.address)
	f.minion("hot", "", a.address, b.address)
	a.reach("far")
	for _, m := range []*master{a, b} {
		f.eventually("hot to start on "+m.name, func() bool { return len(m.own("salt/minion/hot/start")) > 0 })
	}
	out := a.json("salt", "--static", "-t", "60", "*", "cmd.run", "echo once >> "+f.dir+"/both; echo done")
	testfleet.Expect(t, "returns", strings.Count(value.Repr(out), "'done'"), "2")
	b.ask("hot", "event.send", "deploy/one")
	expectOneReaction(a, b, "deploy/one")
	text, _ := os.ReadFile(f.dir + "/both")
	testfleet.Expect(t, "runs of one job on two minions", string(text), "once\nonce\n")
}
