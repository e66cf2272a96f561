package e2e

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/agent/statetest"
	"brine/agent/system/textedit"
	"brine/internal/jinja"
	"brine/internal/target"
	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/yaml"
	"brine/views/output"
)

// growth is a job that comes in sizes. prepare returns the part that is measured.
type growth struct {
	name    string
	usual   int
	prepare func(b *testing.B, n int) func()
}

// BenchmarkGrowth runs each job at its usual size and at ten times that. Work that
// grows with the job gives ratios near 10, and quadratic work near 100.
func BenchmarkGrowth(b *testing.B) {
	const worstCPU, worstBytes = 30, 20
	for _, g := range growths() {
		b.Run(g.name, func(b *testing.B) {
			cpu, bytes := costOf(g.prepare(b, g.usual))
			tenfoldCPU, tenfoldBytes := costOf(g.prepare(b, 10*g.usual))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(tenfoldCPU, "cpu-ms@10x")
			b.ReportMetric(tenfoldCPU/cpu, "cpu-ratio")
			b.ReportMetric(tenfoldBytes/bytes, "bytes-ratio")
			if tenfoldCPU/cpu > worstCPU || tenfoldBytes/bytes > worstBytes {
				b.Errorf("ten times the job takes %.0f times the CPU (%.0f ms) and %.0f times the bytes", tenfoldCPU/cpu, tenfoldCPU, tenfoldBytes/bytes)
			}
		})
	}
}

// costOf is the least CPU time of three runs, and the bytes that one allocates. The
// collector rests below 1 GiB, since a small job would otherwise never meet it.
func costOf(job func()) (milliseconds, bytes float64) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30))
	used := func() (time.Duration, uint64) {
		var usage syscall.Rusage
		var memory runtime.MemStats
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
		runtime.ReadMemStats(&memory)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
	}
	least := time.Hour
	for run := 0; run < 3 && (run == 0 || least < time.Second); run++ {
		runtime.GC()
		cpuBefore, bytesBefore := used()
		job()
		cpu, allocated := used()
		least, bytes = min(least, cpu-cpuBefore), float64(allocated-bytesBefore)
	}
	return least.Seconds() * 1000, bytes
}

// numbered repeats text n times, with <i> for the count so far and <next> for one more.
func numbered(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(strings.ReplaceAll(text, "<i>", fmt.Sprint(i)), "<next>", fmt.Sprint(i+1)))
	}
	return all.String()
}

func growths() []growth {
	const user, nop = "user<i>:\n  uid: <i>\n  groups: [a, b]\n", "s<i>: test.nop\n"
	return []growth{
		{"yaml/maps", 2000, loading("", user)},
		{"yaml/anchors", 2000, loading("base: &b {x: 1, y: 2}\n", "k<i>: {<<: *b, z: <i>}\n")},
		{"yaml/text", 5000, loading("text: |\n", "  line <i>\n")},
		{"yaml/flow_at_margin", 100, loading("", "k<i>:\n  v: {a: 1,\nb: 2}\n")},

		{"jinja/loop", 5000, rendering(`{% for k, v in d|dictsort %}{{ k }}: {{ v.uid }} {{ loop.index }}/{{ loop.length }}{% endfor %}`)},
		{"jinja/append", 5000, rendering(`{% set all = [] %}{% for k in d %}{% do all.append(k) %}{% endfor %}{{ all|join(',') }}`)},
		{"jinja/tilde", 2000, rendering(`{% set ns = namespace(a='', b='') %}{% for k in d %}{% set ns.a = ns.a ~ k ~ ',' %}{% set ns.b = ns.b ~ d[k].uid %}{% endfor %}{{ ns.a }}`)},
		{"jinja/plus", 2000, rendering(`{% set ns = namespace(a='') %}{% for k in d %}{% set ns.a = ns.a + k + ',' %}{% endfor %}{{ ns.a }}`)},
		{"jinja/update", 2000, rendering(`{% set all = {} %}{% for k in d %}{% do all.update({k: 1}) %}{% if k in d.keys() %}y{% endif %}{% endfor %}`)},
		{"jinja/pop", 1000, rendering(`{% set all = d.copy() %}{% for k in d %}{% do all.pop(k) %}{% endfor %}`)},
		{"jinja/sets", 2000, rendering(`{% set l = d|list %}{{ l|unique|union(l)|intersect(l)|difference(l[:9])|symmetric_difference(l)|sort|length }}`)},
		{"jinja/serializers", 2000, rendering(`{{ d|yaml }}{{ d|json }}{{ d|tojson }}{{ d|yaml(False)|load_yaml|length }}`)},
		{"jinja/text", 2000, rendering(`{{ d|join(' ')|regex_replace('user', 'u')|replace('1', '22')|wordwrap(70)|regex_search('(x)$') }}`)},

		{"target/compound", 1000, matching("compound", "G@role:r<i> or web<i>* or ")},
		{"target/list", 5000, matching("list", "web<i>,")},

		{"pillar/one_file", 2000, calling("pillar.items", spread{"pillar/top.sls", "base: {'*': [a]}", ""}, spread{"pillar/a.sls", "", user})},
		{"pillar/merged_maps", 200, calling("pillar.items", spread{"pillar/top.sls", "base:\n  '*':\n", "  - f<i>\n"}, spread{"pillar/f<i>.sls", "", "users: {u<i>: {uid: <i>}}"})},
		{"pillar/merged_lists", 200, calling("pillar.items", spread{"pillar/top.sls", "base: {'*': ['f*']}", ""}, spread{"pillar/f<i>.sls", "", "users: [{name: u<i>}]"})},
		{"pillar/long_lists", 1000, calling("pillar.items", spread{"pillar/top.sls", "base: {'*': [a, b]}", ""}, spread{"pillar/a.sls", "l:\n", "- a<i>\n"}, spread{"pillar/b.sls", "l:\n", "- b<i>\n"})},
		{"pillar/includes", 200, calling("pillar.items", spread{"pillar/top.sls", "base: {'*': [a]}", ""}, spread{"pillar/a.sls", "include:\n", "- f<i>\n"}, spread{"pillar/f<i>.sls", "", "k<i>: {{ <i> }}"})},
		{"pillar/top", 1000, calling("pillar.items", spread{"pillar/top.sls", "include: [more]\nbase:\n", "  'web<i>* or G@role:r<i>': [a]\n"}, spread{"pillar/more.sls", "base:\n", "  db<i>: [a]\n"})},

		{"states/top", 1000, calling("state.show_top", spread{"salt/top.sls", "base:\n", "  'te* or G@role:r<i>': [s<i>]\n"})},
		{"states/chain", 500, applying(spread{mainSLS, "s0: test.nop\n", "s<next>: {test.nop: [require: [s<i>]]}\n"})},
		{"states/require_all", 500, applying(spread{mainSLS, "", nop}, spread{mainSLS, "last:\n  test.nop:\n  - require:\n", "    - test: s<i>\n"})},
		{"states/watch_in", 500, applying(spread{mainSLS, "last: test.nop\n", "s<i>: {test.succeed_with_changes: [watch_in: [test: last]]}\n"})},
		{"states/listen", 500, applying(spread{mainSLS, "", "s<i>: test.succeed_with_changes\nl<i>: {test.nop: [listen: [test: s<i>]]}\n"})},
		{"states/prereq", 300, applying(spread{mainSLS, "", "s<i>: test.succeed_with_changes\np<i>: {test.nop: [prereq: [test: s<i>]]}\n"})},
		{"states/globs", 300, applying(spread{mainSLS, "", "s<i>-a: test.nop\ng<i>: {test.nop: [require: [test: 's<i>-*']]}\n"})},
		{"states/names", 500, applying(spread{mainSLS, "last: {test.nop: [require: [all]]}\nall:\n  test.nop:\n  - names:\n", "    - n<i>\n"})},
		{"states/includes", 200, applying(spread{mainSLS, "include:\n", "- f<i>\n"}, spread{"salt/f<i>.sls", "", "include: [base]\ns<i>: {test.nop: [require: [sls: base]]}"}, spread{"salt/base.sls", "b: test.nop", ""})},
		{"states/extend", 300, applying(spread{mainSLS, "", "s<i>: {test.nop: [name: n<i>]}\n"}, spread{mainSLS, "extend:\n", "  n<i>: {test: [name: m<i>]}\n"})},
		{"states/exclude", 300, applying(spread{mainSLS, "", nop}, spread{mainSLS, "extend:\n", "  s<i>: {test: [order: 1]}\n"}, spread{mainSLS, "exclude:\n", "- sls: x<i>\n"})},

		{"file/recurse", 200, applying(spread{mainSLS, "'@ROOT@/d': {file.recurse: [source: 'salt://d', clean: true]}", ""}, spread{"salt/d/<i>/f", "", "<i>"})},
		{"file/ini", 100, applying(spread{mainSLS, "'@ROOT@/f':\n  ini.options_present:\n  - sections:\n", "      s<i>: {a: <i>}\n"})},
		{"file/replace", 5000, editing(textedit.Replacement{Pattern: `^(option\d*00) = .*`, Repl: `\1 = off`, Flags: 8}.Apply)},
		{"file/replace_all", 5000, editing(textedit.Replacement{Pattern: `= on`, Repl: `= off`}.Apply)},
		{"file/blockreplace", 5000, editing(textedit.Block{Start: "option10 ", End: "option90 ", Content: "new"}.Apply)},
		{"file/line", 5000, editing(textedit.Line{Mode: "ensure", Content: "new", After: "option10 "}.Apply)},
		{"file/comment", 5000, editing(func(text string) (string, error) {
			changed, _, _, err := textedit.Commenting{Regex: `option\d*7 `, Char: "#"}.Apply(text)
			return changed, err
		})},

		{"output/highstate", 1000, printing("highstate")},
		{"output/nested", 1000, printing("nested")},
		{"output/yaml", 1000, printing("yaml")},
		{"output/json", 1000, printing("json")},
		{"output/pprint", 1000, printing("pprint")},
	}
}

func loading(head, each string) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		text := []byte(head + numbered(n, each))
		return func() {
			_, err := yaml.Load(text)
			testfleet.Must(b, err)
		}
	}
}

func numberedMap(b *testing.B, n int, each string) *value.Dict {
	d, err := value.RequireDict(yaml.Load([]byte(numbered(n, each))))
	testfleet.Must(b, err)
	return d
}

func rendering(template string) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		env := jinja.Environment{Globals: value.NewDict().Set("d", numberedMap(b, n, "user<i>: {uid: <i>}\n"))}
		return func() {
			_, err := env.Render(b.Context(), "growth.sls", template)
			testfleet.Must(b, err)
		}
	}
}

func matching(kind, each string) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		expr := value.Str(numbered(n, each) + "last")
		return func() {
			matcher, err := target.Compile(expr, kind, target.Options{})
			testfleet.Must(b, err)
			testfleet.Expect(b, "the match", matcher.Match(target.Minion{ID: "last"}), "true")
		}
	}
}

// spread is a file of a head and numbered parts or, with <i> in its path, a file for each part.
type spread struct{ path, head, each string }

const mainSLS = "salt/main.sls"

func applying(files ...spread) func(*testing.B, int) func() {
	return calling("state.apply main", files...)
}

// calling measures a function on a masterless minion that has run it before.
func calling(command string, files ...spread) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		m, texts := statetest.New(b, "enable_fqdns_grains: false", "pillar_merge_lists: true"), map[string]string{}
		for _, file := range files {
			if !strings.Contains(file.path, "<i>") {
				texts[file.path] += file.head + numbered(n, file.each)
				continue
			}
			for i := range n {
				texts[strings.ReplaceAll(file.path, "<i>", fmt.Sprint(i))] = strings.ReplaceAll(file.each, "<i>", fmt.Sprint(i))
			}
		}
		for path, text := range texts {
			m.Write(path, text)
		}
		words := strings.Fields(command)
		call := func() {
			result := m.Call(words[0], words[1:]...)
			if returned, _ := result.Return.(*value.Dict); result.Retcode != 0 || returned == nil || returned.Has("_errors") {
				b.Fatalf("%.500s", value.Text(result.Return))
			}
		}
		call()
		return call
	}
}

// editing measures an edit and its diff.
func editing(edit func(string) (string, error)) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		before := numbered(n, "option<i> = on\n\n")
		return func() {
			after, err := edit(before)
			if err != nil || !strings.HasPrefix(textedit.Diff(before, after), "---") {
				b.Fatal("there is no diff:", err)
			}
		}
	}
}

func printing(format string) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		run := value.NewDict().Set("web1", numberedMap(b, n,
			"file_|-s<i>_|-/f<i>_|-managed: {result: true, comment: done, name: /f<i>, changes: {diff: new}, duration: 1.5, __run_num__: <i>}\n"))
		return func() {
			testfleet.ExpectText(b, format, output.Render(run, format, false, output.Options{Format: format, Terminal: true}), "/f1")
		}
	}
}
