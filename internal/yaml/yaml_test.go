package yaml

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/value"
)

// recorded reads answers recorded from Salt 3008.2.
func recorded[T any](t testing.TB, name string) (cases []T) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err == nil {
		err = json.Unmarshal(data, &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatal(name, err)
	}
	return cases
}

func TestLoadAgreesWithSalt(t *testing.T) {
	for _, c := range recorded[[2]string](t, "load.json") {
		v, err := Load([]byte(c[0]))
		got := value.Repr(v)
		if err != nil {
			got = "error"
		}
		if got != c[1] {
			t.Errorf("%q: got %s (%v), want %s", c[0], got, err, c[1])
		}
	}
}

func TestDumpAgreesWithSalt(t *testing.T) {
	for _, c := range recorded[struct {
		JSON, Want string
		Options    DumpOptions
	}](t, "dump.json") {
		v, err := value.DecodeJSON(c.JSON)
		if got := Dump(v, c.Options); err != nil || got != c.Want {
			t.Errorf("%+v %v:\n got %q\nwant %q", c.Options, err, got, c.Want)
		}
	}
}

func TestDumpOfWhatJSONLacks(t *testing.T) {
	shared := value.NewList(value.Int(1))
	v := value.NewDict().SetKey(value.Int(3), shared).SetKey(value.Int(1), shared).SetKey(value.Int(2), value.Bytes("hi")).
		SetKey(value.Float(2.5), value.Tuple{value.Int(1)}).SetKey(value.Int(4), value.Bytes(""))
	for style, want := range map[Style]string{
		Block: "1: &id001\n- 1\n2: !!binary |\n  aGk=\n2.5:\n- 1\n3: *id001\n4: !!binary \"\"\n",
		Flow:  "{1: &id001 [1], 2: !!binary \"aGk=\\n\", 2.5: [1], 3: *id001, 4: !!binary \"\"}\n",
	} {
		if got := Dump(v, DumpOptions{Style: style, SortKeys: true}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextSurvivesDumpAndLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a 1:#'"\n.-]{0,40}`))
		v := value.NewDict().Set(text.Draw(t, "key"), value.FromStrings(rapid.SliceOfN(text, 0, 3).Draw(t, "items")))
		dumped := Dump(v, DumpOptions{Style: Style(rapid.IntRange(0, 2).Draw(t, "style")), Width: 10})
		if back, err := Load([]byte(dumped)); err != nil || !value.Equal(back, v) {
			t.Fatalf("%q came back as %s, %v", dumped, value.Repr(back), err)
		}
	})
}

func TestErrorsGiveTheLine(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	merges := "a0: &a0 {}\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
		merges += fmt.Sprintf("a%d: &a%d {<<: [*a%d, *a%[3]d]}\n", i, i, i-1)
	}
	for text, want := range map[string]string{
		"a:\n\tb: 1":                 "line 2: a tab is used as indentation",
		"a:\n  b: 1\n\tc: 2":         "line 3: a tab is used as indentation",
		"a:\r\n  - b\r\n \t- c":      "line 3: a tab is used as indentation",
		"a: |\n\tb":                  "line 2: a tab is used as indentation",
		"a: 1\nb\nc: 2":              "line 2: could not find expected ':'",
		"a: 1\nb: 2\na: 3":           "line 3: found conflicting ID 'a'",
		"a: 1\nb: caf\xe9":           "line 2: byte 0xe9 is not valid UTF-8",
		"a: 1\nb: \x01":              "line 2: control characters",
		"a: 1\nb: 'x\nc: 2\n":        "starts on line 2",
		"a: 1\nb: *c":                "line 2: unknown anchor",
		"a:\u00a01\nb: 2":            "line 1 has a no-break space",
		"a: 1\nb: @c":                "line 2: found character '@'",
		"a: &a [*a]":                 "contains itself",
		"a: &a {<<: *a}":             "contains itself",
		strings.Repeat("[", 100_000): "depth",
		bomb:                         "aliases expand to more than",
		merges:                       "aliases expand to more than",
	} {
		_, err := Load([]byte(text))
		if fault := (*Error)(nil); !errors.As(err, &fault) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestUTF16AndKeyLines(t *testing.T) {
	little, big := []byte{0xff, 0xfe}, []byte{0xfe, 0xff}
	for _, c := range "# c\r\na:\r\n  b: é\r\n" {
		little, big = append(little, byte(c), 0), append(big, 0, byte(c))
	}
	for _, data := range [][]byte{little, big} {
		d, err := LoadDocument(data)
		got := fmt.Sprint(value.Repr(d.Value), d.Line("a"), d.Line("a", "b"), d.Line("a", "z"), d.Line("z"), err)
		if want := "{'a': {'b': 'é'}}2 3 2 0 <nil>"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
