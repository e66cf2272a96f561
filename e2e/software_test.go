package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brine/internal/value"
)

var recordSoftware = flag.Bool("record-software", false, "record the software scenarios' answers: Salt's from SALT_BIN, and brine's own")

// cannotRun is the status with which a scenario says that this machine lacks what it needs.
const cannotRun = 77

// TestSoftware plays each scenario on real package managers in private namespaces. Its answers are
// those recorded from Salt, or in the scenarios named own_*, where brine differs on purpose, from brine.
func TestSoftware(t *testing.T) {
	t.Parallel()
	if output, err := exec.Command("unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		t.Skipf("private namespaces are not allowed here: %v: %s", err, output)
	}
	scripts, err := filepath.Glob("testdata/software/*.scenario")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".scenario")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bin, answers := brineBin, strings.TrimSuffix(script, ".scenario")+".answers"
			if *recordSoftware && !strings.HasPrefix(name, "own_") {
				bin = saltBin(t)
			}
			got := playSoftware(t, script, bin)
			if *recordSoftware {
				if err := os.WriteFile(answers, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(answers)
			if err != nil {
				t.Fatal(err)
			}
			gotLines, wantLines := strings.Split(got, "\n"), strings.Split(string(want), "\n")
			for i := range min(len(gotLines), len(wantLines)) {
				if gotLines[i] != wantLines[i] {
					t.Errorf("%s:%d\n got %s\nwant %s", answers, i+1, gotLines[i], wantLines[i])
				}
			}
			if len(gotLines) != len(wantLines) {
				t.Errorf("got %d lines, want %d", len(gotLines), len(wantLines))
			}
		})
	}
}

func playSoftware(t *testing.T, script, bin string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "testdata/software/sandbox.sh", script, filepath.Join(bin, "salt-call"))
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if command.ProcessState.ExitCode() == cannotRun {
		t.Skip(stderr.String())
	}
	played, ended := strings.CutSuffix(string(output), "END\n")
	if !ended {
		t.Fatalf("%v\n%s\n%s", err, output, &stderr)
	}
	var answers strings.Builder
	for line := range strings.Lines(played) {
		if returned, err := value.RequireDict(value.DecodeJSON(line)); err == nil {
			line = softwareAnswer(returned.Get("local"))
		}
		answers.WriteString(line)
	}
	return answers.String()
}

// softwareAnswer gives a function's return as one line, and a state run as one for each state, without times.
func softwareAnswer(returned value.Value) string {
	sorted := func(v value.Value) string {
		text, _ := value.EncodeJSON(v, value.JSONOptions{SortKeys: true, Strict: true})
		return text
	}
	all, _ := returned.(*value.Dict)
	var states []*value.Dict
	for _, item := range all.All() {
		if state, _ := item.(*value.Dict); state.Has("__run_num__") {
			states = append(states, state)
		}
	}
	if len(states) == 0 {
		return sorted(returned) + "\n"
	}
	slices.SortFunc(states, func(a, b *value.Dict) int { return cmp.Compare(a.Int("__run_num__"), b.Int("__run_num__")) })
	lines := ""
	for _, state := range states {
		if !strings.HasPrefix(state.Str("__id__"), "setup") || state.Get("result") == value.Bool(false) {
			lines += fmt.Sprintln(state.Str("__id__"), value.Text(state.Get("result")), sorted(state.Get("comment")), sorted(state.Get("changes")))
		}
	}
	return lines
}
