package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"
)

// systemd speaks the sd_notify protocol. Without a service manager it says nothing.
type systemd struct {
	socket   string
	watchdog time.Duration // 0 for none
}

// takeSystemd also takes the variables out of the environment, where a job's commands would find them.
func takeSystemd() systemd {
	s := systemd{socket: os.Getenv("NOTIFY_SOCKET")}
	if pid := os.Getenv("WATCHDOG_PID"); pid == "" || pid == strconv.Itoa(os.Getpid()) {
		microseconds, _ := strconv.ParseInt(os.Getenv("WATCHDOG_USEC"), 10, 64)
		s.watchdog = time.Duration(microseconds) * time.Microsecond
	}
	for _, name := range []string{"NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"} {
		_ = os.Unsetenv(name)
	}
	return s
}

// notify passes over failures: the service manager acts on the silence.
func (s systemd) notify(message string) {
	if s.socket == "" {
		return
	}
	if conn, err := net.Dial("unixgram", s.socket); err == nil {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write([]byte(message))
		_ = conn.Close()
	}
}

func (s systemd) ready(status string) {
	s.notify(fmt.Sprintf("READY=1\nMAINPID=%d\nSTATUS=%s", os.Getpid(), status))
}

func (s systemd) reloading() {
	s.notify(fmt.Sprintf("RELOADING=1\nMONOTONIC_USEC=%d", sinceBoot().Microseconds()))
}

// feedWatchdog vouches for the daemon each time that probe returns, and so not for one that is stuck.
func (s systemd) feedWatchdog(ctx context.Context, probe func()) {
	if s.watchdog < time.Millisecond {
		return
	}
	ticker := time.NewTicker(s.watchdog / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			probe()
			s.notify("WATCHDOG=1")
		}
	}
}
