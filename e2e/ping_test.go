package e2e

import (
	"slices"
	"testing"

	"brine/internal/value"
)

func expect(t *testing.T, what string, got value.Value, want string) {
	t.Helper()
	if value.Repr(got) != want {
		t.Errorf("%s: got %s, want %s", what, value.Repr(got), want)
	}
}

// mixes runs a test with brine on both ends, and with an installed Salt on each.
func mixes(t *testing.T, test func(*testing.T, *fleet)) {
	brineMinions(t, test)
	t.Run("stock minions", func(t *testing.T) {
		f := newFleet(t)
		f.minionBin = saltBin(t)
		test(t, f)
	})
}

func TestAcceptAKeyAndRunJobs(t *testing.T) {
	mixes(t, func(t *testing.T, f *fleet) {
		f.write("pillar/top.sls", "base:\n  '*':\n    - data\n")
		f.write("pillar/data.sls", "size: 4\n")
		m := f.master("m1", "auto_accept: false\n")
		f.minion("web1", "acceptance_wait_time: 1\n", m.address)
		f.eventually("the key to be pending", func() bool {
			keys, _ := m.json("salt-key", "-L").(*value.Dict)
			return slices.Contains(value.Strings(keys.Get("minions_pre")), "web1")
		})
		m.command("salt-key", "-y", "-a", "web1")
		m.reach("web1")
		expect(t, "test.ping", m.json("salt", "web1", "test.ping"), "{'web1': True}")
		expect(t, "pillar.items", m.json("salt", "web1", "pillar.items"), "{'web1': {'size': 4}}")
		expect(t, "cmd.run", m.json("salt", "web1", "cmd.run", "echo hello"), "{'web1': 'hello'}")
		expect(t, "manage.up", m.json("salt-run", "manage.up"), "['web1']")
	})
}
