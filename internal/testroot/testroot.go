// Package testroot runs a test's script as root of a machine that is thrown away.
package testroot

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// prepare lays empty or private copies over all that the system's tools write to.
const prepare = `set -e
mount -t tmpfs -o mode=755 none /mnt
overlay() {
  mkdir -p "/mnt/.upper$1" "/mnt/.work$1"
  mount -t overlay -o "lowerdir=$1,upperdir=/mnt/.upper$1,workdir=/mnt/.work$1" none "$1"
}
for dir in /etc /var /root /home; do overlay $dir; done
mount -t tmpfs -o mode=755 none /run
ip link set lo up
# The host's name server cannot be reached from here. This one refuses at once, so no lookup lingers.
rm -f /etc/resolv.conf
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
cd /mnt
set +e
`

func command(t *testing.T, script string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc", "bash", "-c", prepare+script)
}

// Run runs a bash script with its own mounts, processes, host name and network, and returns what
// it printed. /etc, /var, /root and /home are private copies, as is any folder given to the
// script's function overlay. It starts in /mnt, which is empty. The clock, the kernel's modules,
// swap and settings outside net.* are still the real ones. Where this cannot be set up, or a
// program that is needed is missing, the test is skipped.
func Run(t *testing.T, script string, needs []string, env ...string) (stdout, stderr string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("this test changes a private copy of the system, which takes root")
	}
	for _, program := range needs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("this test needs %s", program)
		}
	}
	if output, err := command(t, "").CombinedOutput(); err != nil {
		t.Skipf("namespaces or overlays are not allowed here: %v: %s", err, output)
	}
	var out, complaints strings.Builder
	run := command(t, script)
	run.Env, run.Stdout, run.Stderr = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=/root", "LC_ALL=C.UTF-8"}, env...), &out, &complaints
	if err := run.Run(); err != nil {
		t.Fatalf("the script failed: %v\n%s%s", err, &out, &complaints)
	}
	return out.String(), complaints.String()
}
