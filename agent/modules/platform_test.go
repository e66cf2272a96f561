package modules

import (
	"fmt"
	"testing"

	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestOtherSystemsNameWhatTheyLack(t *testing.T) {
	for system, c := range map[platform.System]struct{ has, lacks []string }{
		platform.Windows: {[]string{"cmd.run", "file.replace", "status.master"}, []string{"pkg.install", "user.info", "file.chown", "status.meminfo", "git.clone"}},
		platform.MacOS:   {[]string{"cmd.run", "file.chown", "git.clone"}, []string{"pkg.install", "service.start", "user.add", "mount.active"}},
	} {
		host, _ := newHost(t, value.NewDict(), value.NewDict(), value.NewDict())
		m := New(host)
		m.registry.KeepTo(system)
		for _, name := range c.has {
			testfleet.Expect(t, fmt.Sprint(name, " on ", system), m.registry.Has(name), "true")
		}
		for _, name := range c.lacks {
			err := run(t.Context(), m, name).Err
			testfleet.Expect(t, name, err, fmt.Sprintf("'%s' is not available: brine lacks it on %s", name, system))
			testfleet.Expect(t, name+" may go to the fallback", lack.Is(err), "true")
		}
	}
}

func TestWindowsRefusesWhatGuardsAFile(t *testing.T) {
	state := value.NewDict().SetStr("state", "file").SetStr("user", "web").SetStr("group", "web").Set("win_inheritance", no).Set("win_perms", nil)
	testfleet.Expect(t, "on Windows", platform.Windows.LackedArguments(state), "[win_inheritance user]")
	testfleet.Expect(t, "on Linux", platform.Linux.LackedArguments(state), "[]")
	testfleet.Expect(t, "line ends", platform.Windows.Lines("a\nb\r\n"), "a\r\nb\r\n")
}
