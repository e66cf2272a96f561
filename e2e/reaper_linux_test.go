package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"brine/e2e/reaper"
	"brine/internal/testfleet"
)

func TestNothingOutlivesATestRun(t *testing.T) {
	const doomed = "BRINE_TEST_DOOMED"
	if os.Getenv(doomed) != "" {
		detached := exec.Command("sh", "-c", "trap '' TERM; sleep 600 >/dev/null 2>&1 & echo $!")
		detached.Stdout, detached.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		testfleet.Must(t, detached.Run())
		<-t.Context().Done()
	}
	t.Parallel()
	// go test sends SIGQUIT when its time is up, which ends the tests as abruptly as their own timeout does.
	for signal, status := range map[syscall.Signal]string{syscall.SIGKILL: "signal: killed", syscall.SIGQUIT: "exit status 2"} {
		run := exec.Command(os.Args[0], "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
		run.Env = append(os.Environ(), doomed+"=1", reaper.Variable+"=", builtBinVariable+"="+brineBin)
		run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		printed, err := run.StdoutPipe()
		testfleet.Must(t, err)
		testfleet.Must(t, run.Start())
		var orphan int
		_, err = fmt.Fscan(bufio.NewReader(printed), &orphan)
		testfleet.Must(t, err)
		testfleet.Must(t, syscall.Kill(orphan, 0))
		testfleet.Must(t, syscall.Kill(-run.Process.Pid, signal))
		testfleet.Expect(t, "the run's end", run.Wait(), status)
		testfleet.Eventually(t, "the orphan to end", func() bool { return syscall.Kill(orphan, 0) != nil })
	}
}
