package yaml

import (
	"strings"
	"testing"
)

func TestTooManyValuesAreRefusedBeforeParsing(t *testing.T) {
	for _, item := range []string{"1,", "-\n", "a: 1\n"} {
		_, err := Load([]byte("[" + strings.Repeat(item, MaxMarks)))
		if err == nil || !strings.Contains(err.Error(), "more than 1000000 items") {
			t.Errorf("many of %q gave %v", item, err)
		}
	}
	if got := countMarks([]byte("url: http://a-b?c\nl:\n- [1, 2]")); got != 5 {
		t.Errorf("counted %d marks, want 5", got)
	}
}
