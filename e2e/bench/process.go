//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Linux counts CPU time in hundredths of a second.
const cpuTick = 10 * time.Millisecond

// process is a daemon with all that it forks, which share its session.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
}

func startProcess(program, dir string) (*process, error) {
	log, err := os.OpenFile(filepath.Join(dir, "console.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{command: exec.Command(program, "-c", dir), exited: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = log, log
	p.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // it only ever ends by a signal
		close(p.exited)
	}()
	return p, nil
}

func (p *process) kill() {
	select {
	case <-p.exited: // its id may be another's by now
	default:
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) // it may have just ended
		<-p.exited
	}
}

type usage struct {
	cpu         time.Duration
	pssMiB      float64
	descriptors int
}

// members maps each process of the session to its CPU time, with that of the children it has waited for.
func (p *process) members() map[string]time.Duration {
	const sessionField, firstCPUField, cpuFields = 3, 11, 4
	members := map[string]time.Duration{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // empty if the process has just ended
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < firstCPUField+cpuFields || fields[sessionField] != strconv.Itoa(p.command.Process.Pid) {
			continue
		}
		for _, field := range fields[firstCPUField:][:cpuFields] {
			ticks, _ := strconv.Atoi(field)
			members[filepath.Dir(path)] += time.Duration(ticks) * cpuTick
		}
	}
	return members
}

func (p *process) cpu() (total time.Duration) {
	for _, cpu := range p.members() {
		total += cpu
	}
	return total
}

func (p *process) usage() (u usage) {
	for dir, cpu := range p.members() {
		memory, _ := os.ReadFile(filepath.Join(dir, "smaps_rollup"))
		_, rest, _ := strings.Cut(string(memory), "\nPss:")
		var kib float64
		_, _ = fmt.Sscan(rest, &kib)
		open, _ := os.ReadDir(filepath.Join(dir, "fd"))
		u = usage{u.cpu + cpu, u.pssMiB + kib/1024, u.descriptors + len(open)}
	}
	return u
}
