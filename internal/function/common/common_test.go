package common

import (
	"context"
	"os"
	"testing"

	"brine/internal/function"
	"brine/internal/value"
)

// What jobs return is compared with Salt in agent/modules. These are the cases that only templates meet.

func call(t *testing.T, r *function.Registry, words ...string) value.Value {
	t.Helper()
	args, kwargs := function.SplitArgs(function.ParseArgs(words[1:]))
	returned, err := r.Call(t.Context(), words[0], args, kwargs)
	if err != nil {
		return value.Str("error: " + err.Error())
	}
	return returned
}

func TestCallersCannotChangeTheEnvironment(t *testing.T) {
	data := value.NewDict().Set("a", value.NewDict().Set("b", value.Int(1)))
	r := New(Env{Grains: Fixed(data), Pillar: Fixed(data), Opts: Fixed(data)})
	for _, name := range []string{"grains.get", "pillar.get", "pillar.raw", "config.get", "config.option"} {
		call(t, r, name, "a").(*value.Dict).Delete("b")
	}
	for _, name := range []string{"grains.items", "pillar.items", "pillar.raw"} {
		call(t, r, name).(*value.Dict).Dict("a").Delete("b")
	}
	if got := value.JSON(data); got != `{"a":{"b":1}}` {
		t.Errorf("the data became %s", got)
	}
}

func TestTemplateCalls(t *testing.T) {
	t.Setenv("BRINE_TEST", "set")
	r := New(Env{
		Opts: Fixed(value.NewDict().Set("pillar_raise_on_missing", yes)),
		ListFiles: func(context.Context, string) ([]string, error) {
			return []string{"a/map.jinja", "a/b/c/init.sls", "top.sls"}, nil
		},
		ReadFile: func(_ context.Context, saltenv, path string) ([]byte, error) {
			return []byte(saltenv + " " + path), nil
		},
		Render: func(_ context.Context, template Template) (value.Value, error) {
			return value.Str(template.Source), nil
		},
	})
	for want, words := range map[string][]string{
		"a | tr a b":  {"cmd.run", "echo a | tr a b"},
		"b":           {"cmd.run", "echo a | tr a b", "python_shell=True"},
		"set":         {"sdb.get", "sdb://env/BRINE_TEST"},
		"a/map.jinja": {"slsutil.findup", "a/b/c", "map.jinja"},
		"top.sls":     {"slsutil.findup", "a/b", "[nope, top.sls]"},
		"True":        {"slsutil.dir_exists", "a/b"},
		"False":       {"slsutil.file_exists", "a/b"},
		"dev x.sls":   {"slsutil.renderer", "salt://../x.sls?saltenv=dev"},
		"given":       {"pillar.get", "nope", "given"},
		"error: KeyError: 'Pillar key not found: nope'":     {"pillar.get", "nope"},
		"error: File pattern(s) not found in path ancestry": {"slsutil.findup", "a", "nope"},
	} {
		if got := value.Text(call(t, r, words...)); got != want {
			t.Errorf("%q gave %q, want %q", words, got, want)
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(Env{})
	}
}

func TestGrepAndLstat(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/a.conf", []byte("Port 22\nother\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := New(Env{})
	if got := call(t, r, "file.grep", dir+"/*.conf", "^port", "-i").(*value.Dict).Str("stdout"); got != "Port 22" {
		t.Errorf("file.grep gave %q", got)
	}
	if got := call(t, r, "file.lstat", dir+"/a.conf").(*value.Dict); got.Int("st_size") != 14 || got.Int("st_mode") != 0o100600 {
		t.Errorf("file.lstat gave %s", value.Repr(got))
	}
}
