package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/testfleet"
)

const (
	windowsProgram = `C:\Program Files\brine\brine.exe`
	windowsRoot    = `C:\ProgramData\Salt Project\Salt`
)

// wine is a throwaway Windows with brine.exe on it.
type wine struct {
	t                *testing.T
	launcher, prefix string
}

// newWine skips the test without WINE.
func newWine(t *testing.T) wine {
	w := wine{t: t, launcher: os.Getenv("WINE")}
	if w.launcher == "" {
		t.Skip("WINE is not set: this test needs the path of Wine's launcher")
	}
	w.prefix = testfleet.Dir(t)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", w.path(windowsProgram), "brine/cmd/brine")
	build.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	// These get no pipes, which Wine's own services would hold open.
	server := filepath.Join(filepath.Dir(w.launcher), "wineserver")
	t.Cleanup(func() { _ = exec.Command("env", w.with(server, "--kill")...).Run() })
	// The first command fills the prefix, and services get its PATH only from the next boot.
	boot := []string{w.launcher, "cmd", "/c", "exit"}
	for _, command := range [][]string{boot, {server, "--wait"}, {server, "--persistent"}, boot} {
		testfleet.Must(t, exec.Command("env", w.with(command...)...).Run())
	}
	return w
}

// with gives the arguments of env that run a command in the prefix.
func (w wine) with(command ...string) []string {
	return append([]string{"WINEPREFIX=" + w.prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mshtml,winemenubuilder.exe=", "LC_ALL=C.UTF-8",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}, command...)
}

// path is where Linux has a file of drive C.
func (w wine) path(name string) string {
	return filepath.Join(w.prefix, "drive_c", strings.ReplaceAll(strings.TrimPrefix(name, "C:"), `\`, "/"))
}

func (w wine) read(name string) string {
	text, _ := os.ReadFile(w.path(name))
	return string(text)
}

func (w wine) write(name, text string) {
	w.t.Helper()
	testfleet.Must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	testfleet.Must(w.t, os.WriteFile(w.path(name), []byte(text), 0o644))
}

func (w wine) run(args ...string) result {
	w.t.Helper()
	return execute(w.t, "env", append(w.with(w.launcher), args...)...)
}

func (w wine) must(args ...string) result {
	w.t.Helper()
	out := w.run(args...)
	if out.status != 0 {
		w.t.Fatalf("%q: %s", args, out)
	}
	return out
}

// serve installs and starts the service of a minion named WIN1, whose files are under root, until the test ends.
func (w wine) serve(root, settings string) {
	w.t.Helper()
	w.write(root+`\conf\minion`, fmt.Sprintf("id: WIN1\r\nmaster_port: %s\r\nlog_level: info\r\n%s", requestPort, settings))
	w.must(windowsProgram, "service", "install")
	w.t.Cleanup(func() {
		if output, err := exec.Command("env", w.with(w.launcher, windowsProgram, "service", "remove")...).CombinedOutput(); err != nil {
			w.t.Errorf("service remove: %v\n%s", err, output)
		}
		if log := w.read(root + `\var\log\salt\minion`); w.t.Failed() || strings.Contains(log, "level=ERROR") {
			w.t.Errorf("the minion's log:\n%s", log)
		}
		_ = os.Remove(w.path(root + `\var\log\salt\minion`))
	})
	w.must("net", "start", "brine-minion")
}

// runs reports whether a process in the prefix has a command line that holds text.
func (w wine) runs(text string) bool {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if line, _ := os.ReadFile(process + "/cmdline"); strings.Contains(strings.ReplaceAll(string(line), "\x00", " "), text) {
			if variables, _ := os.ReadFile(process + "/environ"); strings.Contains(string(variables), w.prefix) {
				return true
			}
		}
	}
	return false
}
