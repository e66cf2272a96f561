package master

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestUploadsStayInTheMinionsFolder(t *testing.T) {
	b := newBench(t, "file_recv: true\nfile_recv_max_size: 1")
	v, folder := b.minion("web1"), filepath.Join(b.config.CacheDir, "minions/web1/files")
	b.write("outside/kept", "kept")
	expect(t, "the first piece", v.request("{cmd: _file_recv, path: [etc, motd], loc: 0, data: ab}"), "True")
	expect(t, "the second", v.request("{cmd: _file_recv, path: [etc, motd], loc: 2, data: cd}"), "True")
	testfleet.Must(t, os.Symlink(filepath.Join(b.dir, "outside"), filepath.Join(folder, "link")))
	for _, fields := range []string{
		"path: ['..', '..', web2, x], loc: 0", "path: [/x], loc: 0", "path: [a/../../x], loc: 0", "path: [], loc: 0", "path: x, loc: 0", "path: [link, kept], loc: 0",
		"path: [etc, motd], loc: -1", "path: [etc, motd], loc: 9", "path: [etc, motd]", "path: [etc, motd], loc: 9223372036854775807", "path: [big], loc: 0, size: 1048577",
	} {
		expect(t, fields, v.request("{cmd: _file_recv, data: x, "+fields+"}"), "False")
	}
	for path, want := range map[string]string{filepath.Join(folder, "etc/motd"): "abcd", filepath.Join(b.dir, "outside/kept"): "kept"} {
		content, _ := os.ReadFile(path)
		expect(t, path, string(content), want)
	}
}

func TestAPeerIsHeldToItsGrant(t *testing.T) {
	b := newBench(t, "peer: {web1: [test.ping, 'publish.*', {'db*': [grains.get]}], web2: [test.ping]}")
	web1, web2 := b.minion("web1"), b.minion("web2")
	b.minion("db1")
	for _, fields := range []string{"fun: cmd.run, tgt: db1", "fun: 'test.ping,cmd.run', tgt: db1", "fun: grains.get, tgt: '*'", "fun: publish.publish, tgt: db1"} {
		expect(t, fields, web1.request("{cmd: minion_pub, arg: [], "+fields+"}"), "{}")
	}
	expect(t, "a runner", web1.request("{cmd: minion_runner, fun: manage.up, arg: []}"), "{}")
	web1.request("{cmd: minion_pub, fun: grains.get, arg: [id, default=1], tgt: 'not web*', tgt_type: compound}")
	job := b.next("salt/job/*/new").Data
	expect(t, "the job", value.JSON(value.Tuple{job.Get("tgt"), job.Get("user"), job.Get("arg")}), `[["db1"],"minion:web1",["id",{"__kwarg__":true,"default":1}]]`)
	b.minion("db1").request("{cmd: _return, jid: '" + job.Str("jid") + "', return: db1}")
	expect(t, "its own returns", web1.request("{cmd: pub_ret, jid: '"+job.Str("jid")+"'}"), "{'db1': {'ret': 'db1'}}")
	expect(t, "another's", web2.request("{cmd: pub_ret, jid: '"+job.Str("jid")+"'}"), "{}")
}

func TestTheMineIsGuarded(t *testing.T) {
	b := newBench(t, "mine_get: {web1: [ip, guarded, broken], db1: ['.*']}")
	b.write("pillar/top.sls", "base: {db1: [db]}")
	b.write("pillar/db.sls", "password: hush")
	web1, db1 := b.minion("web1"), b.minion("db1")
	db1.pillar("{grains: {role: db}}")
	db1.request("{cmd: _mine, data: {ip: 1, other: 2, guarded: {__saltmine_acl__: 1, __data__: 3, allow_tgt: 'role:db', allow_tgt_type: grain}," +
		"broken: {__saltmine_acl__: 1, __data__: 4, allow_tgt: '(', allow_tgt_type: pcre}}}")
	const all = "{cmd: _mine_get, tgt: '*', fun: 'ip,other,guarded,broken'}"
	expect(t, "web1", web1.request(all), "{'ip': {'db1': 1}}")
	expect(t, "db1", db1.request(all), "{'guarded': {'db1': 3}, 'ip': {'db1': 1}, 'other': {'db1': 2}}")
	expect(t, "by pillar", web1.request("{cmd: _mine_get, tgt: 'password:hush', tgt_type: pillar, fun: ip}"), "{'db1': 1}")
	expect(t, "by a guess at pillar", web1.request("{cmd: _mine_get, tgt: 'I@password:h*', tgt_type: compound, fun: ip}"), "{}")
	var entries []string
	for i := range maxMineEntries {
		entries = append(entries, fmt.Sprintf("f%d: 0", i))
	}
	expect(t, "too many", db1.request("{cmd: _mine, data: {"+strings.Join(entries, ", ")+"}}"), "False")
	expect(t, "replaced", db1.request("{cmd: _mine, clear: true, data: {other: 5}}")+db1.request(all), "True{'other': {'db1': 5}}")

	testfleet.Must(t, os.Remove(filepath.Join(b.config.PKIDir, "minions/db1")))
	b.forgetRemovedMinions()
	expect(t, "under a new key", b.minion("db1").request(all), "{}")
}

func TestAStockMastersMineIsTakenOverOnce(t *testing.T) {
	b := newBench(t, "")
	b.minion("web1")
	b.minion("web2")
	packed, _ := value.Pack(dict(t, "{ip: 1}"))
	for _, name := range []string{"cache/mine/web1.p", "cache/minions/web2/mine.p"} {
		b.write(name, string(packed))
		testfleet.Must(t, os.Chtimes(filepath.Join(b.dir, name), time.Time{}, time.Now().Add(-time.Hour)))
	}
	for _, want := range []string{"{'web1': 1, 'web2': 1}", "{'web2': 1}"} {
		b.Stop()
		b.start()
		v := b.minion("web1")
		expect(t, "the mine", v.request("{cmd: _mine_get, tgt: '*', fun: ip}"), want)
		v.request("{cmd: _mine_flush}")
	}
}
