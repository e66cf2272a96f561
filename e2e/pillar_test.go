package e2e

import (
	"strings"
	"testing"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestPillarFollowsItsFilesAndKeepsTheLastGoodOne(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base:\n  '*': [app]\n")
	f.write("pillar/app.sls", "version: {{ 1 }}\n")
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	holds := func(version int) func(event.LinkReport) bool {
		digest := value.Digest(value.NewDict().Set("version", value.Int(version)))
		return func(r event.LinkReport) bool {
			return r.Pillar.Digest == digest && !r.Pillar.Stale && r.Pillar.Revision != ""
		}
	}
	m.report("web1", "its first pillar", holds(1))

	f.write("pillar/next", "version: 2\n")
	f.rename("pillar/next", "pillar/app.sls")
	m.report("web1", "the edit", holds(2))

	f.write("pillar/next", "version: {{ broken\n")
	f.rename("pillar/next", "pillar/app.sls")
	m.report("web1", "stale pillar", func(r event.LinkReport) bool { return r.Pillar.Stale && strings.Contains(r.Pillar.Error, "app") })
	expect(t, "pillar.get", m.ask("web1", "pillar.get", "version"), "2")
	testfleet.ExpectText(t, "pillar.items", value.Repr(m.ask("web1", "pillar.items")), "_errors")
	testfleet.ExpectText(t, "refresh_pillar", value.Text(m.ask("web1", "saltutil.refresh_pillar")), "failed to render")

	f.write("pillar/app.sls", "version: 3\n")
	m.report("web1", "the fix", holds(3))
	expect(t, "pillar.show_pillar", m.json("salt-run", "pillar.show_pillar", "web1"), "{'version': 3}")
	m.stop()
	expect(t, "pillar.show_top with the master down", m.json("salt-run", "pillar.show_top"), "{'base': {'*': ['app']}}")
}

func TestACallRefreshesTheDaemonsGrainsAndPillar(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		f.write("pillar/top.sls", "base:\n  'role:db': [{match: grain}, db]\n")
		f.write("pillar/db.sls", "port: 5432\n")
		m := f.master("m1", "")
		web := f.minion("web1", "", m.address)
		m.await("salt/minion/web1/start")
		web.call("grains.setval", "role", "db")
		expect(t, "the daemon's pillar", m.ask("web1", "pillar.get", "port"), "5432")
		expect(t, "a target on both", m.json("salt", "-C", "G@role:db and I@port:5432", "test.ping"), "{'web1': True}")
	})
}

func TestAMinionWithoutAGoodPillarMatchesNoPillarTarget(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base: {'*': [role]}\n")
	f.write("pillar/role.sls", "role: {{ broken }}\n")
	m := f.master("m1", "")
	web := f.minion("db1", "", m.address)
	m.await("salt/minion/db1/start")
	m.command("salt", "--async", "-C", "not I@role:db", "cmd.run", "echo ran > "+f.dir+"/ran")
	m.reach("db1")
	testfleet.ExpectText(t, "its log", web.log(), "passed over a job that targets by pillar")
	testfleet.Expect(t, "the command's work", f.lines("ran"), "[]")
}

func TestARefreshPassesAStockMastersPillarCache(t *testing.T) {
	f := newFleet(t)
	f.masterBin = saltBin(t)
	f.write("pillar/top.sls", "base: {'*': [app]}\n")
	f.write("pillar/app.sls", "version: 1\n")
	m := f.master("m1", "pillar_cache: true\n")
	f.minion("web1", "", m.address)
	m.await("salt/minion/web1/start")
	f.write("pillar/app.sls", "version: 2\n")
	m.ask("web1", "saltutil.refresh_pillar")
	expect(t, "pillar.get", m.ask("web1", "pillar.get", "version"), "2")
}
