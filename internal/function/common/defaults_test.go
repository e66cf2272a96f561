package common

import (
	"testing"

	"brine/internal/value"
)

func TestMergingAMapIntoItsOwnPartEnds(t *testing.T) {
	both := func(v value.Value) *value.Dict { return value.NewDict().Set("a", v).Set("b", v) }
	dest := both(value.NewDict())
	merged, err := New(Env{}).Call(t.Context(), "defaults.merge", []value.Value{dest, both(dest)}, nil)
	if want := `{"a":{"a":{},"b":{}},"b":{"a":{},"b":{}}}`; err != nil || value.JSON(merged) != want {
		t.Errorf("got %s, %v", value.Repr(merged), err)
	}
}
