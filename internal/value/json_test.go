package value

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func TestJSONRoundTripMatchesPython(t *testing.T) {
	const input = `{"b": [1, -0, 2.50, 1e3, 123456789012345678901234567890, NaN], "a": {"é\ud83d\ude00": "\"\\\n\u0001\/"}, "e": {}, "n": [null, true]}`
	v, err := DecodeJSON("\ufeff" + input + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for want, options := range map[string]JSONOptions{
		`{"b": [1, 0, 2.5, 1000.0, 123456789012345678901234567890, NaN], "a": {"é😀": "\"\\\n\u0001/"}, "e": {}, "n": [null, true]}`:   {},
		`{"a":{"\u00e9\ud83d\ude00":"\"\\\n\u0001/"},"b":[1,0,2.5,1000.0,123456789012345678901234567890,NaN],"e":{},"n":[null,true]}`: {SortKeys: true, EnsureASCII: true, ItemSeparator: ",", KeySeparator: ":"},
	} {
		if got, err := EncodeJSON(v, options); got != want || err != nil {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
	got, _ := EncodeJSON(NewDict().SetKey(Int(1), NewList(Tuple{}, nil)), JSONOptions{Indent: "  "})
	if want := "{\n  \"1\": [\n    [],\n    null\n  ]\n}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecodeJSONSaysWhere(t *testing.T) {
	for input, want := range map[string]string{
		"":                       "Expecting value: line 1 column 1 (char 0)",
		"[1,]":                   "Expecting value: line 1 column 4 (char 3)",
		"{\"a\": 1,\n}":          "Expecting property name enclosed in double quotes: line 2 column 1 (char 9)",
		"01":                     "Extra data: line 1 column 2 (char 1)",
		"[1.]":                   "Expecting ',' delimiter: line 1 column 3 (char 2)",
		`"a\`:                    "Unterminated string starting at: line 1 column 1 (char 0)",
		strings.Repeat("[", 1e6): "Nested more than 256 deep: line 1 column 258 (char 257)",
	} {
		if _, err := DecodeJSON(input); err == nil || err.Error() != want {
			t.Errorf("%.20q: got %v, want %s", input, err, want)
		}
	}
}

func TestStrictJSONTakesAnyValue(t *testing.T) {
	loop := NewList()
	loop.Append(loop)
	for want, v := range map[string]Value{
		`{"base64":"/wA="}`:            Bytes("\xff\x00"),
		`["..."]`:                      loop,
		`{"(1,)":"-Infinity"}`:         NewDict().SetKey(Tuple{Int(1)}, Float(math.Inf(-1))),
		`"2026-01-02T03:04:05.000006"`: Ext{Type: 78, Data: "20260102T03:04:05.000006"},
		`{"ext":79,"base64":"eA=="}`:   Ext{Type: 79, Data: "x"},
	} {
		if got := JSON(v); got != want || !json.Valid([]byte(got)) {
			t.Errorf("got %s, want %s", got, want)
		}
		if _, err := EncodeJSON(v, JSONOptions{}); err == nil {
			t.Errorf("%s: Python would refuse this", want)
		}
	}
	if got, want := JSON(Str("\x1b\u009b\u202e")), `"\u001b\u009b\u202e"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
