package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"brine/internal/testfleet"
)

func TestADaemonNamesWhatItDoesNotHonourAndRefusesWhatIsUnsafe(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "# returns go elsewhere too\nevent_return: mysql\n")
	testfleet.ExpectText(t, "the log", m.log(), "test.conf:2: event_return")

	for name, c := range map[string]struct{ role, settings, want string }{
		"keys":    {"master", "\nopen_mode: true\n", "test.conf:2: open_mode"},
		"port":    {"master", "ret_port: many\n", "test.conf:1: ret_port"},
		"modules": {"minion", "disable_modules: [cmd]\n", "test.conf:1: disable_modules"},
		"yaml":    {"minion", "grains:\n\trole: web\n", "test.conf:2"},
	} {
		base := map[string]string{"master": "interface: " + newAddress() + "\n", "minion": "master: " + m.address + "\n"}[c.role]
		out := f.newDaemon(c.role, name, brineBin, base, c.settings).command("salt-" + c.role)
		testfleet.Expect(t, name+"'s exit status", out.status, "1")
		testfleet.ExpectText(t, name, out.stderr, c.want)
	}
}

func TestOneDaemonRunsBothRoles(t *testing.T) {
	f := newFleet(t)
	m := f.newMaster("both", "")
	f.newMinion("both", "", m.address)
	// The harness starts a daemon by its salt- name.
	m.bin = filepath.Dir(f.write("bin/salt-master", "#!/bin/sh\nexec "+brineBin+"/brine daemon \"$@\"\n"))
	testfleet.Must(t, os.Chmod(filepath.Join(m.bin, "salt-master"), 0o700))
	m.start().reach("both")
	testfleet.Expect(t, "exit status", m.stop(), "0")

	empty := execute(t, filepath.Join(brineBin, "brine"), "daemon", "-c", t.TempDir())
	testfleet.ExpectText(t, "an empty folder", empty.stderr, "neither a master nor a minion")
}

func TestASecondMinionOnOneFolderDoesNotStart(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	testfleet.ExpectText(t, "the second", web.command("salt-minion").stderr, "another minion is running")
	m.reach("web1")
}

func TestSaltsOwnCommandsDriveABrineMaster(t *testing.T) {
	f := newFleet(t)
	stock := saltBin(t)
	if strings.Contains(execute(t, filepath.Join(stock, "salt"), "--version").stdout, "3006") {
		t.Skip("Salt 3006's commands cannot read the 3008 framing of brine's event socket")
	}
	m := f.master("m1", "")
	f.minion("web1", "", m.address)
	m.reach("web1")
	m.bin = stock
	expect(t, "salt", m.json("salt", "web1", "test.echo", "hi"), "{'web1': 'hi'}")
	expect(t, "salt-run", m.json("salt-run", "manage.up"), "['web1']")
	m.command("salt-key", "-y", "-d", "web1")
	m.await("salt/key")
	m.await("key")
}

func TestADaemonOutlivesItsTerminalAndFollowsItsLogFile(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	web := f.newMinion("web1", "log_file: "+f.dir+"/web1/minion.log\n", m.address)
	web.bin = filepath.Dir(f.write("bin/salt-minion", "#!/bin/bash\nexec nohup "+brineBin+"/salt-minion \"$@\" 2> >(exit)\n"))
	testfleet.Must(t, os.Chmod(filepath.Join(web.bin, "salt-minion"), 0o700))
	web.launch()
	m.reach("web1")
	web.signal(syscall.SIGHUP)
	f.rename("web1/minion.log", "web1/minion.log.1")
	m.kill()
	m.start().reach("web1")
	testfleet.ExpectText(t, "the new log file", strings.Join(f.lines("web1/minion.log"), " "), "link down")
}
