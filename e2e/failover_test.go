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
	"brine/internal/pki"
	"brine/internal/relay"
	"brine/internal/testfleet"
)

const failsOver = "master_type: failover\nverify_master_pubkey_sign: true\n"

// signingMaster starts a master with a key of its own, signed by the key that signedMinion trusts.
func (f *fleet) signingMaster(name string) *master {
	m := f.newMaster(name, "master_sign_pubkey: true\n")
	testfleet.WriteKey(f.t, filepath.Join(m.dir, "pki/master"), testfleet.Key(f.t, name))
	testfleet.WriteKey(f.t, filepath.Join(m.dir, "pki/master_sign"), testfleet.Key(f.t, "signer"))
	return m.start()
}

func (f *fleet) signedMinion(name, settings string, masters ...string) *minion {
	m := f.newMinion(name, settings, masters...)
	f.write(name+"/pki/master_sign.pub", testfleet.Key(f.t, "signer").Public.PEM+"\n")
	m.launch()
	return m
}

// story is a report's transitions for one master, as "state:reason" words.
func story(report event.LinkReport, master string) string {
	var words []string
	for _, t := range report.Transitions {
		if t.Master == master {
			words = append(words, fmt.Sprintf("%s:%s", t.To, t.Reason))
		}
	}
	return strings.Join(words, " ")
}

func inStates(states ...event.LinkState) func(event.LinkReport) bool {
	return func(report event.LinkReport) bool {
		return slices.EqualFunc(report.Links, states, func(l event.Link, state event.LinkState) bool { return l.State == state })
	}
}

// brineMinions runs a test against brine masters, and against those of an installed Salt.
func brineMinions(t *testing.T, test func(*testing.T, *fleet)) {
	t.Parallel()
	t.Run("brine masters", func(t *testing.T) { test(t, newFleet(t)) })
	t.Run("stock masters", func(t *testing.T) {
		f := newFleet(t)
		f.masterBin = saltBin(t)
		test(t, f)
	})
}

func TestFailoverWhenTheMasterIsKilledAndBackWhenItReturns(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		first, second := f.signingMaster("m1"), f.signingMaster("m2")
		f.signedMinion("web1", failsOver+"master_failback: true\nmaster_failback_interval: 1\nbrine: {failback_hold: 1}\n", first.address, second.address)
		first.report("web1", "a standby", inStates(event.LinkUp, event.LinkStandby))
		first.await("salt/minion/web1/start") // a master may be killed between storing an event and announcing it

		first.kill()
		second.reach("web1")
		report := second.report("web1", "the failover", inStates(event.LinkDown, event.LinkUp))
		testfleet.ExpectText(t, "the primary", story(report, first.address), "down:connection-closed")
		testfleet.ExpectText(t, "the standby", story(report, second.address), "up:failover")

		report = first.start().report("web1", "the failback", func(r event.LinkReport) bool {
			return inStates(event.LinkUp, event.LinkStandby)(r) && r.Links[0].Reason == event.ReasonFailback
		})
		testfleet.ExpectText(t, "the primary", story(report, first.address), "probing:failback up:failback")
		second.report("web1", "that it has left", inStates(event.LinkUp, event.LinkStandby))
		first.reach("web1")
		for _, m := range []*master{first, second} {
			m.await("salt/minion/web1/start")
			testfleet.Expect(t, "start events on "+m.name, len(m.events("salt/minion/web1/start")), "1")
		}
	})
}

func TestFailoverWhenTheMasterFallsSilent(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		first, second := f.signingMaster("m1"), f.signingMaster("m2")
		via := f.route(first)
		f.signedMinion("web1", failsOver, via.address, second.address)
		first.report("web1", "a standby", inStates(event.LinkUp, event.LinkStandby))
		via.both((*relay.Relay).Freeze)
		second.reach("web1")
		testfleet.ExpectText(t, "the primary", story(second.report("web1", "the failover", inStates(event.LinkDown, event.LinkUp)), via.address), "-silent")
	})
}

func TestAStockMinionFailsOverBetweenBrineMasters(t *testing.T) {
	f := newFleet(t)
	f.minionBin = saltBin(t)
	first, second := f.signingMaster("m1"), f.signingMaster("m2")
	// Salt's check that a master is alive looks for a connection to publish_port.
	f.signedMinion("web1", failsOver+"retry_dns: 0\nmaster_alive_interval: 3\nmaster_tries: -1\nauth_timeout: 2\nauth_tries: 1\npublish_port: "+publishPort+"\n", first.address, second.address)
	first.await("salt/minion/web1/start")
	first.reach("web1")
	first.kill()
	second.reach("web1")
}

func TestAHalfOpenPublishChannelIsNoticed(t *testing.T) {
	brineMinions(t, func(t *testing.T, f *fleet) {
		m := f.master("m1", "")
		via := f.route(m)
		f.minion("web1", "", via.address)
		m.reach("web1")
		via.publish.FreezeEstablished()
		m.reach("web1")
		m.report("web1", "why it was deaf", func(r event.LinkReport) bool {
			return strings.Contains(story(r, via.address), "down:publish-silent") && r.Links[0].State == event.LinkUp
		})
		testfleet.Expect(t, "start events", len(m.events("salt/minion/web1/start")), "1")
	})
}

func TestAMinionOutlivesItsMastersRestartAndKeyRotation(t *testing.T) {
	mixes(t, func(_ *testing.T, f *fleet) {
		m := f.master("m1", "loop_interval: 1\n")
		f.minion("web1", "recon_default: 100\nrecon_max: 500\nrandom_reauth_delay: 1\n", m.address)
		m.reach("web1")
		m.kill()
		m.start().reach("web1")
		f.write("m1/pki/minions/old", testfleet.Key(f.t, "minion").Public.PEM)
		m.command("salt-key", "-y", "-d", "old")
		m.await("key")
		m.reach("web1")
	})
}

func TestOtherAlgorithmsAndFiltering(t *testing.T) {
	mixes(t, func(t *testing.T, f *fleet) {
		m := f.master("m1", "zmq_filtering: true\npublish_signing_algorithm: PKCS1v15-SHA224\n")
		finger := pki.Fingerprint(testfleet.Key(t, "master").Public.PEM, "sha256")
		f.minion("web1", "zmq_filtering: true\nencryption_algorithm: OAEP-SHA224\nsigning_algorithm: PKCS1v15-SHA224\nmaster_finger: '"+finger+"'\n", m.address)
		m.await("salt/minion/web1/start")
		m.reach("web1")
		expect(t, "a broadcast", m.json("salt", "-G", "id:web1", "test.ping"), "{'web1': True}")
	})
}

func TestAFrozenHotMasterDelaysNothingOnTheOther(t *testing.T) {
	f := newFleet(t)
	first, second := f.master("m1", ""), f.master("m2", "")
	first.signal(syscall.SIGSTOP)
	f.minion("web1", "", first.address, second.address)
	second.reach("web1")
	second.ask("web1", "event.send", "while/frozen")
	second.await("while/frozen")
	first.signal(syscall.SIGCONT)
	first.reach("web1")
}

func TestKeyTroubleIsALinkStateWithAdvice(t *testing.T) {
	f := newFleet(t)
	good := f.master("good", "")
	pending, rejected, denied := f.master("pending", "auto_accept: false\n"), f.master("rejected", ""), f.master("denied", "")
	changed, signing := f.newMaster("changed", ""), f.signingMaster("m1")
	testfleet.WriteKey(t, filepath.Join(changed.dir, "pki/master"), testfleet.Key(t, "m2"))
	f.write("rejected/pki/minions_rejected/web1", testfleet.Key(t, "minion").Public.PEM)
	f.write("denied/pki/minions/web1", testfleet.Key(t, "m2").Public.PEM)
	f.write("web1/pki/minion_master.pub", testfleet.Key(t, "master").Public.PEM)
	f.minion("web1", "", good.address, pending.address, rejected.address, denied.address, changed.start().address, signing.address)

	report := good.report("web1", "each problem", inStates(event.LinkUp, event.LinkPending, event.LinkRejected, event.LinkRejected, event.LinkUntrusted, event.LinkUntrusted))
	for i, want := range [][2]string{
		{"key-pending", "salt-key -a"}, {"key-rejected", "salt-key -L"}, {"key-denied", "salt-key -d"},
		{"master-key-changed", "minion_master.pub"}, {"bad-signature", "verify_master_pubkey_sign"},
	} {
		testfleet.Expect(t, "reason", report.Links[i+1].Reason, want[0])
		testfleet.ExpectText(t, want[0], report.Links[i+1].LastError, want[1])
	}
	pending.command("salt-key", "-y", "-a", "web1")
	testfleet.Must(t, os.Remove(filepath.Join(denied.dir, "pki/minions/web1")))
	pending.reach("web1")
	denied.reach("web1")
}

func TestUniqueJobIDsAreAnsweredAndLookedUp(t *testing.T) {
	mixes(t, func(t *testing.T, f *fleet) {
		m := f.master("m1", "unique_jid: true\n")
		f.minion("web1", "", m.address)
		m.await("salt/minion/web1/start")
		m.reach("web1")
		expect(t, "the answer", m.json("salt", "web1", "test.echo", "hi"), "{'web1': 'hi'}")
		f.eventually("the return on the bus", func() bool { return len(m.returnsWith("fun", "test.echo")) > 0 })
		jid := m.returnsWith("fun", "test.echo")[0].Data.Str("jid")
		testfleet.ExpectText(t, "the job id", jid, "_")
		expect(t, "looked up", m.json("salt-run", "jobs.lookup_jid", jid), "{'web1': 'hi'}")
	})
}
