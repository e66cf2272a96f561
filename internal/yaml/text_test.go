package yaml

import (
	"fmt"
	"testing"
)

func TestHalfACharacterOfUTF16IsRefusedWithItsLine(t *testing.T) {
	const start, high, low = "\xff\xfea\x00\n\x00", "\x3d\xd8", "\x00\xde"
	if text, err := DecodeText([]byte(start + high + low)); string(text) != "a\n😀" {
		t.Errorf("got %q, %v", text, err)
	}
	for _, rest := range []string{"b", high, high + "b\x00", low + high} {
		if _, err := DecodeText([]byte(start + rest)); fmt.Sprint(err) != "line 2: the file is UTF-16 and holds half a character" {
			t.Errorf("%q: %v", rest, err)
		}
	}
}
