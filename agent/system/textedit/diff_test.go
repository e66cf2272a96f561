package textedit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pmezard/go-difflib/difflib"

	"brine/agent/system/textedit"
	"brine/internal/testfleet"
)

// edited returns lines of so many kinds, and a copy with some changed, removed and added.
func edited(random *rand.Rand, lines, kinds int) (before, after []string) {
	for range lines {
		line := fmt.Sprintln(random.IntN(kinds))
		before = append(before, line)
		switch random.IntN(30) {
		case 0:
		case 1:
			after = append(after, "changed\n")
		case 2:
			after = append(after, line, "added\n")
		default:
			after = append(after, line)
		}
	}
	return before, after
}

func TestDiffsAreThoseOfDifflib(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{3, 2}, {40, 3}, {150, 20}, {500, 100}, {2500, 1 << 40}} {
		before, after := edited(random, size[0], size[1])
		want, err := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: before, B: after, FromFile: "a", ToFile: "b", Context: 3})
		testfleet.Must(t, err)
		testfleet.Expect(t, fmt.Sprint(size), strings.Join(textedit.Unified(before, after, "a", "b"), ""), want)
	}
}

func TestADiffOfLongRepetitiveTextStillGivesTheNewText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, kinds := range []int{2, 300, 3000} {
		before, after := edited(random, 2500, kinds)
		var patched []string
		read := 0
		for _, line := range textedit.Unified(before, after, "a", "b")[2:] {
			var start int
			if _, err := fmt.Sscanf(line, "@@ -%d", &start); err == nil {
				patched, read = append(patched, before[read:start-1]...), start-1
				continue
			}
			if line[0] != '+' {
				testfleet.Expect(t, "an old line", line[1:], before[read])
				read++
			}
			if line[0] != '-' {
				patched = append(patched, line[1:])
			}
		}
		if !slices.Equal(append(patched, before[read:]...), after) {
			t.Errorf("with %d kinds of line, the diff does not give the new text", kinds)
		}
	}
}

func TestADiffIsBounded(t *testing.T) {
	testfleet.Expect(t, "the diff", textedit.Diff("", strings.Repeat("x", textedit.MaxDiff+1)), textedit.TooLarge)
}
