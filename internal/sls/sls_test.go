package sls_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"brine/internal/sls"
	"brine/internal/value"
	"brine/internal/yaml"
)

// files holds each file under "saltenv:path".
type files map[string]string

func (f files) ReadFile(_ context.Context, saltenv, path string) ([]byte, error) {
	if text, ok := f[saltenv+":"+path]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func dict(t *testing.T, text string) *value.Dict {
	t.Helper()
	d, err := value.RequireDict(yaml.Load([]byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// render returns the repr of the result, or the error.
func render(t *testing.T, r *sls.Renderer, source string) string {
	t.Helper()
	data, err := r.Render(t.Context(), sls.File{Path: "web/init.sls", SLS: "web", Source: []byte(source)})
	if err != nil {
		return err.Error()
	}
	return value.Repr(data)
}

func TestRender(t *testing.T) {
	tree := files{
		"base:web/map.jinja": "\ufeff{% set port = 80 %}\r\n", "base:web/data.yaml": "\ufeffa: |\r\n  x\r\n  y\r\n",
		"base:latin1": "ok\ncaf\xe9",
	}
	for _, c := range []struct{ opts, source, want string }{
		{"", "a: {{ 1 + 1 }}", "{'a': 2}"},
		{"", "", "{}"},
		{"", " \n\n", "{}"},
		{"", "# a comment\n{# another #}\n", "{}"},
		{"", "a: |\n  {{ 'kept' }}\n", `{'a': 'kept\n'}`},
		{"", "\ufeff#!yaml\r\na: '{{ x }}'\r\nb: |\r\n  c\r\n", `{'a': '{{ x }}', 'b': 'c\n'}`},
		{"", "\xff\xfea\x00:\x00 \x00{\x00{\x001\x00}\x00}\x00", "{'a': 1}"},
		{"", "#! jinja | json \n{\"a\": {{ 2 }}}", "{'a': 2}"},
		{"", "#!json\n", "{}"},
		{"", "#!yaml_jinja\na: {{ 2 }}", "{'a': 2}"},
		{"", "#!jinja\n{{ 2 }}\n", `'#!jinja\n2\n'`},
		{"", "#!/bin/sh\na: {{ 2 }}", "{'a': 2}"},
		{"", "#!yaml|gpg\na: [plain]", "{'a': ['plain']}"},
		{"", "{% from './map.jinja' import port %}{% import_yaml tpldir ~ '/data.yaml' as d %}{{ port }}: {{ d }}", `{80: {'a': 'x\ny'}}`},
		{"renderer: json", `{"a": "{{ x }}"}`, "{'a': '{{ x }}'}"},
		{"allow_undefined: true", "a: x{{ nope }}", "{'a': 'x'}"},
		{"jinja_sls_env: {trim_blocks: true}", "a: {% if 1 %}\n1{% endif %}", "{'a': 1}"},
		{"jinja_trim_blocks: true", "a: {% if 1 %}\n1{% endif %}", "{'a': 1}"},
		{"jinja_sls_env: {Line_Statement_Prefix: '%'}", "% if 0\na: 1\n% endif\nb: 2", "{'b': 2}"},
		{"jinja_env: {variable_start_string: '<<'}", "a: {{ 1 }}", "{'a': 1}"},

		{"", "#!py\n", `web/init.sls:1: the renderer "py" is not available: brine has jinja, yaml, json and gpg`},
		{"", "#!jinja|mako|yaml\n", `web/init.sls:1: the renderer "mako" is not available: brine has jinja, yaml, json and gpg`},
		{"", "#!my_own\n", `web/init.sls:1: the renderer "my_own" is not available: brine has jinja, yaml, json and gpg`},
		{"renderer: yaml_wempy", "a: 1", `web/init.sls: the renderer setting: the renderer "wempy" is not available: brine has jinja, yaml, json and gpg`},
		{"renderer_blacklist: [jinja]", "#!jinja\n", `web/init.sls:1: the renderer "jinja" is disallowed by renderer_whitelist or renderer_blacklist`},
		{"", "#!jinja -x\n", "web/init.sls:1: Unknown renderer option: -x"},
		{"", "#!yaml|jinja\na: 1", "web/init.sls:1: the jinja renderer needs text, but the one before it gave data"},
		{"jinja_sls_env: {block_end_string: 5}", "a: 1", "web/init.sls: jinja_sls_env: block_end_string must be text, not int"},
		{"", "a: 1\na: 2\n", "web/init.sls:2: found conflicting ID 'a'"},
		{"", "#!json\n{\n\"a\"}", "web/init.sls:3: Expecting ':' delimiter"},
		{"", "{#\n\n#}{% for i in 1, 2 %}a: {{ i }}\n{% endfor %}",
			"web/init.sls: found conflicting ID 'a' (line 2 of the rendered text, not of the template)\n    1 | a: 1\n  > 2 | a: 2"},
	} {
		r := sls.New(sls.Options{Files: tree, Opts: dict(t, "{"+c.opts+"}")})
		if got := render(t, r, c.source); got != c.want {
			t.Errorf("%q with {%s}\n got %s\nwant %s", c.source, c.opts, got, c.want)
		}
	}
	for source, want := range map[string]string{"{% include 'latin1' %}": "latin1:2: ", "a:\n\tb: {{ 1 }}": "tab"} {
		if got := render(t, sls.New(sls.Options{Files: tree}), source); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want it to hold %q", source, got, want)
		}
	}
}

func TestContext(t *testing.T) {
	const source = "{{ saltenv }} {{ sls }} {{ tplpath }} {{ tplfile }} {{ tpldir }} {{ tpldot }} " +
		"{{ slspath }} {{ slsdotpath }} {{ slscolonpath }} {{ sls_path }} {% include 'env' %}"
	r := sls.New(sls.Options{Files: files{"base:env": "{{ opts.id }}", "dev:env": "dev {{ tag }}"}, Opts: dict(t, "id: web1")})
	for want, file := range map[string]sls.File{
		"base a.b /srv/a/b/init.sls a/b/init.sls a/b a.b a/b a.b a:b a_b web1": {Path: "a/b/init.sls", FullPath: "/srv/a/b/init.sls", SLS: "a.b"},
		"base a.b a/b.sls a/b.sls a a a a a a web1":                            {Path: "a/b.sls", SLS: "a.b"},
		"base a a.sls a.sls .      web1":                                       {Path: "a.sls", SLS: "a"},
		"dev  reactor/r.sls r.sls .      dev t":                                {Path: "reactor/r.sls", Saltenv: "dev", Context: dict(t, "tag: t")},
	} {
		file.Source = []byte(source)
		if got, err := r.RenderText(t.Context(), file); err != nil || got != want {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	}
}

func TestChangesStayInOneCompile(t *testing.T) {
	shared := dict(t, "l: []")
	options := sls.Options{Grains: shared, Pillar: shared, Opts: shared}
	const source = "{% for d in grains, pillar, opts %}{% do d.l.append(1) %}{% endfor %}n: {{ grains.l + pillar.l + opts.l }}"
	first := sls.New(options)
	for i, c := range []struct {
		renderer *sls.Renderer
		want     string
	}{{first, "{'n': [1, 1, 1]}"}, {first, "{'n': [1, 1, 1, 1, 1, 1]}"}, {sls.New(options), "{'n': [1, 1, 1]}"}} {
		if got := render(t, c.renderer, source); got != c.want {
			t.Errorf("render %d: got %s, want %s", i, got, c.want)
		}
	}
	_, err := first.Render(t.Context(), sls.File{Source: []byte("{% do l.append(1) %}"), Context: shared})
	if got := value.Repr(shared); err != nil || got != "{'l': []}" {
		t.Errorf("the caller's data became %s, %v", got, err)
	}
}
