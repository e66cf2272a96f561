package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/testroot"
	"brine/internal/value"
)

// Each testdata/system/NAME.sh changes a private copy of the system through salt-call, and prints
// the answers and the files that are left. NAME.salt is what Salt 3008.2 printed. NAME.differs
// lists the lines in which brine departs from that on purpose: Salt's with "-", brine's with "+".
// A script without a recording checks what only brine promises, against NAME.want.
func TestSystemStatesAnswerAsSaltDoes(t *testing.T) {
	for _, name := range systemScripts(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			got, want := runSystemScript(t, name, brineBin), slices.Concat(linesIn(name+".salt"), linesIn(name+".want"))
			var differences []string
			for _, line := range linesIn(name + ".differs") {
				if !strings.HasPrefix(line, "#") {
					differences = append(differences, line)
				}
			}
			found := slices.Concat(surplus("-", want, got), surplus("+", got, want))
			for _, line := range surplus("", found, differences) {
				t.Errorf("unexpected: %s", line)
			}
			for _, line := range surplus("", differences, found) {
				t.Errorf("no longer so: %s", line)
			}
		})
	}
}

// With RECORD_SALT set, this rewrites the recordings.
func TestSystemRecordingsAreSalts(t *testing.T) {
	bin := saltBin(t)
	if os.Getenv("RECORD_SALT") == "" {
		t.Skip("RECORD_SALT is not set")
	}
	for _, name := range systemScripts(t) {
		if len(linesIn(name+".want")) == 0 {
			t.Run(filepath.Base(name), func(t *testing.T) {
				t.Parallel()
				testfleet.Must(t, os.WriteFile(name+".salt", []byte(strings.Join(runSystemScript(t, name, bin), "\n")+"\n"), 0o644))
			})
		}
	}
}

func systemScripts(t *testing.T) []string {
	names, _ := filepath.Glob("testdata/system/*.sh")
	if len(names) == 0 {
		t.Fatal("no scripts")
	}
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".sh")
	}
	return names
}

func linesIn(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' })
}

// surplus marks the lines that others lacks.
func surplus(mark string, lines, others []string) (extra []string) {
	others = slices.Clone(others)
	for _, line := range lines {
		if at := slices.Index(others, line); at >= 0 {
			others = slices.Delete(others, at, at+1)
		} else {
			extra = append(extra, mark+line)
		}
	}
	return extra
}

func runSystemScript(t *testing.T, name, bin string) (lines []string) {
	var script string
	for _, path := range []string{"testdata/system/prelude.bash", name + ".sh"} {
		data, err := os.ReadFile(path)
		testfleet.Must(t, err)
		script += string(data)
	}
	var needs []string
	if declared := regexp.MustCompile(`(?m)^# needs: (.*)`).FindStringSubmatch(script); declared != nil {
		needs = strings.Fields(declared[1])
	}
	stdout, stderr := testroot.Run(t, script, needs, "BIN="+bin)
	t.Log(stderr)
	for line := range strings.Lines(stdout) {
		label, encoded, isRun := strings.Cut(strings.TrimSuffix(line, "\n"), " => ")
		if !isRun {
			lines = append(lines, label)
			continue
		}
		answer, err := value.RequireDict(value.DecodeJSON(encoded))
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		lines = append(lines, answerLines(label, answer.Get("local"))...)
	}
	return lines
}

// answerLines gives a line to each state of a run, or one to any other answer.
func answerLines(label string, answer value.Value) (lines []string) {
	sorted := func(v value.Value) string {
		text, _ := value.EncodeJSON(v, value.JSONOptions{SortKeys: true})
		return regexp.MustCompile(`Traceback.*[^"]|/tmp/__salt\.tmp\.\w+`).ReplaceAllString(text, "-")
	}
	states, _ := answer.(*value.Dict)
	for _, key := range states.Keys() {
		if state := states.Dict(value.Text(key)); state.Has("__run_num__") {
			lines = append(lines, fmt.Sprintf("%s %s: %s %s %s", label, state.Str("__id__"), value.Repr(state.Get("result")), sorted(state.Get("comment")), sorted(state.Get("changes"))))
		}
	}
	if slices.Sort(lines); lines == nil {
		return []string{label + ": " + sorted(answer)}
	}
	return lines
}
