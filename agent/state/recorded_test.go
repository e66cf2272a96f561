package state_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"brine/agent/statetest"
	"brine/internal/function"
	"brine/internal/value"
)

func readJSON(t *testing.T, path string) value.Value {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := value.DecodeJSON(string(text))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// Each entry of recorded.json is a tree, a call, and Salt 3008.2's answer.
func TestAnswersAreSalts(t *testing.T) { replay(t, "testdata/recorded.json") }

// Each entry of graphs.json is a random graph of requisites, from its seed, with Salt 3008.2's answer.
// Those whose order in Salt depends on Python's hash seed are left out.
func TestRandomGraphsRunAsInSalt(t *testing.T) { replay(t, "testdata/graphs.json") }

func replay(t *testing.T, path string) {
	entries, _ := value.AsItems(readJSON(t, path))
	if len(entries) == 0 {
		t.Fatal("no cases")
	}
	for _, entry := range entries {
		recorded := entry.(*value.Dict)
		t.Run(recorded.Str("name"), func(t *testing.T) {
			m := statetest.New(t, value.JSON(recorded.Dict("settings").Copy().Set("grains", value.NewDict().Set("roles", value.FromStrings([]string{"web"})))))
			m.Write("minion.d/3-dev.conf", "file_roots: {base: ['@DIR@/salt'], dev: ['@DIR@/dev']}")
			for name, content := range recorded.Dict("files").All() {
				m.Write("salt/"+value.Text(name), value.Text(content))
			}
			call := value.Strings(recorded.Get("call"))
			run := m.Call(call[0], call[1:]...)
			want, got := answerLines(recorded), answerLines(record(m, run, recorded.Has("states")))
			if got = strings.ReplaceAll(got, m.Root, "@ROOT@"); got != want {
				t.Errorf("%s\nSalt:\n%s\nbrine:\n%s", recorded.Dict("files").Str("main.sls"), want, got)
			}
		})
	}
}

// record gives a run the form of the recordings.
func record(m *statetest.Minion, run function.Result, ranStates bool) *value.Dict {
	answer := value.NewDict().Set("retcode", value.Int(run.Retcode))
	if _, isMap := run.Return.(*value.Dict); !ranStates || !isMap {
		return answer.Set("return", run.Return)
	}
	states := value.NewList()
	for _, result := range m.Results(run) {
		if result.Changes.Has("pid") {
			result.Changes.Set("pid", value.Int(0))
		}
		states.Append(value.NewList(value.Str(result.Tag), result.Fields.Get("result"), value.Str(result.Comment), result.Changes))
	}
	return answer.Set("states", states)
}

var placeSuffix = regexp.MustCompile(`\s*(\([\w/.]+:\d+\))?$`)

// answerLines leaves out what may differ: the place that brine adds to an error, where a ring is
// entered, and the order of what Salt keeps in sets.
func answerLines(answer *value.Dict) string {
	show := func(v value.Value) string {
		text, _ := value.EncodeJSON(v, value.JSONOptions{SortKeys: true})
		return text
	}
	lines := []string{"retcode " + show(answer.Get("retcode"))}
	for _, state := range answer.Items("states") {
		fields := state.(*value.List).Items
		if names, failed := strings.CutPrefix(value.Text(fields[2]), "One or more requisite failed: "); failed {
			fields[2] = value.FromStrings(slices.Sorted(strings.SplitSeq(names, ", ")))
		}
		lines = append(lines, show(state))
	}
	returned, isList := value.AsItems(answer.Get("return"))
	if !isList && answer.Has("return") {
		returned = []value.Value{answer.Get("return")}
	}
	for _, item := range returned {
		if text, isText := item.(value.Str); isText {
			start, _, _ := strings.Cut(placeSuffix.ReplaceAllString(string(text), ""), " were found: ")
			item = value.Str(start)
		}
		lines = append(lines, show(item))
	}
	return strings.Join(lines, "\n")
}
