package value_test

import (
	"fmt"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestJSONOfTooManyValuesIsRefused(t *testing.T) {
	testfleet.Large(t)
	_, err := value.DecodeJSON("[" + strings.Repeat("0,", 8<<20) + "0]")
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "More than 8388608 values")
}
