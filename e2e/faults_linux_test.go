package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// disk is a small file system of a test's own.
type disk struct {
	t   *testing.T
	dir string
}

// disk mounts one on a folder below the fleet's, whose files it takes over.
func (f *fleet) disk(name string) disk {
	f.t.Helper()
	d := disk{f.t, filepath.Join(f.dir, name)}
	testfleet.Must(f.t, os.MkdirAll(d.dir, 0o700))
	f.rename(name, name+".before")
	testfleet.Must(f.t, os.Mkdir(d.dir, 0o700))
	testfleet.Must(f.t, unix.Mount("none", d.dir, "tmpfs", 0, "size=8m"))
	f.t.Cleanup(d.unmount)
	testfleet.Must(f.t, os.CopyFS(d.dir, os.DirFS(d.dir+".before")))
	return d
}

func (d disk) unmount() { testfleet.Must(d.t, unix.Unmount(d.dir, unix.MNT_DETACH)) }

func (d disk) fill() (free func()) {
	d.t.Helper()
	filler := filepath.Join(d.dir, "filler")
	testfleet.ExpectError(d.t, "filling the disk", os.WriteFile(filler, make([]byte, 9<<20), 0o600), unix.ENOSPC)
	return func() { testfleet.Must(d.t, os.Remove(filler)) }
}

// freeze lays a read-only view over the disk, since one with open files cannot be remounted.
func (d disk) freeze() (thaw func()) {
	d.t.Helper()
	testfleet.Must(d.t, unix.Mount(d.dir, d.dir, "", unix.MS_BIND, ""))
	testfleet.Must(d.t, unix.Mount("", d.dir, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	return d.unmount
}

const noSpace, readOnly = "no space left on device", "read-only file system"

// watchedMaster is a master, not yet started, with the address of its metrics.
func (f *fleet) watchedMaster(settings string) (*master, string) {
	metrics := newAddress() + ":24507"
	return f.newMaster("m1", settings+"brine: {metrics_address: '"+metrics+"'}\n"), metrics
}

func (d *daemon) expectRefusal(why string) {
	d.t.Helper()
	out := d.command("salt-" + d.role)
	if out.status != 1 || !strings.Contains(out.stderr, why) || !strings.Contains(out.stderr, d.dir) {
		d.t.Errorf("want a refusal that names a file and says %q, got %s", why, out)
	}
}

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestFullAndReadOnlyDisks(t *testing.T) {
	if !inNamespaces(t, "-rmn", "ip link set lo up && mount -t tmpfs -o size=4k none /mnt") {
		return
	}
	t.Run("the master's cachedir", testFullHistory)
	t.Run("the master's keys and log", testFullKeysAndLog)
	t.Run("the minion", testFullMinion)
	t.Run("a watch, a recording and a backup", testFullCopies)
}

func testFullHistory(t *testing.T) {
	f := newFleet(t)
	m, metrics := f.watchedMaster("file_recv: true\n")
	cache := f.disk("m1/cache")
	thaw := cache.freeze()
	m.expectRefusal(readOnly)
	thaw()
	free := cache.fill()
	m.expectRefusal(noSpace)
	free()
	f.write("pillar/top.sls", "base: {'*': [app]}")
	f.write("pillar/app.sls", "colour: green")
	m.start()
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	pushed := f.write("report", "the first")
	upload := filepath.Join(cache.dir, "minions/web1/files", pushed)
	testfleet.Expect(t, "a push", m.ask("web1", "cp.push", pushed), "True")

	free = cache.fill()
	testfleet.ExpectText(t, "a job", m.command("salt", "web1", "test.echo", strings.Repeat("x", 50_000)).stderr, noSpace)
	f.awaitScrape(metrics, "/healthz", "# 503", ".*history.*"+noSpace+".*")
	f.awaitScrape(metrics, "/metrics", `brine_healthy{check="history"} 0`)
	testfleet.ExpectText(t, "an event", web.command("salt-call", "event.send", "while/full").stderr, "waits in the outbox")
	testfleet.Expect(t, "pillar", web.call("pillar.get", "colour"), "'green'")
	f.write("report", strings.Repeat("the second", 10_000))
	testfleet.Expect(t, "a push fails", web.command("salt-call", "cp.push", pushed).stdout, "local:\n    False\n")
	testfleet.Expect(t, "the last whole push", readText(upload), "the first")
	testfleet.Expect(t, "events that were not stored", len(m.events("while/full")), "0")

	free()
	f.awaitScrape(metrics, "/healthz", "# 200")
	m.await("while/full")
	testfleet.Expect(t, "a push", m.ask("web1", "cp.push", pushed), "True")
	testfleet.Expect(t, "its size", len(readText(upload)), "100000")
	testfleet.Expect(t, "events", len(m.events("while/full")), "1")
	m.awaitLog("the history is written again")
}

func testFullKeysAndLog(t *testing.T) {
	f := newFleet(t)
	m, metrics := f.watchedMaster("log_file: " + f.dir + "/m1/log/master\nlog_level_logfile: info\n")
	keys, log := f.disk("m1/pki"), f.disk("m1/log")
	freeLog := log.fill()
	m.start().awaitLog("the log file is missing lines")
	f.awaitScrape(metrics, "/healthz", "# 503", ".*log.*"+noSpace+".*")
	freeLog()
	f.awaitScrape(metrics, "/healthz", "# 200")
	for i, fault := range []struct {
		begin func() func()
		why   string
	}{{keys.fill, noSpace}, {keys.freeze, readOnly}} {
		end, id := fault.begin(), fmt.Sprint("web", i)
		f.minion(id, "", m.address)
		f.awaitScrape(metrics, "/healthz", "# 503", ".*keys.*"+id+": "+fault.why)
		f.eventually("the log file to say why", func() bool { return strings.Contains(readText(log.dir+"/master"), fault.why) })
		end()
		f.awaitScrape(metrics, "/healthz", "# 200")
		m.reach(id)
	}
}

func testFullMinion(t *testing.T) {
	f := newFleet(t)
	m, metrics := f.watchedMaster("")
	m.start()
	web := f.newMinion("web1", "cachedir: "+f.dir+"/web1/var/cache\nsock_dir: "+f.dir+"/web1/var/run\n", m.address)
	etc, data := f.disk("web1/minion.d"), f.disk("web1/var")
	motd := f.write("web1/var/motd", "old")
	f.write("states/motd.sls", motd+": {file.managed: [contents: new]}")
	f.write("states/clean.sls", data.dir+"/filler: file.absent")
	web.launch()
	m.reach("web1")
	add := func() string {
		return value.Repr(m.ask("web1", "schedule.add", "tick", "function=test.ping", "hours=1"))
	}

	free := etc.fill()
	testfleet.ExpectText(t, "a schedule", add(), noSpace)
	free()
	testfleet.ExpectText(t, "a schedule", add(), "'result': True")

	testfleet.Expect(t, "status", web.stop(), "0")
	thaw := data.freeze()
	web.launch()
	web.awaitLog("cannot write the outbox")
	m.reach("web1")
	f.awaitScrape(metrics, "/metrics", "brine_minions_outbox_unsaved 1")
	testfleet.ExpectText(t, "why", brine(t, "why", "--source", m.dir, "web1").String(), "cannot write its outbox")
	testfleet.ExpectText(t, "a state", value.Repr(m.ask("web1", "state.apply", "motd")), readOnly)
	thaw()
	m.reach("web1")
	web.awaitLog("the outbox is on disk again")
	f.eventually("its three sockets", func() bool {
		sockets, _ := filepath.Glob(data.dir + "/run/*.ipc")
		return len(sockets) == 3
	})

	data.fill()
	testfleet.ExpectText(t, "a state", value.Repr(m.ask("web1", "state.apply", "motd")), noSpace)
	testfleet.Expect(t, "its file", readText(motd), "old")
	testfleet.ExpectText(t, "a state that frees the disk", value.Repr(m.ask("web1", "state.apply", "clean")), "'result': True")
	m.ask("web1", "state.apply", "motd")
	testfleet.Expect(t, "its file", readText(motd), "new\n")
	f.awaitScrape(metrics, "/metrics", "brine_minions_outbox_unsaved 0")
}

func testFullCopies(t *testing.T) {
	f := newFleet(t)
	m, small := f.master("m1", ""), f.disk("small")
	fire := func(tag string) {
		m.command("salt-run", "event.send", tag, "{padding: "+strings.Repeat("x", 50_000)+"}")
	}
	metrics := newAddress() + ":24507"
	startPiped(t, []string{"XDG_STATE_HOME=" + small.dir},
		"daemon", "--watch", filepath.Join(m.dir, "run", event.PubSocket), "--metrics-address", metrics)
	f.awaitScrape(metrics, "/healthz", "# 200")
	tail := startTail(t, "--tag", "test/*", "--record", small.dir+"/recording", m.dir)
	fire("test/before")
	tail.read(tail.stdout, "test/before")

	free := small.fill()
	fire("test/full")
	f.awaitScrape(metrics, "/healthz", "# 503", ".*"+noSpace+".*")
	tail.read(tail.stderr, "--record: .*"+noSpace)
	archive := small.dir + "/backup"
	testfleet.ExpectText(t, "a backup", brine(t, "backup", "-c", m.dir, archive).stderr, archive+" was not written")
	left, _ := filepath.Glob(small.dir + "/*backup*")
	testfleet.Expect(t, "what it leaves", left, "[]")

	free()
	f.awaitScrape(metrics, "/healthz", "# 200")
	testfleet.Expect(t, "a backup", brine(t, "backup", "-c", m.dir, archive).status, "0")
	testfleet.ExpectText(t, "the recording", brine(t, "tail", "--json", small.dir+"/recording").stdout, "test/before")
}

// limitDescriptors sets how many the daemon may have open.
func (d *daemon) limitDescriptors(limit uint64) {
	d.t.Helper()
	testfleet.Must(d.t, unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: 1024}, nil))
}

func TestRunningOutOfDescriptors(t *testing.T) {
	f := newFleet(t)
	f.write("states/motd", "hello")
	m, metrics := f.watchedMaster("")
	m.start()
	web := f.minion("web1", "", m.address)
	m.reach("web1")

	m.limitDescriptors(128)
	var crowd []net.Conn
	for range 128 {
		conn, err := net.Dial("tcp", net.JoinHostPort(m.address, requestPort))
		testfleet.Must(t, err)
		crowd = append(crowd, conn)
	}
	m.awaitLog("turned a connection away")
	f.awaitScrape(metrics, "/healthz", "# 503", ".*descriptors.*raise the limit.*")
	f.awaitScrape(metrics, "/metrics", "process_max_fds 128", `process_open_fds 1\d\d`)
	for _, conn := range crowd {
		_ = conn.Close()
	}
	f.awaitScrape(metrics, "/healthz", "# 200")

	// The master has none left by the time that a job asks it, and must not answer that there is nothing.
	gate := f.dir + "/gate"
	testfleet.Must(t, unix.Mkfifo(gate, 0o600))
	m.ask("web1", "cp.list_master") // which opens the connection that it needs
	published, err := m.client.Publish(t.Context(), client.Job{
		Target: value.Str("web1"), Fun: value.FromStrings([]string{"cmd.run", "cp.list_master"}),
		Arg: []value.Value{value.FromStrings([]string{"cat " + gate}), value.NewList()},
	})
	testfleet.Must(t, err)
	m.limitDescriptors(3)
	testfleet.Must(t, os.WriteFile(gate, nil, 0o600))
	m.awaitLog("states: too many open files")
	m.limitDescriptors(1024)
	if answer := value.Repr(m.await(event.ReturnTag(published.JID, "web1")).Data.Dict("return").Get("cp.list_master")); answer == "[]" {
		t.Error("the master said that it has no files")
	}
	testfleet.Expect(t, "rotations", len(m.events("key")), "0")

	m.reach("web1")
	web.limitDescriptors(3)
	testfleet.ExpectText(t, "a command", value.Repr(m.ask("web1", "cmd.run", "echo hello")), "too many open files")
	m.kill()
	m.start()
	web.awaitLog("socket: too many open files")
	web.limitDescriptors(1024)
	m.reach("web1")
	testfleet.Expect(t, "a command", m.ask("web1", "cmd.run", "echo hello"), "'hello'")
}

func TestAMasterOutlivesItsHistory(t *testing.T) {
	f := newFleet(t)
	m, metrics := f.watchedMaster("")
	m.start()
	f.minion("web1", "grains: {role: web}\n", m.address)
	m.reach("web1")
	jid := m.publish("web1", "test.echo", "acknowledged")
	m.await(event.ReturnTag(jid, "web1"))
	file := m.dir + "/cache/brine.db"

	testfleet.Must(t, errors.Join(os.Remove(file), os.Remove(client.KeyPath(m.dir+"/cache", "root"))))
	m.reach("web1")
	m.awaitLog("it was removed or replaced while in use")
	m.kill()
	m.start()
	testfleet.Expect(t, "an old job", m.json("salt-run", "jobs.lookup_jid", jid), "{'web1': 'acknowledged'}")

	testfleet.Expect(t, "status", m.stop(), "0")
	garbage := strings.Repeat("garbage ", 1000)
	testfleet.Write(t, file, garbage)
	archive := f.dir + "/backup"
	testfleet.ExpectText(t, "a backup", brine(t, "backup", "-c", m.dir, archive).String(), "(1 accepted)")
	m.start().reach("web1")
	f.awaitScrape(metrics, "/healthz", "# 200")
	f.awaitScrape(metrics, "/metrics", "brine_history_damaged_files 1")
	kept, _ := filepath.Glob(file + ".damaged-*Z")
	testfleet.Expect(t, "it is kept", len(kept) == 1 && readText(kept[0]) == garbage, "true")
	m.awaitLog("kept=" + kept[0])
	f.eventually("its grains to be known again", func() bool { return m.command("salt", "-G", "role:web", "test.ping").status == 0 })
}

func TestAMinionOutlivesItsOutbox(t *testing.T) {
	f := newFleet(t)
	m := f.newMaster("m1", "")
	web := f.minion("web1", "", m.address)
	web.awaitLog("minion started")
	file := web.dir + "/cache/brine.outbox"
	send := func(tag string) { testfleet.Expect(t, tag, web.call("event.send", tag), "True") }
	send("first")
	testfleet.Must(t, os.Remove(file))
	send("second")
	testfleet.Must(t, os.Truncate(file, 20))
	send("third")
	web.kill()
	damaged := strings.Replace(readText(file), "second", "sekond", 1)
	testfleet.Write(t, file, damaged)
	m.start()
	web.launch()
	m.await("first")
	m.await("third")
	web.awaitLog("damaged_parts=1")
	testfleet.Expect(t, "it is kept", readText(file+".damaged") == damaged, "true")
}
