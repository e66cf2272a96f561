package state_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/agent/state"
	"brine/agent/state/step"
	"brine/agent/statetest"
	"brine/internal/function"
	"brine/internal/value"
)

const firstChange = "first: {cmd.run: [name: touch @ROOT@/changed]}\n"

func TestNothingRunsIfAnythingIsLacking(t *testing.T) {
	const managed = "'@ROOT@/f': {file.managed: [source: 'salt://t.j2', template: jinja]}"
	for name, c := range map[string]struct{ sls, file, content, want string }{
		"a state function":     {sls: "a: widget.present", want: "'widget.present' was not found in SLS 'main': brine has no such state function (main.sls:2)"},
		"an argument":          {sls: "a:\n  cmd.run:\n    - use_vt: true", want: "argument 'use_vt' of cmd.run (main.sls:4)"},
		"an unknown argument":  {sls: "a: {test.check_pillar: [colour: red]}", want: "'colour' is an invalid keyword argument"},
		"a global argument":    {sls: "a: {test.nop: [provider: other]}", want: "'provider'"},
		"a template engine":    {sls: "a: {cmd.script: [template: mako]}", want: "mako"},
		"module.run's target":  {sls: "a: {module.run: [widget.spin: []]}", want: "'widget.spin' is not available"},
		"its older syntax":     {sls: "a: {module.wait: [name: widget.spin]}", want: "'widget.spin' is not available"},
		"its argument":         {sls: "a: {module.run: [cmd.run: [ls, use_vt: true]]}", want: "'use_vt'"},
		"unless's function":    {sls: "a: {test.nop: [unless: [fun: widget.spins]]}", want: "widget.spins"},
		"a slot's function":    {sls: "a: {test.nop: [x: '__slot__:salt:widget.spin()']}", want: "widget.spin"},
		"a template's call":    {sls: "{{ salt['widget.name']() }}: test.nop", want: "main.sls:2"},
		"a managed template's": {sls: managed, file: "t.j2", content: "{{ salt.widget.name() }}", want: "t.j2:1"},
		"a renderer":           {sls: "include: [other]", file: "other.sls", content: "#!py\n", want: `renderer "py"`},
		"custom grains":        {file: "_grains/rack.py", want: "_grains/rack.py"},
		"a shadowing state":    {file: "_states/file.py", want: "built-in file"},
		"a virtual name":       {file: "_modules/mine2.py", content: "__virtualname__ = 'cmd'\n", want: "built-in cmd"},
	} {
		t.Run(name, func(t *testing.T) {
			m := statetest.New(t)
			m.Write("salt/main.sls", firstChange+c.sls)
			if c.file != "" {
				m.Write("salt/"+c.file, c.content)
			}
			run := m.Call("state.apply", "main")
			if said := strings.Join(value.Strings(run.Return), "\n"); run.Retcode != 1 || !strings.Contains(said, c.want) || !strings.Contains(said, "salt_fallback") {
				t.Errorf("code %d: %s", run.Retcode, value.Text(run.Return))
			}
			if _, err := os.Stat(m.Root + "/changed"); err == nil {
				t.Error("the first state ran")
			}
		})
	}
}

func TestWhatIsNotUsedStopsNothing(t *testing.T) {
	m := statetest.New(t, "extmod_blacklist: {grains: [rack]}")
	m.Write("salt/_grains/rack.py", "")
	m.Write("salt/_modules/widget.py", "")
	m.Write("salt/t.j2", "{% do salt['cmd.shell']('echo x >> @ROOT@/count') %}{% if grains.os == 'Windows' %}{{ salt['reg.read_value']() }}{% endif %}ok")
	if result := m.One("file.managed", "{name: '@ROOT@/f', source: 'salt://t.j2', template: jinja}"); result.Outcome != step.Succeeded {
		t.Error(result.Comment)
	}
	if count, _ := os.ReadFile(m.Root + "/count"); string(count) != "x\n" {
		t.Errorf("the template's command left %q", count)
	}
}

func TestUmaskBelongsToOneState(t *testing.T) {
	m := statetest.New(t)
	results := m.Apply(`
own: {cmd.run: [name: 'umask; until test -e @ROOT@/go; do sleep 0.01; done', umask: '027', parallel: true]}
beside: {cmd.run: [name: 'umask; touch @ROOT@/go']}
through a function: {module.run: [cmd.shell: [umask], umask: '007']}
'@ROOT@/private': {file.managed: [contents: x, umask: '077']}
`)
	if own, beside := results[0].Changes.Str("stdout"), results[1].Changes.Str("stdout"); own != "0027" || beside == own || results[2].Changes.Str("cmd.shell") != "0007" {
		t.Errorf("the masks were %s, %s and %s", own, beside, value.Text(results[2].Changes))
	}
	if info, err := os.Stat(m.Root + "/private"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file: %v, %v", info, err)
	}
}

func TestRunasReachesConditionsAndFunctions(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run commands as another user")
	}
	results := statetest.New(t).Apply("a: {module.run: [cmd.shell: [id -un], runas: nobody, onlyif: 'test $(id -un) = nobody']}\nb: {cmd.run: [name: id -un]}")
	if got := results[0].Changes.Str("cmd.shell") + " " + results[1].Changes.Str("stdout"); got != "nobody root" {
		t.Errorf("ran as %s: %s", got, results[0].Comment)
	}
}

func TestPillarChangesOnlyOnReload(t *testing.T) {
	m := statetest.New(t)
	m.Write("pillar/top.sls", "base: {'*': [data]}")
	m.Write("pillar/data.sls", "n: 1")
	results := m.Apply(`
edit: {cmd.run: [name: "echo 'n: 2' > @DIR@/pillar/data.sls"]}
before: {module.run: [pillar.items: [], reload_pillar: true]}
after: {module.run: [pillar.get: [n]]}
`)
	if got := value.Text(results[1].Changes) + value.Text(results[2].Changes); got != "{'pillar.items': {'n': 1}}{'pillar.get': 2}" {
		t.Error(got)
	}
}

func TestAnEndedJobStartsNoMoreStates(t *testing.T) {
	m := statetest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	m.States = []step.Function{{
		Name: "job.end", Params: function.Params(function.Required("name", function.Text)),
		Apply: func(context.Context, *step.Step) (step.Result, error) {
			cancel()
			return step.Unchanged(""), nil
		},
	}}
	m.Write("salt/main.sls", "a: job.end\n'@ROOT@/made': file.directory")
	if run := m.CallContext(ctx, "state.apply", "main"); run.Success || !strings.Contains(value.Text(run.Return), "after 1 of 2 states") {
		t.Error(value.Text(run.Return))
	}
	if made, _ := filepath.Glob(m.Root + "/*"); len(made) > 0 {
		t.Error(made)
	}
}

func TestFilesAsPeopleSaveThemApplyAlike(t *testing.T) {
	m := statetest.New(t)
	saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "  \r\n") }
	m.Write("salt/top.sls", saved("# top\nbase:\n  '*':\n    - main\n    - empty\n"))
	m.Write("salt/empty.sls", saved("# nothing yet\n"))
	m.Write("salt/main.sls", saved("{% set x = 'a' %}\n{{ x }}:\n  test.nop\n"))
	if results := m.Results(m.Call("state.apply")); len(results) != 1 || results[0].Tag != "test_|-a_|-a_|-nop" {
		t.Error(results)
	}
}

func TestARequisiteOnTheIncludingFileIsNoRing(t *testing.T) {
	m := statetest.New(t)
	m.Write("salt/service.sls", "restart: {test.nop: [watch: [sls: main]]}")
	if results := m.Apply("include: [service]\nconfig: test.succeed_with_changes"); results[1].Comment != "Watch statement fired." {
		t.Error(results)
	}
}

var update = flag.Bool("update", false, "rewrite docs/states.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/states.md", "<!-- The rest is generated: go test ./agent/state -run Reference -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	declarations := function.NewRegistry()
	for _, f := range state.Catalog() {
		declarations.Add(*f.Declaration())
	}
	introduction, _, _ := strings.Cut(string(page), marker)
	want := introduction + marker + declarations.Reference()
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if string(page) != want {
		t.Errorf("%s is stale; run go test ./agent/state -run Reference -update", path)
	}
	if err != nil {
		t.Fatal(err)
	}
}
