package yaml

import (
	"errors"
	"testing"

	"brine/internal/value"
)

// A document is refused with its line, or else survives being written in any style and read again.
func FuzzLoad(f *testing.F) {
	for i, c := range recorded[[2]string](f, "load.json") {
		f.Add([]byte(c[0]), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		v, err := Load(data)
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Line < 1 || fault.Line > len(data)+1 {
				t.Fatalf("refused without a line: %v", err)
			}
			return
		}
		text := Dump(v, DumpOptions{Style: Style(choice % 3), ASCII: choice&4 != 0, Width: int(choice & 24)})
		if back, err := Load([]byte(text)); err != nil || value.Repr(back) != value.Repr(v) {
			t.Fatalf("%s was written as %q, and came back as %s, %v", value.Repr(v), text, value.Repr(back), err)
		}
	})
}
