package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// The steps of docs/migration.md, there and back, on one set of folders. With -v it prints the gaps in the answers.
func TestMigrationFromStockSaltAndBack(t *testing.T) {
	stock := saltBin(t)
	t.Run("one master key", func(t *testing.T) { newSite(t, stock, false).migrate() })
	t.Run("signed master keys", func(t *testing.T) { newSite(t, stock, true).migrate() })
}

// site is two masters, a minion that holds both and one that fails over.
type site struct {
	*fleet
	stock         string
	first, second *master
	hot, failover *minion
	roll          *rollCall
	steps         int
}

var siteTrees = map[string]string{
	"states/top.sls":      "base:\n  '*': [motd]\n",
	"states/motd.sls":     "{{ grains.home }}/motd:\n  file.managed:\n    - source: salt://motd.jinja\n    - template: jinja\n",
	"states/motd.jinja":   "{{ pillar.greeting }} from {{ grains.role }}\n",
	"states/on/knock.sls": "answer:\n  local.test.echo:\n    - tgt: {{ data.id }}\n    - arg: ['{{ tag }}']\n",
	"pillar/top.sls":      "base:\n  '*': [site]\n",
	"pillar/site.sls":     "greeting: hello\ntier: {{ grains.role }}-tier\nmine_functions:\n  role: [mine_function: grains.get, role]\n",
}

func newSite(t *testing.T, stock string, signed bool) *site {
	s := &site{fleet: &fleet{t: t, dir: testfleet.Dir(t), masterBin: stock, minionBin: stock}, stock: stock}
	for name, text := range siteTrees {
		s.write(name, text)
	}
	settings := fmt.Sprintf("auto_accept: false\nmaster_sign_pubkey: %t\nreactor: ['site/knock/*': [salt://on/knock.sls]]\n", signed)
	s.first, s.second = s.newMaster("m1", settings), s.newMaster("m2", settings)
	settings = fmt.Sprintf("verify_master_pubkey_sign: %t\nmaster_alive_interval: 10\nmaster_tries: -1\nretry_dns: 0\nacceptance_wait_time: 2\nrandom_reauth_delay: 1\n", signed)
	settings += "publish_port: " + publishPort + "\n" // Salt's check that a master is alive looks for a connection to this port
	s.hot = s.newMinion("hot", settings, s.first.address, s.second.address)
	s.failover = s.newMinion("failover", settings+"master_type: failover\nmaster_failback: true\nmaster_failback_interval: 10\n", s.first.address, s.second.address)
	for _, m := range s.minions() {
		s.write(m.name+"/grains", fmt.Sprintf("role: %s\nhome: %s\n", m.name, m.dir))
		s.write(m.name+"/pki/master_sign.pub", testfleet.Key(t, "signer").Public.PEM+"\n")
		testfleet.WriteKey(t, filepath.Join(m.dir, "pki/minion"), testfleet.Key(t, m.name))
	}
	for _, m := range s.masters() {
		if signed {
			testfleet.WriteKey(t, filepath.Join(m.dir, "pki/master"), testfleet.Key(t, m.name))
			testfleet.WriteKey(t, filepath.Join(m.dir, "pki/master_sign"), testfleet.Key(t, "signer"))
		}
		for _, accepted := range s.minions() {
			s.write(m.name+"/pki/minions/"+accepted.name, testfleet.Key(t, accepted.name).Public.PEM+"\n")
		}
	}
	s.runMastersAsTheirOwnUser()
	return s
}

func (s *site) masters() []*master { return []*master{s.first, s.second} }
func (s *site) minions() []*minion { return []*minion{s.hot, s.failover} }

// runMastersAsTheirOwnUser does as Salt's packages do, with an account that every system has.
func (s *site) runMastersAsTheirOwnUser() {
	if os.Geteuid() != 0 {
		return
	}
	for _, m := range s.masters() {
		s.write(m.name+"/master.d/user.conf", "user: daemon\n")
	}
	testfleet.Must(s.t, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || strings.Contains(path, "/pki") {
			return err
		}
		return os.Chmod(path, map[bool]fs.FileMode{true: 0o755, false: 0o644}[entry.IsDir()])
	}))
	for _, m := range s.masters() {
		owned := []string{m.dir + "/pki", m.dir + "/cache", m.dir + "/run", m.dir + "/var/log/salt"}
		for _, command := range [][]string{{"mkdir", "-p"}, {"chown", "-R", "daemon:"}} {
			succeeds(s.t, execute(s.t, command[0], append(command[1:], owned...)...))
		}
	}
}

func (s *site) migrate() {
	for _, m := range s.masters() {
		m.start()
	}
	for _, m := range s.minions() {
		m.launch()
		s.first.await("salt/minion/" + m.name + "/start")
		s.first.reach(m.name)
		s.first.ask(m.name, "schedule.add", "beat", "function=test.ping", "seconds=6")
	}
	s.roll = s.callRoll(s.masters(), "hot", "failover")
	s.verify("all stock")
	keys := s.keys()
	s.observe()
	for _, d := range []*daemon{s.first.daemon, s.hot.daemon, s.failover.daemon} {
		succeeds(s.t, brine(s.t, "check", "-c", d.dir))
	}

	s.replaceMinion(s.hot, brineBin)
	s.verify("one brine minion")
	s.replaceMaster(s.second, brineBin)
	s.verify("one brine master")
	s.replaceMaster(s.first, brineBin)
	s.verify("both brine masters")
	s.replaceMinion(s.failover, brineBin)
	s.verify("all brine")

	// What changes under brine must be there under Salt.
	for _, m := range s.minions() {
		s.first.ask(m.name, "grains.setval", "role", m.name+"-later")
		s.first.ask(m.name, "mine.update") // as under Salt, the mine follows a grain only at its next update
		s.first.ask(m.name, "schedule.add", "later", "function=test.ping", "hours=1")
	}
	s.replaceMinion(s.failover, s.stock)
	s.verify("one minion back")
	s.replaceMaster(s.second, s.stock)
	s.verify("one master back")
	s.replaceMaster(s.first, s.stock)
	s.refillCache(s.first)
	s.verify("both masters back")
	s.replaceMinion(s.hot, s.stock)
	s.verify("all back")
	for _, m := range s.minions() {
		testfleet.ExpectText(s.t, "the schedule of "+m.name, value.Text(s.first.ask(m.name, "schedule.list")), "later:")
	}
	s.observe()

	testfleet.Expect(s.t, "the keys", s.keys(), keys)
	for _, m := range s.masters() {
		for _, e := range m.events("salt/auth") {
			testfleet.Expect(s.t, "a sign-in at "+m.name, e.Data.Str("act"), "accept")
		}
	}
	troubled := regexp.MustCompile(`(?m)^.*(Permission denied|permission denied|already running|level=ERROR).*$`)
	for _, d := range []*daemon{s.first.daemon, s.second.daemon, s.hot.daemon, s.failover.daemon} {
		testfleet.Expect(s.t, "trouble in the log of "+d.name, troubled.FindAllString(d.log(), 5), "[]")
	}
}

// keys is all that lets the daemons trust one another.
func (s *site) keys() string {
	var all []string
	for _, glob := range []string{"*/pki/m*.pem", "*/pki/minions*/*"} {
		paths, _ := filepath.Glob(filepath.Join(s.dir, glob))
		for _, path := range paths {
			content, err := os.ReadFile(path)
			testfleet.Must(s.t, err)
			all = append(all, path+" "+value.Digest(value.NewDict().SetStr("key", string(content))))
		}
	}
	return strings.Join(all, "\n")
}

// observe keeps the history of the stock masters for a moment, and asks it about the fleet.
func (s *site) observe() {
	for _, m := range s.masters() {
		bin := filepath.Dir(s.write(m.name+"-watch/salt-watch", fmt.Sprintf("#!/bin/sh\nexec %s/brine daemon --watch %s\n", brineBin, m.dir)))
		testfleet.Must(s.t, os.Chmod(bin+"/salt-watch", 0o700))
		watch := &daemon{fleet: s.fleet, name: "the watch", role: "watch", bin: bin, dir: bin}
		watch.launch()
		defer watch.stop()
		s.eventually("the watch to listen", func() bool { return !watch.running() || strings.Contains(watch.log(), "listening") })
		if !watch.running() {
			s.t.Fatal(watch.log())
		}
	}
	tag := fmt.Sprintf("site/seen/%d", s.steps)
	s.first.ask("hot", "event.send", tag)
	s.eventually("the event to be in the history", func() bool {
		return strings.Contains(brine(s.t, "tail", s.first.dir, "--since", "1h", "--tag", tag, "--count", "1", "--timeout", "5").stdout, tag)
	})
	s.eventually("brine status to see both minions", func() bool {
		status := brine(s.t, "status", "--source", s.first.dir, "--source", s.second.dir)
		return strings.Contains(status.stdout, "minions 2, ok 2")
	})
}

func (s *site) replaceMinion(m *minion, bin string) {
	s.swap(m.daemon, bin)
	m.launch()
}

func (s *site) replaceMaster(m *master, bin string) {
	s.swap(m.daemon, bin)
	m.start()
}

func (s *site) swap(d *daemon, bin string) {
	began := time.Now()
	d.stop()
	s.t.Logf("%s took %.1f s to stop", d.name, time.Since(began).Seconds())
	d.bin = bin
}

// refillCache is the guide's step for a master that has gone back: Salt's cache is as old as the migration.
func (s *site) refillCache(m *master) {
	for _, minion := range s.minions() {
		m.reach(minion.name)
	}
	succeeds(s.t, m.command("salt", "-t", "30", "*", "saltutil.refresh_pillar", "wait=True"))
	succeeds(s.t, m.command("salt", "-t", "30", "*", "mine.update"))
}

// verify waits for the fleet to settle, and then uses all that the site relies on.
func (s *site) verify(step string) {
	s.t.Helper()
	s.steps++
	s.second.reach("hot")
	for _, m := range s.minions() {
		s.first.reach(m.name)
	}
	for _, m := range s.minions() {
		role := value.Text(s.first.ask(m.name, "grains.get", "role"))
		matched := s.first.json("salt", "-t", "30", "-C", fmt.Sprintf("G@role:%s and I@tier:%[1]s-tier", role), "test.ping")
		expect(s.t, step+": a target by grain and pillar", matched, fmt.Sprintf("{'%s': True}", m.name))
		expect(s.t, step+": the mine", s.first.ask(m.name, "mine.get", m.name, "role"), fmt.Sprintf("{'%s': '%s'}", m.name, role))

		_ = os.Remove(filepath.Join(m.dir, "motd"))
		applied := s.first.ask(m.name, "state.apply")
		motd, _ := os.ReadFile(filepath.Join(m.dir, "motd"))
		testfleet.Expect(s.t, fmt.Sprintf("%s: the file from %s", step, value.Text(applied)), string(motd), "hello from "+role+"\n")

		returns, knock := "salt/job/*/ret/"+m.name, fmt.Sprintf("site/knock/%s/%d", m.name, s.steps)
		before := len(s.first.events(returns))
		s.first.ask(m.name, "event.send", knock)
		for what, wanted := range map[string]func(event.Event) bool{
			"a reaction":      func(e event.Event) bool { return e.Data.Str("return") == knock },
			"a scheduled job": func(e event.Event) bool { return e.Data.Str("schedule") == "beat" },
		} {
			s.eventually(step+": "+what+" on "+m.name, func() bool { return slices.ContainsFunc(s.first.events(returns)[before:], wanted) })
		}
	}
	s.t.Logf("%s: %s", step, s.roll.take())
}
