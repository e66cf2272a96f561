package fallback

import (
	"fmt"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestAKeywordsNameCannotCarryOtherArguments(t *testing.T) {
	for _, name := range []string{"a=1\nrunas", "runas=root #", "a b", "", "--local"} {
		_, err := SaltCall{Program: "false"}.Run(t.Context(), "custom.run", nil, value.NewDict().SetStr(name, "root"))
		testfleet.ExpectText(t, name, fmt.Sprint(err), "cannot pass a keyword named")
	}
}
