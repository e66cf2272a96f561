package jinja_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"brine/internal/jinja"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

type files map[string]string

func (f files) Load(_ context.Context, path string) (string, error) {
	if text, ok := f[path]; ok {
		return text, nil
	}
	return "", fs.ErrNotExist
}

// lookups are the salt functions that the recorded cases use.
type lookups struct{ context *value.Dict }

func (lookups) Has(name string) bool {
	return name == "pillar.get" || name == "grains.get" || name == "grains.filter_by"
}

func (l lookups) Call(_ context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	if len(args) == 0 {
		return nil, errors.New("no arguments")
	}
	if choices, _ := args[0].(*value.Dict); name == "grains.filter_by" {
		return choices.Get("Debian"), nil
	}
	if v, ok := value.Traverse(l.context.Get(strings.TrimSuffix(name, ".get")), value.Text(args[0]), ":"); ok {
		return v, nil
	}
	return append(args, kwargs.Get("default"))[1], nil
}

// recording is a file of templates with the answers that Jinja2 or Salt gave.
type recording struct{ all *value.Dict }

func readRecording(t testing.TB, name string) recording {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	all, err := value.RequireDict(value.DecodeJSON(string(data)))
	if err != nil {
		t.Fatal(err)
	}
	return recording{all}
}

func (r recording) environment(options *value.Dict) *jinja.Environment {
	tree := files{}
	for name, text := range r.all.Dict("files").All() {
		tree[value.Text(name)] = value.Text(text)
	}
	return &jinja.Environment{
		Globals: r.all.Dict("context").Clone(), Loader: tree, Functions: lookups{r.all.Dict("context")},
		AllowUndefined: options.Bool("allow_undefined"),
		Now:            func() time.Time { return time.Unix(0, 0).UTC() },
		Syntax: syntax.Options{
			TrimBlocks: options.Bool("trim_blocks"), LstripBlocks: options.Bool("lstrip_blocks"),
			LineStatement: options.Str("line_statement_prefix"), LineComment: options.Str("line_comment_prefix"),
			BlockStart: options.Str("block_start_string"), BlockEnd: options.Str("block_end_string"),
			VariableStart: options.Str("variable_start_string"), VariableEnd: options.Str("variable_end_string"),
			Newline: options.Str("newline_sequence"), KeepTrailingNewline: options.Bool("keep_trailing_newline"),
		},
	}
}

func TestRecordedCases(t *testing.T) {
	for name, atLeast := range map[string]int{"idioms.json": 75, "salt.json": 400} {
		recorded := readRecording(t, name)
		if len(recorded.all.Items("cases")) < atLeast {
			t.Errorf("%s has only %d cases", name, len(recorded.all.Items("cases")))
		}
		for _, item := range recorded.all.Items("cases") {
			c := item.(*value.Dict)
			source := c.Str("template")
			got, err := recorded.environment(c.Dict("options")).Render(t.Context(), "case.sls", source)
			switch {
			case errors.Is(err, jinja.ErrInternal), err != nil && !c.Bool("fails"):
				t.Errorf("%s\nfailed: %v\nwant %q", source, err, c.Str("want"))
			case err == nil && c.Bool("fails"):
				t.Errorf("%s\n got %q\nwant an error: %s", source, got, c.Str("error"))
			case err == nil && got != c.Str("want"):
				t.Errorf("%s\n got %q\nwant %q", source, got, c.Str("want"))
			case err != nil && !strings.Contains(err.Error(), c.Str("message")):
				t.Errorf("%s\nfailed with %q\nwant %q", source, err, c.Str("message"))
			}
		}
	}
}
