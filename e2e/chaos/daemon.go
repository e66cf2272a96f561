//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// daemon is a master's or a minion's process, over all its runs. It is for one goroutine.
type daemon struct {
	binary, role, name, dir string

	process *exec.Cmd
	exited  chan struct{}
	doomed  bool  // this run was told to end
	crash   error // the first run that ended unasked
}

// ownGroup keeps ctrl+c away from a child, and ends it even if this program is killed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func (d *daemon) logPath() string  { return filepath.Join(d.dir, "console.log") }
func (d *daemon) runsPath() string { return filepath.Join(d.dir, "runs") }

func (d *daemon) start() error {
	d.await()
	log, err := os.OpenFile(d.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := exec.Command(d.binary, d.role, "-c", d.dir), make(chan struct{})
	process.Stdout, process.Stderr, process.SysProcAttr = log, log, ownGroup()
	process.Env = append(os.Environ(), runsVariable+"="+d.runsPath())
	if err := process.Start(); err != nil {
		return err
	}
	d.process, d.exited, d.doomed = process, exited, false
	go func() {
		_ = process.Wait() // its state is read later
		close(exited)
	}()
	return nil
}

func (d *daemon) signal(signal syscall.Signal) {
	if d.process == nil {
		return
	}
	d.noteCrash()
	d.doomed = d.doomed || signal == syscall.SIGKILL || signal == syscall.SIGTERM
	_ = d.process.Process.Signal(signal) // it may have ended
}

func (d *daemon) noteCrash() {
	select {
	case <-d.exited:
		if !d.doomed && d.crash == nil {
			log, _ := os.ReadFile(d.logPath())
			d.crash = fmt.Errorf("%s ended unasked (%v); its log ends:\n%s", d.name, d.process.ProcessState, log[max(0, len(log)-1000):])
		}
	default:
	}
}

// await waits for a process that was told to end, and kills one that does not.
func (d *daemon) await() {
	const patience = 10 * time.Second
	if d.process == nil {
		return
	}
	select {
	case <-d.exited:
	case <-time.After(patience):
		d.signal(syscall.SIGKILL)
		<-d.exited
		d.crash = fmt.Errorf("%s did not stop within %v", d.name, patience)
	}
}
