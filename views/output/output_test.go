package output

import (
	"os"
	"strings"
	"testing"

	"brine/internal/value"
)

// testdata/salt.json holds inputs, and what Salt 3008.2's outputters made of each.
func TestMatchesSalt(t *testing.T) {
	text, err := os.ReadFile("testdata/salt.json")
	if err != nil {
		t.Fatal(err)
	}
	recorded, err := value.RequireDict(value.DecodeJSON(string(text)))
	if err != nil || len(recorded.Items("cases")) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, item := range recorded.Items("cases") {
		c := item.(*value.Dict)
		options := Options{Color: c.Bool("color"), States: StateOptions{Mode: c.Str("state_output"), HideUnchanged: c.Bool("hide_unchanged")}}
		options.States.Tabular, options.States.Percentages, options.States.CompressIDs = c.Bool("state_tabular"), c.Bool("state_output_pct"), c.Bool("state_compress_ids")
		options.States.Terse, options.States.Exclude = []string{c.Str("state_output_terse")}, []string{c.Str("state_output_exclude")}
		if c.Has("indent") {
			options.Indent = new(int(c.Int("indent")))
		}
		want := c.Str("printed")
		c.Delete("printed")
		if got := Render(recorded.Dict("data").Get(c.Str("data")), c.Str("out"), c.Bool("failed"), options); got != want {
			t.Errorf("%s\n got %q\nwant %q", value.JSON(c), got, want)
		}
	}
}

func TestControlCharactersNeverReachATerminal(t *testing.T) {
	const controls = "\x1b\a\b\u009b\x7f\u202e"
	noisy := value.Str("a" + controls + "\x9bz")
	state := value.NewDict().Set("result", value.Bool(false)).Set("comment", noisy).Set("start_time", noisy).
		Set("changes", value.NewDict().SetKey(noisy, noisy)).Set("warnings", value.NewList(noisy)).Set("data", noisy)
	for _, data := range []value.Value{
		noisy,
		value.NewDict().SetKey(noisy, noisy),
		value.NewDict().SetKey(noisy, value.NewList(noisy)),
		value.NewDict().Set("minions", value.NewDict().SetKey(noisy, noisy)),
		value.NewDict().SetKey(noisy, value.NewDict().Set("a_|-"+string(noisy)+"_|-c_|-d", state)),
	} {
		for _, format := range append(Formats(), "no_return") {
			if got := Render(data, format, false, Options{Terminal: true}); strings.ContainsAny(got, controls) || strings.ToValidUTF8(got, "") != got {
				t.Errorf("%s printed %q", format, got)
			}
		}
	}
}

func TestNothingIsLostWhereSaltLosesIt(t *testing.T) {
	binary := value.NewDict().SetKey(value.Bytes("\xff"), value.Bytes("\xfe"))
	notStates := value.NewDict().Set("web", value.NewDict().SetStr("a", "b"))
	for want, got := range map[string]string{
		"b'\\xff':\n    b'\\xfe'\n":                 Render(binary, "", false, Options{}),
		`{"b'\\xff'": "b'\\xfe'"}` + "\n":           Render(binary, "", false, Options{Format: "json", Indent: new(-1)}),
		"web:\n    ----------\n    a:\n        b\n": Render(notStates, "highstate", false, Options{}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
