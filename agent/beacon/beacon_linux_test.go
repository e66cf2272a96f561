package beacon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/yaml"
)

func parse(t *testing.T, kind, config string) (*Beacon, error) {
	t.Helper()
	loaded, err := yaml.Load([]byte(config))
	testfleet.Must(t, err)
	return Parse(kind, loaded)
}

// looker starts a beacon. Each call of the result is one look, at so many seconds, with a line for each event.
func looker(t *testing.T, kind, config string, answer func(fun string) value.Value) func(second int64) []string {
	t.Helper()
	b, err := parse(t, kind, config)
	testfleet.Must(t, err)
	var tasks sync.WaitGroup
	t.Cleanup(tasks.Wait)
	look := b.watch(t.Context(), Env{Call: func(_ context.Context, fun string, _ ...value.Value) (value.Value, error) { return answer(fun), nil }}, &tasks)
	return func(second int64) (lines []string) {
		seen, err := look(t.Context(), time.Unix(second, 0))
		testfleet.Must(t, err)
		for _, e := range b.events("web", seen) {
			lines = append(lines, e.Str("tag")+" "+value.JSON(e.Get("data")))
		}
		return lines
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"ps", "[]", "brine lacks the beacon 'ps'"},
		{"load", "{averages: {}}", "must be a list"},
		{"load", "[averages: {1m: [1]}]", "1m must be a list of two numbers"},
		{"memusage", "[percent: lots]", "percent needs a percentage"},
		{"diskusage", "[/: 90%, interval: soon]", "interval must be a number"},
		{"service", "[services: [nginx]]", "services must map"},
		{"inotify", "[files: {/x: {mask: [changed]}}]", "/x: 'changed' is not a mask option"},
	} {
		_, err := parse(t, c[0], c[1])
		testfleet.ExpectText(t, c[1], fmt.Sprint(err), c[2])
	}
}

func TestThresholds(t *testing.T) {
	for _, c := range [][3]string{
		{"memusage", "[percent: 0%]", `salt/beacon/web/memusage/ {"memusage":`},
		{"memusage", "[percent: 101]", "[]"},
		{"diskusage", "['/': 0%, interval: 5]", `"mount":"/","id":"web"}]`},
		{"diskusage", "['/': 101%]", "[]"},
		{"load", "[averages: {15m: [-2, -1]}]", `salt/beacon/web/load/ {"1m":`},
		{"load", "[averages: {1m: [0, 99999]}]", "[]"},
	} {
		testfleet.ExpectText(t, c[1], fmt.Sprint(looker(t, c[0], c[1], nil)(0)), c[2])
	}
	limits, told := loadLimits{high: [3]float64{2, 9, 9}, onChange: true}, ""
	for _, average := range []float64{3, 1, 3, 4, 2, 3} {
		told += fmt.Sprint(limits.exceeded([3]float64{average}))[:1]
	}
	testfleet.Expect(t, "load, on change only", told, "fftfft")
}

func TestAServiceIsToldWhenAsked(t *testing.T) {
	const running = "110001" // second by second
	for options, want := range map[string]string{
		"{}": "012345", "{onchangeonly: true}": "025", "{onchangeonly: true, emitatstartup: false}": "25",
		"{onchangeonly: true, delay: 2}": "4", "{is_running_state: false}": "234",
	} {
		second, told := 0, ""
		look := looker(t, "service", "[services: {nginx: "+options+"}]", func(string) value.Value { return value.Bool(running[second] == '1') })
		for ; second < len(running); second++ {
			if lines := look(int64(second)); len(lines) > 0 {
				told += fmt.Sprint(second)
				testfleet.Expect(t, "the event", lines[0], fmt.Sprintf(`salt/beacon/web/service/nginx {"nginx":{"running":%v},"service_name":"nginx","id":"web"}`, running[second] == '1'))
			}
		}
		testfleet.Expect(t, options, told, want)
	}
}

func TestStatusPicksItems(t *testing.T) {
	look := looker(t, "status", "[loadavg: [1-min], meminfo: [nope], time: [all]]", func(fun string) value.Value {
		return value.NewDict().SetStr("1-min", fun).Set("5-min", nil)
	})
	testfleet.Expect(t, "the event", look(0), `[salt/beacon/web/status/1970-01-01T00:00:00.000000 {"data":{"loadavg":{"1-min":"status.loadavg"},`+
		`"meminfo":"Status beacon is incorrectly configured: 'nope'","time":{"1-min":"status.time","5-min":null}},"id":"web"}]`)
}

func TestInotifyFollowsNewFoldersAndReplacedFiles(t *testing.T) {
	dir := t.TempDir()
	write := func(name string) { testfleet.Write(t, filepath.Join(dir, name), "x") }
	write("tree/old/a")
	write("conf")
	look := looker(t, "inotify", strings.ReplaceAll(`[coalesce: true, files: {DIR/conf: {mask: [modify]},
  DIR/tree: {mask: [delete], recurse: true, auto_add: true, exclude: ['*.swp', {'~$': {regex: true}}]}}]`, "DIR", dir), nil)
	var told []string
	await := func(folder, path, change string) {
		t.Helper()
		want := fmt.Sprintf(`salt/beacon/web/inotify/%[1]s/%s {"path":"%[1]s/%[3]s","change":"%s","id":"web"}`, dir, folder, path, change)
		testfleet.Eventually(t, want, func() bool {
			told = append(told, look(0)...)
			return slices.Contains(told, want)
		})
	}
	write("tree/a.swp")
	write("tree/a~")
	write("tree/new/deep/b")
	await("tree", "tree/new", "IN_CREATE|IN_ISDIR")
	await("tree/new/deep", "tree/new/deep/b", "IN_CREATE")
	testfleet.Must(t, os.Rename(filepath.Join(dir, "conf"), filepath.Join(dir, "conf.old")))
	write("conf")
	testfleet.Must(t, os.Remove(filepath.Join(dir, "tree/old/a")))
	await("tree/old", "tree/old/a", "IN_DELETE")
	write("conf")
	await("conf", "conf", "IN_MODIFY")
	testfleet.Expect(t, "excluded files were told", strings.Contains(fmt.Sprint(told), "tree/a"), "false")
}
