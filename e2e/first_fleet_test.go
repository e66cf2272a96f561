package e2e

import (
	"os"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

// The steps of "A first master and minion" in docs/install.md.
func TestAFirstMasterAndMinion(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "auto_accept: false\n")
	web := f.newMinion("web1", "", m.address)
	testfleet.Expect(t, "the master's key, before any was seen", web.call("--local", "key.finger_master"), "''")
	web.launch()
	m.await("salt/auth")
	finger := value.Text(web.call("--local", "key.finger"))
	testfleet.Expect(t, "the bytes of a fingerprint", len(strings.Split(finger, ":")), "32")
	testfleet.ExpectText(t, "the pending key", m.command("salt-key", "-f", "web1").stdout, "web1:  "+finger)
	testfleet.ExpectText(t, "an unknown hash", web.command("salt-call", "--local", "key.finger", "crc").String(), "'crc' is not one of")
	succeeds(t, m.command("salt-key", "-y", "-a", "web1"))

	f.write("pillar/top.sls", "base: {'*': [site]}")
	f.write("pillar/site.sls", "greeting: Welcome")
	f.write("states/top.sls", "base: {'*': [hello]}")
	f.write("states/hello.sls", f.dir+"/hello:\n  file.managed:\n    - contents: {{ pillar.greeting }} to {{ grains.id }}\n")
	m.reach("web1")
	testfleet.ExpectText(t, "the master's key", m.command("salt-key", "-F").stdout, "master.pub:  "+value.Text(m.ask("web1", "key.finger_master"))+"\n")
	succeeds(t, m.command("salt", "web1", "state.apply"))
	written, _ := os.ReadFile(f.dir + "/hello")
	testfleet.Expect(t, "the file", string(written), "Welcome to web1\n")
}
