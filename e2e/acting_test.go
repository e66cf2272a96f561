package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"brine/internal/testfleet"
)

func TestDoMyMastersAgree(t *testing.T) {
	mastersAgree(newFleet(t))
}

func TestDoMyStockMastersAgree(t *testing.T) {
	f := newFleet(t)
	f.masterBin, f.minionBin = saltBin(t), saltBin(t)
	mastersAgree(f)
}

// mastersAgree has two masters differ in each way, and mends the keys from the console.
func mastersAgree(f *fleet) {
	for _, name := range []string{"m1", "m2"} {
		f.write("pillar-"+name+"/top.sls", "base:\n  hot1: [data]\n")
		f.write("pillar-"+name+"/data.sls", "password: secret-of-"+name+"\n")
	}
	roots := func(name string) string { return "pillar_roots: {base: [" + f.dir + "/pillar-" + name + "]}\n" }
	m1, m2 := f.master("m1", roots("m1")), f.master("m2", roots("m2"))
	f.minion("hot1", "", m1.address, m2.address)
	f.minion("half1", "retry_dns: 0\n", m1.address, newAddress()) // it cannot reach m2
	m1.await("salt/minion/half1/start")
	m1.await("salt/minion/hot1/start")
	m2.await("salt/minion/hot1/start")
	own := testfleet.Key(f.t, "minion").Public.PEM
	f.write("m2/pki/minions_pre/half1", own)
	f.write("m1/pki/minions_pre/new1", own)
	f.write("m2/pki/minions_pre/new1", testfleet.Key(f.t, "master").Public.PEM)

	term := consoleOn(f.t, m1, m2).press("6").shows(`keys: ≠ 2 of 3`, `▸new1 +! pending +\w\w:.*≠ fingerprint`, `half1 +● accepted .*! pending .*≠ key state`)
	term.press("ad").shows(`Delete the keys of new1`, `the masters hold different keys`).press("y").shows(`Deleted new1 on m1 and m2`, `!new1 +!`)
	term.press(":accept half*\r").shows(`Masters +m2 \(1 minion\)`).press("y").shows(`keys: agree on 2`)
	if _, err := os.Stat(filepath.Join(m2.dir, "pki/minions/half1")); err != nil {
		f.t.Error(err)
	}

	term.press(":rollcall *\r").shows(`Call the roll of 2 minions`).press("y").shows(`half1 .*≠ who is up`, `who is up: ≠ 1 of 2`)
	term.press(":refresh hot1\r").shows(`Go ahead`).press("y").shows(`hot1 +✓ done`)
	term.press("6/hot1\r").shows(`▸hot1 .*≠ pillar`).press("pm").shows(`~ password`, `!secret-of`)
}

func TestActingFromTheConsole(t *testing.T) {
	actOnAHotMinion(newFleet(t))
}

func TestActingOnStockMasters(t *testing.T) {
	f := newFleet(t)
	f.masterBin, f.minionBin = saltBin(t), saltBin(t)
	actOnAHotMinion(f)
}

func actOnAHotMinion(f *fleet) {
	m1, m2 := f.master("m1", ""), f.master("m2", "")
	f.minion("hot1", "", m1.address, m2.address)
	m1.reach("hot1")
	m2.reach("hot1")
	term, marks := consoleOn(f.t, m1, m2).shows(`▸hot1`), filepath.Join(f.dir, "marks")
	term.press("ar").shows(`:run`).press("cmd.run 'echo x >> "+marks+"; sleep 600'\r").shows(`m1 \(1 minion\), m2 \(1 minion\)`, `Go ahead`)
	term.press("y").shows(`hot1 +◐ running`, `on m1, m2 · \d+ poll`)
	term.press("ak").shows(`Kill cmd.run on hot1`).press("y").shows(`Jobs › saltutil.kill_job`, `hot1 +✓ done +Signal 9`)
	if ran, err := os.ReadFile(marks); string(ran) != "x\n" {
		f.t.Errorf("the job wrote %q (%v)", ran, err)
	}
	term.press("q").exitsWith(0)
	openTerminal(f.t, 80, 24, nil, "console", "--read-only", m1.dir).shows(`read-only`, `hot1`).press(":ping *\r").shows(`This console is read-only`)
}
