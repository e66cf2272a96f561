package py

import (
	"strings"
	"testing"

	"brine/internal/value"
)

func TestStepsAreBounded(t *testing.T) {
	m, release := NewMachine(t.Context())
	defer release()
	m.steps = MaxSteps - 100
	if !m.Contains(value.FromStrings(strings.Fields(strings.Repeat("a ", 1000)+"b")), value.Str("b")) {
		t.Error("the last item of a long list was not found")
	}
	defer func() {
		if e, ok := recover().(*Exception); !ok || e.Error() != "Jinja limit: the template took more than 50000000 steps" {
			t.Errorf("got %v", e)
		}
	}()
	m.Items(Range{Stop: 1000, Step: 1})
}
