package jinja_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"brine/internal/jinja"
	"brine/internal/jinja/builtin"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// A template fails by its own fault, at a line that it has, and one without tags is its own output.
// It can reach nothing: its files are in memory, and its salt functions only look up data.
func FuzzRender(f *testing.F) {
	recorded, library := readRecording(f, "salt.json"), builtin.Confined()
	for _, c := range recorded.all.Items("cases") {
		f.Add(c.(*value.Dict).Str("template"), c.(*value.Dict).Has("options"))
	}
	options := value.NewDict().Set("lstrip_blocks", value.Bool(true)).Set("allow_undefined", value.Bool(true)).
		SetStr("line_statement_prefix", "%").SetStr("line_comment_prefix", "##")
	f.Fuzz(func(t *testing.T, source string, withOptions bool) {
		env := recorded.environment(nil)
		if withOptions {
			env = recorded.environment(options)
		}
		env.Library, env.Timeout = library, time.Second
		text, err := env.Render(t.Context(), "case.sls", source)
		if err == nil {
			if !withOptions && !strings.ContainsAny(source, "{\r\ufeff") && text != strings.TrimSuffix(source, "\n") {
				t.Fatalf("plain text became %q", text)
			}
			return
		}
		fault, ok := errors.AsType[*jinja.Error](err)
		lines := 1 + strings.Count(source, "\n") + strings.Count(source, "\r")
		if !ok || errors.Is(err, jinja.ErrInternal) || fault.File == "" || fault.Line < 1 || fault.File == "case.sls" && fault.Line > lines {
			t.Fatal(err)
		}
	})
}

func TestConfinedTemplatesLackTheFiltersOfTheHost(t *testing.T) {
	env := jinja.Environment{Library: builtin.Confined(), Globals: value.NewDict().SetStr("dir", t.TempDir())}
	for _, source := range []string{"{{ dir|list_files }}", "{{ [dir]|map('is_' ~ 'empty')|list }}", "{{ 'localhost'|dns_check(1) }}", "{{ ''|http_query }}"} {
		_, err := env.Render(t.Context(), "top.sls", source)
		if err == nil {
			t.Fatalf("%s was rendered", source)
		}
		testfleet.ExpectText(t, source, err.Error(), "No filter named")
	}
}
