package state_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/agent/state/step"
	"brine/agent/statetest"
	"brine/internal/value"
)

const caseGrains = `{host: web01, domain: example.test, fqdn: web01.example.test, kernel: Linux, os: Debian, os_family: Debian,
  osrelease: '12', osmajorrelease: 12, oscodename: bookworm, osfinger: Debian-12, osarch: amd64, cpuarch: x86_64,
  num_cpus: 4, mem_total: 8192, roles: [web, cache], site: {dc: ams, rack: 7}}`

// Each folder of cases holds trees, a call, Salt 3008.2's answer, and maybe the files that
// it left and its answer to a second run.
func TestTrees(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/cases/*")
	if len(dirs) == 0 {
		t.Fatal("no cases")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			settings, _ := os.ReadFile(dir + "/config.yaml")
			m := statetest.New(t, "id: web01.example.test", string(settings))
			m.Write("grains", caseGrains)
			for from, to := range map[string]string{"states": "salt", "pillar": "pillar", "root": "root"} {
				walk(t, filepath.Join(dir, from), func(name, path string, info fs.FileInfo) {
					if content, _ := os.ReadFile(path); !info.IsDir() {
						m.Write(filepath.Join(to, name), string(content))
					}
				})
			}
			for _, answer := range []string{"expected.json", "again.json"} {
				if _, err := os.Stat(filepath.Join(dir, answer)); err == nil {
					checkCase(t, m, dir, readJSON(t, filepath.Join(dir, answer)).(*value.Dict))
				}
			}
		})
	}
}

func checkCase(t *testing.T, m *statetest.Minion, dir string, want *value.Dict) {
	args := value.Strings(readJSON(t, dir+"/args.json"))
	run := m.Call(args[0], args[1:]...)
	same := func(what string, got, want value.Value) {
		show := func(v value.Value) string {
			text, _ := value.EncodeJSON(withoutBookkeeping(v), value.JSONOptions{SortKeys: true})
			return strings.ReplaceAll(text, m.Root, "@ROOT@")
		}
		if show(got) != show(want) {
			t.Errorf("%s:\n%s\nwant:\n%s", what, show(got), show(want))
		}
	}
	failed := want.Bool("fails")
	switch {
	case failed:
		for _, word := range value.Strings(want.Get("mentions")) {
			if !strings.Contains(value.Text(run.Return), word) {
				t.Errorf("%s does not mention %s", value.Text(run.Return), word)
			}
		}
	case run.Out == "highstate":
		states := value.NewDict()
		for i, result := range m.Results(run) {
			if result.Changes.Has("pid") {
				result.Changes.SetStr("pid", "@PID@")
			}
			failed = failed || result.Outcome == step.Failed
			states.Set(result.Tag, value.NewDict().Set("__run_num__", value.Int(i)).Set("result", result.Fields.Get("result")).Set("changes", result.Changes))
		}
		same("the states", states, want.Get("return"))
	default:
		same("the return", run.Return, want.Get("return"))
	}
	if (run.Retcode != 0) != failed {
		t.Errorf("the return code is %d", run.Retcode)
	}
	if _, err := os.Stat(dir + "/files.json"); err == nil {
		same("the files", describeFiles(t, m.Root), readJSON(t, dir+"/files.json"))
	}
}

// withoutBookkeeping drops the key that the cases leave out, since Salt 3006 lacks it.
func withoutBookkeeping(v value.Value) value.Value {
	d, _ := v.(*value.Dict)
	if d != nil {
		d.Delete("__sls_included_from__")
	}
	for _, item := range d.All() {
		withoutBookkeeping(item)
	}
	items, _ := value.AsItems(v)
	for _, item := range items {
		withoutBookkeeping(item)
	}
	return v
}

func describeFiles(t *testing.T, root string) *value.Dict {
	found := value.NewDict()
	walk(t, root, func(name, path string, info fs.FileInfo) {
		entry := value.NewDict().SetStr("mode", fmt.Sprintf("%04o", info.Mode().Perm()))
		if target, err := os.Readlink(path); err == nil {
			entry = value.NewDict().SetStr("link", target)
		} else if content, err := os.ReadFile(path); err == nil {
			entry.SetStr("text", string(content))
		} else {
			entry.Set("directory", value.Bool(true))
		}
		found.Set(name, entry)
	})
	return found
}

// walk visits all that is below root, which need not exist.
func walk(t *testing.T, root string, visit func(name, path string, info fs.FileInfo)) {
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if name, below := strings.CutPrefix(path, root+"/"); below && err == nil {
			visit(name, path, info)
		}
		return err
	})
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
}
