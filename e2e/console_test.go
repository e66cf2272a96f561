package e2e

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"brine/agent"
	"brine/internal/config"
	"brine/internal/relay"
	"brine/internal/testfleet"
)

const withFailback = "master_type: failover\nmaster_failback: true\nmaster_failback_interval: 1\nbrine: {failback_hold: 1}\n"

func consoleOn(t *testing.T, masters ...*master) *terminal {
	t.Helper()
	args, subscribed := []string{"console"}, []string{}
	for _, m := range masters {
		args, subscribed = append(args, m.dir), append(subscribed, "● "+m.name)
	}
	return openTerminal(t, 160, 50, nil, args...).shows(subscribed...)
}

// tells waits for the lines of a story, given oldest first.
func (term *terminal) tells(lines ...string) *terminal {
	term.t.Helper()
	pattern := ""
	for _, line := range lines {
		pattern = `\d\d:\d\d:\d\d [●~?] ` + line + `(?s:.*)` + pattern
	}
	return term.shows(pattern)
}

func TestNoCommandQueriesTheTerminal(t *testing.T) {
	t.Parallel()
	term := openTerminal(t, 80, 24, nil, "version")
	term.exitsWith(0)
	if _, written := term.output(); !strings.HasPrefix(written, "brine ") || strings.Contains(written, "\x1b") {
		t.Errorf("a silent terminal was sent %q", written)
	}
}

func TestBareBrineOutlivesItsMasterAndHonoursNoColor(t *testing.T) {
	m := newFleet(t).newMaster("m1", "")
	term := openTerminal(t, 80, 24, []string{"SALT_CONFIG_DIR=" + m.dir, "NO_COLOR=1"}).shows(`✕ m1 down`, `the master is not running`)
	m.start()
	term.shows(`● m1`, `No minions yet`)
	m.minion("web1", "", m.address)
	term.shows(`▸web1 +ok +● up`).press("?").shows(`go to a view`).press("q").exitsWith(0)
	if _, written := term.output(); regexp.MustCompile(`\x1b\[([0-9]+;)*[34][0-8][;m]|\x1b\]`).MatchString(written) {
		t.Errorf("colours or queries were sent: %q", written)
	}
}

func TestConsoleRestoresTheTerminalOnASignalAndRefusesAPipe(t *testing.T) {
	m := newFleet(t).master("m1", "")
	term := consoleOn(t, m)
	testfleet.Must(t, term.process.Process.Signal(syscall.SIGTERM))
	term.exitsWith(143)
	if out := execute(t, filepath.Join(brineBin, "brine"), "console", m.dir); out.status != 2 || !strings.Contains(out.stderr, "brine tail") {
		t.Error(out)
	}
}

func TestConsoleOpensWithHistoryAndShowsAPillarDiff(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base:\n  '*': [data]\n")
	f.write("pillar/data.sls", "password: first-secret\n")
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	m.await("salt/minion/web1/start")
	m.ask("web1", "pillar.items")
	term := consoleOn(t, m).shows(`web1 +ok +● up`)
	term.press("2/pillar.items\r").shows(`pillar.items ✓`, `!first-secret`).press("r").shows(`first-secret`)
	f.write("pillar/data.sls", "password: second-secret\n")
	term.press("3").shows(`new .* rev \S+`, `old .* rev \S+`, `~ password +•••• → ••••`, `!-secret`)
	term.press("r").shows(`"first-secret" → "second-secret"`)

	// Is anyone running on old pillar, and what differs?
	term.press("rs").shows(`No minion is known to be stale`)
	f.write("pillar/next", "password: {{ broken\n")
	f.rename("pillar/next", "pillar/data.sls")
	term.shows(`1 pillar problem`, `▸web1 +✕ stale +\S+@\w+ .*data`)
	term.press("vA").shows(`Ask for the pillar held by`, `secrets included`).press("y").shows(`pillar.raw,pillar.items went out`)
	term.shows(`- holds`, `\+ should .* ✕`, `- password +••••`, `!-secret`).press("r").shows(`- password +"second-secret"`)
	term.press("1\r").shows(`It runs on old pillar`, `Try: Mend the pillar file`, `done +pillar.items`, `Grains`, `cpuarch +\w`)
}

func TestConsoleShowsAReactionThatFailsToRender(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "reactor:\n  - 'salt/minion/*/start': ["+f.write("broken.sls", "{{ nonsense }}\n")+"]\n")
	term := consoleOn(t, m)
	f.minion("web1", "", m.address)
	term.shows(`1 reactor error`).press("2/reactor/error\r").shows(`broken.sls failed for salt/minion/web1/start`, `nonsense`)
}

func TestStoryOfAKilledMasterAndFailback(t *testing.T) {
	f := newFleet(t)
	m1, m2 := f.master("m1", ""), f.master("m2", "")
	term := consoleOn(t, m1, m2)
	f.minion("web1", withFailback, m1.address, m2.address)
	term.shows(`web1 +ok +● up.*○ standby`)
	m1.kill()
	term.shows(`✕ m1 down`, `web1 +degraded +✕ down.*● up.*failover`)

	// Who is deaf right now, to which master, and why?
	term.shows(`It takes jobs from m2, but is deaf to m1`, `Try: The console cannot read m1 either`)
	term.press("b").shows(`▸⊟ 1 degraded · m1: (the connection closed|no address took the connection)`).press("bb")
	m1.start()
	term.shows(`web1 +ok +● up.*failback.*○ standby`).press("t").shows(`▸web1 .*▆.*A`)
	term.tells(`started`, `connected to m1`, `lost m1: the connection closed`, `failed over from m1 to m2, deaf up to`,
		`began testing m1`, `failed back from m2 to m1 `)
	term.press("g").tells(`m1 +gap in its events`, `m1 +came back after`)

	// What happened, who was affected, and for how long?
	term.press("i/lost\r").shows(`▸.*m1 lost at \d\d:\d\d:\d\d; 1 minion moved in \d`, `web1 +moved to m2 at \S+ deaf up to \d`)
	term.press("\r").shows(`History`, `m1 +gap`, `m2 .*brine/presence/web1 +connected`).press("\x1b").shows(`Incidents 1 of`)
}

func TestStoryOfABlackHoledMaster(t *testing.T) {
	f := newFleet(t)
	m1, m2 := f.master("m1", ""), f.master("m2", "")
	route, term := f.route(m1), consoleOn(t, m1, m2)
	f.minion("web1", withFailback, route.address, m2.address)
	term.shows(`web1 +ok +● up`)
	route.both((*relay.Relay).Freeze)
	term.shows(`● m1`, `web1 +degraded +✕ down`).press("t")
	term.tells(`connected to m1`, `lost m1: the \w+ channel went silent · last heard \d+\.\ds before`, `failed over from m1 to m2, deaf up to \d+\.\ds`)
}

func TestStoryOfAHalfOpenPublishChannel(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	route, term := f.route(m), consoleOn(t, m)
	f.minion("web1", "", route.address)
	term.shows(`web1 +ok +● up`).press("t")
	route.publish.FreezeEstablished()
	term.tells(`connected to m1`, `lost m1: the publish channel went silent`, `reconnected to m1, deaf up to \d+\.\ds`).shows(`▸web1 .*▆▆+A`, `!vanished`)
}

func TestStoryOfNamesThatResolveLate(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	term := consoleOn(t, m)
	settings, err := config.LoadMinion(f.newMinion("web1", withFailback, "first.test", "last.test").dir)
	testfleet.Must(t, err)
	var lookups atomic.Int32
	resolve := func(_ context.Context, name string) ([]netip.Addr, error) {
		if lookups.Add(1) <= 6 || name != "first.test" {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{netip.MustParseAddr(m.address)}, nil
	}
	running, err := agent.Start(t.Context(), settings, agent.Options{Log: slog.New(slog.DiscardHandler), Resolve: resolve})
	testfleet.Must(t, err)
	defer running.Stop()
	term.shows(`last.test \(no source\)`, `web1 +degraded +● up.*✕ down.*no address`).press("t")
	term.tells(`could not use m1: its name does not resolve`, `could not use last.test: its name does not resolve`, `connected to m1, deaf up to`)
}

func TestStoryOfAStoppedAndAKilledMinion(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	term := consoleOn(t, m)
	web := f.minion("web1", "", m.address)
	term.shows(`web1 +ok +● up`)
	web.stop()
	term.shows(`web1 +stopped +■ stopped`)
	web.launch()
	term.shows(`web1 +ok +● up`)
	web.kill()
	term.shows(`1 gone`, `web1 +gone +✕ gone`)
	web.launch()
	term.shows(`web1 +ok +● up`).press("t")
	term.tells(`started`, `stopped cleanly`, `started`, `vanished, with no clean stop`, `started`, `connected to m1`).shows(`!deaf`)
}

func TestStoryOfAnOnlyMasterThatComesBack(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	term := consoleOn(t, m)
	f.minion("web1", "", m.address)
	term.shows(`web1 +ok +● up`)
	m.kill()
	term.shows(`web1 +unknown +\? unknown.*source gap`)
	m.start()
	story := []string{`connected to m1`, `lost m1: the connection closed`, `reconnected to m1, deaf up to`}
	term.shows(`web1 +ok +● up`).press("t").tells(story...).shows(`!became unknown`)
	// A console opened afterwards reads the same story from the master's history.
	consoleOn(t, m).shows(`web1 +ok`).press("t").tells(story...).press("g").tells(`m1 +restarted`)
}

func TestConsoleAndTailOnStockMasters(t *testing.T) {
	f := newFleet(t)
	f.masterBin, f.minionBin = saltBin(t), saltBin(t)
	f.write("pillar/top.sls", "base:\n  '*': [data]\n")
	f.write("pillar/data.sls", "password: first-secret\n")
	rule := "reactor: [{deploy/*: [" + f.write("react.sls", "r: {local.test.echo: [{tgt: hot1}, {arg: [restart]}]}\n") + "]}]\n"
	m1, m2 := f.master("m1", rule), f.master("m2", "")
	route, term := f.route(m1), consoleOn(t, m1, m2)
	hot := f.minion("hot1", "", m1.address, m2.address)
	f.minion("roam1", "master_type: failover\nretry_dns: 0\nmaster_alive_interval: 3\nmaster_tries: -1\nauth_timeout: 3\nauth_tries: 1\nacceptance_wait_time: 1\npublish_port: "+publishPort, route.address, m2.address)
	m1.await("salt/minion/roam1/start")
	m2.await("salt/minion/hot1/start")

	tail := startTail(t, m1.dir, m2.dir, "--duplicates", "--tag", "deploy/*", "--count", "1")
	hot.call("event.send", "deploy/finished")
	tail.expect(`"tag":"deploy/finished".*"class":"probable-duplicate","minion":"hot1"`).exitsWith(0)
	term.press("2d").shows(`probable-duplicate +hot1 +deploy/finished`)
	term.press("z").shows(`~ 2 reactions, inferred`, `m1 got the event more than once`, `~ test.echo on hot1`)

	f.write("pillar/data.sls", "password: second-secret\n")
	term.press("3sA").shows(`Ask for the pillar held by`).press("y").shows(`hot1 +! behind`, `roam1 +! behind`, `~ password +•••• → ••••`).press("s")
	m1.ask("hot1", "saltutil.refresh_pillar")
	term.press("3/hot1\r").shows(`~ password +•••• → ••••`).press("r").shows(`"first-secret" → "second-secret"`)

	term.press("1/roam1\r").shows(`roam1 +~ok +~ seen +(\d\ds|\d+m)`) // longer ago than a hot minion takes to greet both
	route.both((*relay.Relay).Refuse)
	term.shows(`roam1 +~ok +~ left.*~ seen`).press("t").tells(`failed over from m1 to m2 · inferred, between`)
	term.press("i").shows(`~ m1 lost by \S+ 1 minion moved, by inference`)
}
