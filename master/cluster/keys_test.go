package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// agree waits until both have taken in all that the other has done, and checks their keys.
func agree(a, b *node, want string) {
	a.t.Helper()
	for _, pair := range [][2]*node{{a, b}, {b, a}} {
		from, to := pair[0], pair[1]
		before := len(noted(to, &to.published))
		from.Relay(value.NewDict(), nil) // keys go ahead of jobs
		to.await("jobs", func() any { return len(noted(to, &to.published)) }, fmt.Sprint(before+1))
	}
	a.await("keys", a.keyList, want)
	b.await("keys", b.keyList, want)
}

func TestKeysAreTheSameEverywhereAndGoAheadOfJobs(t *testing.T) {
	a, b := newSite(t).pair()
	a.setKey("web1", pki.Pending, "k1")
	b.await("keys", b.keyList, "[minions_pre/web1=k1]")
	b.setKey("web1", pki.Accepted, "k1")
	b.Relay(value.NewDict().SetStr("jid", "1"), nil)
	a.await("jobs", func() any { return noted(a, &a.published) }, "[1[web1]]")
	b.setKey("web1", "", "")
	b.Relay(value.NewDict().SetStr("jid", "2"), nil)
	a.await("jobs", func() any { return noted(a, &a.published) }, "[1[web1] 2[]]")
	a.setKey("web1", pki.Accepted, "k2")
	a.setKey("db1", pki.Rejected, "k1")
	agree(a, b, "[minions/web1=k2 minions_rejected/db1=k1]")
}

func TestChangesMadeApartAreMerged(t *testing.T) {
	type step struct {
		folder pki.Folder
		key    string
	}
	none, pending, accepted, rejected, other := step{}, step{pki.Pending, "k1"}, step{pki.Accepted, "k1"}, step{pki.Rejected, "k1"}, step{pki.Accepted, "k2"}
	cases := []struct {
		id              string
		before          step
		online, offline []step
		want            string
	}{
		{"deleted-offline", accepted, nil, []step{none}, ""},
		{"deleted-online", accepted, []step{none}, nil, ""},
		{"accepted-offline", pending, nil, []step{accepted}, "minions=k1"},
		{"accepted-against-deletion", pending, []step{none}, []step{accepted}, ""},
		{"deleted-against-acceptance", pending, []step{accepted}, []step{none}, ""},
		{"accepted-against-rejection", pending, []step{rejected}, []step{accepted}, "minions_rejected=k1"},
		{"rejected-against-acceptance", pending, []step{accepted}, []step{rejected}, "minions_rejected=k1"},
		{"deleted-and-offered-again", none, []step{accepted, none, pending}, []step{accepted}, "minions_pre=k1"},
		{"came-and-went-offline", none, []step{accepted}, []step{accepted, none}, ""},
		{"only-pending-online", none, []step{pending}, []step{accepted}, "minions=k1"},
		{"replaced-against-deletion", accepted, []step{none, other}, []step{none}, "minions=k2"},
		{"rivals", none, []step{accepted}, []step{other}, "minions=k1"},
	}
	a, b := newSite(t).pair()
	barrier := func(name string) {
		a.setKey(name, pki.Accepted, "k1")
		a.await(name, func() any { return a.ask("SELECT count(*) FROM brine_keys WHERE id = '" + name + "'") }, "1")
	}
	for _, c := range cases {
		a.setKey(c.id, c.before.folder, c.before.key)
	}
	agree(a, b, fmt.Sprint(a.keyList()))
	b.cutOff()
	for i := range 3 {
		for _, c := range cases {
			if i < len(c.online) {
				a.setKey(c.id, c.online[i].folder, c.online[i].key)
			}
			if i < len(c.offline) {
				b.setKey(c.id, c.offline[i].folder, c.offline[i].key)
			}
		}
		barrier(fmt.Sprint("online", i))
		b.setKey(fmt.Sprint("offline", i), pki.Accepted, "k1")
		b.await("its ledger", func() any {
			text, _ := os.ReadFile(filepath.Join(string(b.keyDir()), ledgerFile))
			return strings.Contains(string(text), fmt.Sprintf(`"offline%d":{"folder"`, i))
		}, "true")
	}
	b.reconnect()
	for _, n := range []*node{a, b} {
		for _, c := range cases {
			if c.id == "rivals" && n == b {
				c.want += "minions_denied=k2"
			}
			n.await(c.id, func() any {
				text := ""
				for file := range strings.FieldsSeq(strings.Trim(fmt.Sprint(n.keyList()), "[]")) {
					if strings.Contains(file, "/"+c.id+"=") {
						text += strings.Replace(file, "/"+c.id, "", 1)
					}
				}
				return text
			}, c.want)
		}
	}
	testfleet.ExpectText(t, "metrics", string(b.Metrics.Text()), "\nbrine_cluster_key_conflicts_total 5\n")
}

func TestNoOldCopyRevivesADeletedKeyOrDeletesANewOne(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	a.setKey("old", pki.Accepted, "k1")
	agree(a, b, "[minions/old=k1]")
	b.stop()
	restore := b.backUp()
	b.start().joined()
	a.setKey("old", "", "")
	a.setKey("new", pki.Accepted, "k1")
	agree(a, b, "[minions/new=k1]")
	b.stop()
	restore()
	agree(a, b.start().joined(), "[minions/new=k1]")

	joiner := s.node("c")
	joiner.setKey("old", pki.Accepted, "k1")
	joiner.setKey("own", pki.Accepted, "k2")
	agree(a, joiner.start().joined(), "[minions/new=k1 minions/own=k2]")

	testfleet.Must(t, os.Rename(string(joiner.keyDir()), string(joiner.keyDir())+".lost"))
	joiner.troubled("out of reach")
	testfleet.Must(t, joiner.keyDir().Prepare())
	agree(a, joiner.joined(), "[minions/new=k1 minions/own=k2]")
}

func TestADatabaseRestoredFromABackupIsRepaired(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	a.setKey("old", pki.Accepted, "k1")
	a.emit("first")
	agree(a, b, "[minions/old=k1]")
	b.await("history", b.history, "[first@a]")
	tables := strings.Fields("keys serials streams batches")
	for _, table := range tables {
		s.exec(fmt.Sprintf("CREATE TABLE backup_%s AS TABLE brine_%[1]s", table))
	}
	b.cutOff()
	a.setKey("old", "", "")
	a.setKey("new", pki.Accepted, "k1")
	a.emit("second")
	a.await("sent", func() any {
		return s.ask("SELECT (SELECT sum(events) FROM brine_batches) + count(*) FROM brine_keys WHERE removed > 0")
	}, "3")
	a.cutOff()
	for _, table := range tables {
		s.exec(fmt.Sprintf("DELETE FROM brine_%s; INSERT INTO brine_%[1]s TABLE backup_%[1]s", table))
	}
	b.reconnect()
	a.reconnect()
	agree(a, b, "[minions/new=k1]")
	b.await("history", b.history, "[first@a second@a]")
}

func TestAKeyFileThatIsHalfWrittenIsNoDeletion(t *testing.T) {
	a, b := newSite(t).pair()
	a.setKey("web1", pki.Accepted, "k1")
	agree(a, b, "[minions/web1=k1]")
	testfleet.Write(t, filepath.Join(string(a.keyDir()), "minions", "web1"), "-----BEGIN PUB")
	a.setKey("web2", pki.Accepted, "k1")
	b.await("keys", b.keyList, "[minions/web1=k1 minions/web2=k1]")
	b.setKey("web1", "", "")
	agree(a, b, "[minions/web2=k1]")
}

func TestADamagedKeyHoldsUpNothing(t *testing.T) {
	a, b := newSite(t).pair()
	odd := strings.ReplaceAll(testfleet.Key(t, "k1").Public.PEM, "PUBLIC KEY", "PUBLIC\x00\xffKEY")
	testfleet.Write(t, filepath.Join(string(a.keyDir()), "minions_pre", "odd"), odd)
	a.exec("INSERT INTO brine_keys VALUES ('damaged', 'minions', 'no key', 1, 0, 1), ('../out', 'minions', '', 1, 0, 1)")
	a.route.Cut()
	a.setKey("damaged", pki.Accepted, "k1")
	b.await("keys", b.keyList, "[minions/damaged=k1]")
}

func TestLedgerFormats(t *testing.T) {
	dir := t.TempDir()
	fixture, err := os.ReadFile("testdata/ledger-v1.json")
	testfleet.Must(t, err)
	testfleet.Write(t, filepath.Join(dir, ledgerFile), string(fixture))
	l, err := openLedger(dir)
	testfleet.Must(t, err)
	e := l.Entries["web1"]
	testfleet.Expect(t, "entry", fmt.Sprint(e.holding, e.Version, e.Removed, e.Unsent, " ", e.Dropped), "{minions aa} 7 5 true bb")
	for text, want := range map[string]string{`{"version": 2}`: "version 2", `{"vers`: "remove it to join"} {
		testfleet.Write(t, filepath.Join(dir, ledgerFile), text)
		_, err = openLedger(dir)
		testfleet.ExpectText(t, "error", fmt.Sprint(err), want)
	}
}
