package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"brine/internal/jinja"
	"brine/internal/value"
)

func TestErrorsNameTheirPlace(t *testing.T) {
	env := jinja.Environment{
		Functions: lookups{},
		Loader: files{
			"outer":  "\n\n{% from 'map' import m %}",
			"map":    "{% set m = 1 %}\n{% import_yaml 'data' as d %}",
			"data":   "a: 1\n\n\nb: {{ nope }}",
			"lib":    "\n{% macro m() %}\n{{ 1 / 0 }}{% endmacro %}",
			"broken": "\n\n{% if %}",
			"base":   "\n{% block b %}{% endblock %}",
			"yaml":   "{% for i in 'ab' %}\nkey: 1\n{% endfor %}",
		},
	}
	for source, want := range map[string]string{
		"\n{% include 'outer' %}": "data:4: Jinja variable 'nope' is undefined\n" +
			"  imported from map:2\n  imported from outer:3\n  included from top.sls:2",
		"{% import 'lib' as l %}\n\n{{ l.m() }}": "lib:3: Jinja error: division by zero\n  called from top.sls:3",
		"{% include 'broken' %}": "broken:3: Jinja syntax error: Expected an expression, got 'end of statement block'\n" +
			"  included from top.sls:1",
		"{% extends 'base' %}\n\n{% block b %}{{ x }}{% endblock %}": "top.sls:3: Jinja variable 'x' is undefined\n" +
			"  called from base:2\n  extended from top.sls:1",
		"{% if 0 %}\n{% elif x %}\n{% endif %}":                "top.sls:2: Jinja variable 'x' is undefined",
		"{% for a, b in ['ab', 'c'] %}\n\n{{ a }}{% endfor %}": "top.sls:1: Jinja error: not enough values to unpack (expected 2, got 1)",
		"{# a\nb #}{{ 'c\nd' -}}\n\n{% include 'gone' %}":      "top.sls:5: Jinja error: TemplateNotFound: gone",
		"\n{% for x in y %}\n\n":                               "top.sls:2: Jinja syntax error: Unexpected end of template. The 'for' block is still open and needs 'endfor' or 'else'.",
		"{{ salt['mine.nope']() }}":                            "top.sls:1: Jinja variable 'salt' has no attribute 'mine.nope': brine has no such function",
		"{{ salt.pillar.get() }}":                              "top.sls:1: Problem running salt function in Jinja template: pillar.get: no arguments",
		"{{ salt.grains.filter_by({}, merge=nope) }}":          "top.sls:1: Jinja variable 'nope' is undefined",
		"{{ 'a'|http_query }}":                                 "top.sls:1: Jinja error: brine cannot call http.query from here",
		"{% import_yaml 'yaml' as y %}": "top.sls:1: Jinja syntax error: Encountered error loading yaml from yaml: " +
			"found conflicting ID 'key' (line 4 of the rendered text, not of the template)\n    2 | key: 1\n    3 | \n  > 4 | key: 1",
	} {
		if _, err := env.Render(t.Context(), "top.sls", source); err == nil || err.Error() != want {
			t.Errorf("%q\n got %v\nwant %s", source, err, want)
		}
	}
}

// anyPath has a file at every path, which holds that path.
type anyPath struct{}

func (anyPath) Load(_ context.Context, path string) (string, error) { return path, nil }

func TestNamesStayInTheTree(t *testing.T) {
	env := jinja.Environment{Loader: anyPath{}, Globals: value.NewDict().SetStr("tpldir", "app")}
	for name, want := range map[string]string{
		"./a": "app/a", "../a": "a", "a//b/../c": "a/c", "../../a": "", "/etc/a": "", "a/../../b": "", `a\\b`: "",
	} {
		if got, err := env.Render(t.Context(), "top.sls", "{% include '"+name+"' ignore missing %}"); err != nil || got != want {
			t.Errorf("%s loaded %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestResultsOfFunctionsAreCopies(t *testing.T) {
	shared := value.NewDict().Set("pillar", value.NewDict().Set("l", value.NewList()))
	env := jinja.Environment{Functions: lookups{shared}}
	got, err := env.Render(t.Context(), "top.sls",
		`{% do salt.pillar.get('l').append(1) %}{% set own = [] %}{% do salt.pillar.get('none', own).append(2) %}{{ own }}`)
	if err != nil || got != "[2]" || len(shared.Dict("pillar").Items("l")) != 0 {
		t.Fatalf("got %q, %v, and the pillar is %s", got, err, value.Repr(shared))
	}
}

func TestPartsOfArgumentsComeBackUncopied(t *testing.T) {
	env := jinja.Environment{Functions: lookups{}}
	got, err := env.Render(t.Context(), "top.sls",
		`{% set table = {'Debian': {}} %}{% do salt.grains.filter_by(table).update(a=1) %}{{ table }}`)
	if err != nil || got != "{'Debian': {'a': 1}}" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestAPanicInAFunctionFailsOnlyTheRender(t *testing.T) {
	env := jinja.Environment{Functions: anyFunction(func(context.Context) (value.Value, error) { panic("bug") })}
	if _, err := env.Render(t.Context(), "top.sls", "{{ salt.a.b() }}"); !errors.Is(err, jinja.ErrInternal) {
		t.Fatalf("got %v", err)
	}
}

func TestCachedTemplatesAreSharedAndNeverStale(t *testing.T) {
	var cache jinja.Cache
	var renders sync.WaitGroup
	for i := range 16 {
		renders.Go(func() {
			env := jinja.Environment{Cache: &cache, Loader: files{"lib": fmt.Sprintf("{%% set l = [%d] %%}", i%4)}}
			for range 20 {
				got, err := env.Render(t.Context(), "top.sls", "{% from 'lib' import l %}{% do l.append(9) %}{{ l }}")
				if want := fmt.Sprintf("[%d, 9]", i%4); err != nil || got != want {
					t.Errorf("got %q, %v; want %q", got, err, want)
				}
			}
		})
	}
	renders.Wait()
}

func TestFiltersOfFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"text": "abc", "binary": "a\x00", "empty": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := jinja.Environment{Globals: value.NewDict().SetStr("dir", dir)}
	got, err := env.Render(t.Context(), "top.sls", `{% for f in (dir|list_files)[1:] -%}
		{{ f[dir|length:] }} {{ f|is_empty }} {{ f|is_text_file }} {{ f|is_bin_file }} {{ (f|file_hashsum('md5'))[:4] }}
{% endfor %}{{ ('sh'|which).endswith('/sh') }}`)
	want := "/binary False False True 4144\n/empty True True False d41d\n/text False True False 9001\nTrue"
	if err != nil || got != want {
		t.Fatalf("got %q, %v", got, err)
	}
}
