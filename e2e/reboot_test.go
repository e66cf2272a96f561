package e2e

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestARebootReturnsThoughItStopsTheMinion(t *testing.T) {
	f := newFleet(t)
	m := f.master("m1", "")
	// The stand-in stops the minion that runs it, as init would, and outlasts it.
	standIn := f.write("shutdown", fmt.Sprintf("#!/bin/sh\necho \"$*\" >> %s/asked\nkill $PPID\nwhile kill -0 $PPID 2>/dev/null; do sleep 0.05; done\n", f.dir))
	launcher := f.write("salt-minion", fmt.Sprintf("#!/bin/sh\nPATH=%s:$PATH exec %s/salt-minion \"$@\"\n", f.dir, brineBin))
	testfleet.Must(t, errors.Join(os.Chmod(standIn, 0o700), os.Chmod(launcher, 0o700)))
	f.minionBin = f.dir
	web := f.minion("web1", "", m.address)
	m.reach("web1")
	if found := value.Text(m.ask("web1", "cmd.which", "shutdown")); found != standIn {
		t.Fatalf("the minion would run %s", found)
	}
	jid := m.publish("web1", "system.reboot")
	f.eventually("the minion to stop", func() bool { return !web.running() })
	web.launch()
	returned := m.await(event.ReturnTag(jid, "web1")).Data
	testfleet.Expect(t, "the return", fmt.Sprintf("%q %v %v", returned.Str("return"), returned.Bool("success"), f.lines("asked")), `"" true [-r now]`)
}
