package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestMinePeersAndUploads(t *testing.T) { minePeersAndUploads(newFleet(t)) }

func TestMinePeersAndUploadsOfAStockMaster(t *testing.T) {
	f := newFleet(t)
	f.masterBin = saltBin(t)
	minePeersAndUploads(f)
}

func TestMinePeersAndUploadsOfStockMinions(t *testing.T) {
	f := newFleet(t)
	f.minionBin = saltBin(t)
	minePeersAndUploads(f)
}

func minePeersAndUploads(f *fleet) {
	t := f.t
	f.write("pillar/top.sls", "base: {'*': [mined], a: [known]}")
	f.write("pillar/mined.sls", "mine_functions: {who: [mine_function: grains.get, id]}")
	f.write("pillar/known.sls", "known: {{ salt['saltutil.runner']('mine.get', tgt='b', fun='who') | json }}")
	m := f.master("m1", "peer: {a: [test.*, {b: [grains.get]}]}\npeer_run: {a: [mine.get]}\nfile_recv: true\nfile_recv_max_size: 1")
	f.minion("a", "", m.address)
	f.minion("b", "mine_functions: {secret: {mine_function: test.echo, text: hush, allow_tgt: b}}", m.address)
	m.reach("a")
	m.reach("b")
	f.eventually("the mine to fill", func() bool { return m.ask("a", "mine.get", "*", "who").(*value.Dict).Len() == 2 })
	small := f.write("up/small.txt", strings.Repeat("x", 600_000))
	large := f.write("large.bin", strings.Repeat("x", 1<<20+1))
	for _, c := range []struct {
		minion string
		call   []string
		want   string
	}{
		{"a", []string{"mine.get", "*", "who", "exclude_minion=True"}, `{"b":"b"}`},
		{"a", []string{"mine.get", "id:b", "who,secret", "grain"}, `{"who":{"b":"b"}}`},
		{"b", []string{"mine.get", "*", "secret"}, `{"b":"hush"}`},
		{"b", []string{"mine.send", "test.echo", "sent"}, `true`},
		{"a", []string{"mine.get", "b", "test.echo"}, `{"b":"sent"}`},
		{"a", []string{"publish.runner", "mine.get", "arg=[b, who]"}, `{"b":"b"}`},
		{"b", []string{"publish.runner", "mine.get", "arg=[b, who]"}, `{}`},
		{"a", []string{"publish.publish", "b", "grains.get", "id", "timeout=30"}, `{"b":"b"}`},
		{"a", []string{"publish.full_data", "b", "test.echo", "hi", "timeout=30"}, `{"b":{"ret":"hi"}}`},
		{"a", []string{"publish.publish", "b", "cmd.run", "true"}, `{}`},
		{"b", []string{"publish.publish", "a", "test.ping"}, `{}`},
		{"a", []string{"cp.push", small, "upload_path=/one"}, `true`},
		{"a", []string{"cp.push_dir", filepath.Dir(small), "*.txt", "/many"}, `true`},
		{"a", []string{"cp.push", large}, `false`},
	} {
		testfleet.Expect(t, strings.Join(c.call, " "), value.JSON(m.ask(c.minion, c.call[0], c.call[1:]...)), c.want)
	}
	for _, name := range []string{"one", "many/small.txt"} {
		uploaded, _ := os.ReadFile(filepath.Join(m.dir, "cache/minions/a/files", name))
		testfleet.Expect(t, name, len(uploaded), "600000")
	}
	m.ask("a", "saltutil.refresh_pillar", "wait=True")
	testfleet.Expect(t, "the mine in pillar", value.JSON(m.ask("a", "pillar.get", "known", "unmask=True")), `{"b":"b"}`)
	m.ask("b", "mine.delete", "who")
	testfleet.Expect(t, "deleted", value.JSON(m.ask("a", "mine.get", "*", "who")), `{"a":"a"}`)
	m.ask("b", "mine.flush")
	testfleet.Expect(t, "flushed", value.JSON(m.ask("a", "mine.get", "*", "test.echo")), `{}`)
}

func TestAMasterThatWasAwayGetsTheMine(t *testing.T) {
	f := newFleet(t)
	m1, m2 := f.master("m1", ""), f.master("m2", "")
	const settings = "mine_functions: {test.ping: []}\n"
	hot := f.minion("hot", settings, m1.address, m2.address)
	f.minion("roving", settings+"master_type: failover", m1.address, m2.address)
	holds := func(m *master, want string) {
		t.Helper()
		f.eventually(m.name+" to hold "+want, func() bool { return value.JSON(m.json("salt-run", "cache.mine", "*")) == want })
	}
	holds(m1, `{"hot":{"test.ping":true},"roving":{"test.ping":true}}`)
	holds(m2, `{"hot":{"test.ping":true}}`)
	m1.kill()
	holds(m2, `{"hot":{"test.ping":true},"roving":{"test.ping":true}}`)
	hot.call("mine.send", "test.echo", "new")
	hot.call("mine.delete", "test.ping")
	holds(m1.start(), `{"hot":{"test.echo":"new"},"roving":{"test.ping":true}}`)
	m1.command("salt-run", "cache.clear_mine", "roving")
	holds(m1, `{"hot":{"test.echo":"new"},"roving":{}}`)
	f.write("pillar/more.sls", "mine_functions: {test.true: []}")
	f.write("pillar/top.sls", "base: {roving: [more]}")
	holds(m2, `{"hot":{"test.echo":"new"},"roving":{"test.ping":true,"test.true":true}}`)

	hot.call("--local", "mine.update")
	testfleet.Expect(t, "without a master", value.JSON(hot.call("--local", "mine.get", "h*", "test.ping")), `{"hot":true}`)
}

func TestAnUploadFollowsNoLinkThatAUserPlanted(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("giving links away takes root")
	}
	f := newFleet(t)
	m := f.master("m1", "file_recv: true")
	web := f.minion("web1", "", m.address)
	roots, link := f.write("roots", "kept"), filepath.Join(f.dir, "report")
	testfleet.Must(t, errors.Join(os.Symlink(roots, link), os.Lchown(link, 4242, 4242)))
	m.reach("web1")
	testfleet.Expect(t, "the upload", m.ask("web1", "cp.push", link, "remove_source=True"), "False")
	web.awaitLog("belongs to user 4242")
	testfleet.Expect(t, "root's file", f.read("roots"), "b'kept'")
}
