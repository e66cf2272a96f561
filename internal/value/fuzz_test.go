package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

// What is unpacked packs again, to a form that no further round trip changes, and is valid as JSON.
func FuzzUnpack(f *testing.F) {
	f.Add([]byte("\x84\xa1z\x01\x01\xc4\x02\xff\x00\x92\x01\x02\xd5\x4eab\xc0\x93\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xca\x7f\xc0\x00\x00\xc3"))
	f.Add([]byte("\xdd\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Unpack(data)
		if _, looseErr := UnpackLoose(data); (err == nil) != (looseErr == nil) {
			t.Fatalf("Unpack says %v, and UnpackLoose %v", err, looseErr)
		}
		if err != nil {
			return
		}
		packed, err := Pack(v)
		if err != nil || len(packed) > 2*len(data) {
			t.Fatalf("%s packs to %d bytes, %v", Repr(v), len(packed), err)
		}
		back, err := Unpack(packed)
		if again, _ := Pack(back); err != nil || !bytes.Equal(again, packed) || Repr(back) != Repr(v) {
			t.Fatalf("%s came back as %s, %v", Repr(v), Repr(back), err)
		}
		if text := JSON(v); !json.Valid([]byte(text)) {
			t.Fatalf("%s is not JSON", text)
		}
	})
}

// The decoder takes what the standard library takes, and says where it stops otherwise.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1, -0.5e+3, 18446744073709551616, "\u00e9\ud83d\ude00\n", null, true], "": {}}`)
	f.Add("\ufeff[NaN,\n -Infinity, 01]")
	f.Fuzz(func(t *testing.T, text string) {
		v, err := DecodeJSON(text)
		valid := json.Valid([]byte(strings.TrimPrefix(text, "\ufeff")))
		if err != nil {
			fault, ok := errors.AsType[*JSONError](err)
			if !ok || fault.Line < 1 || fault.Line > 1+strings.Count(text, "\n") || valid && !strings.Contains(fault.Problem, "ore than") {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		if !valid && !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
			t.Fatalf("taken as %s", Repr(v))
		}
		written, err := EncodeJSON(v, JSONOptions{EnsureASCII: true})
		if back, _ := DecodeJSON(written); err != nil || Repr(back) != Repr(v) {
			t.Fatalf("%s came back as %s, %v", Repr(v), Repr(back), err)
		}
	})
}
