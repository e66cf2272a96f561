package packages

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"brine/agent/system/tool"
	"brine/internal/process"
)

// versionPairs are made of few pieces, so that many differ late or not at all.
func versionPairs(pieces ...string) [][2]string {
	random := rand.New(rand.NewPCG(1, 2))
	grow := func(version string) string {
		for range random.IntN(4) {
			version += pieces[random.IntN(len(pieces))]
		}
		return version
	}
	pairs := make([][2]string, 150)
	for i := range pairs {
		stem := grow("1")
		for side := range 2 {
			pairs[i][side] = []string{"", "", "", "0:", "1:"}[random.IntN(5)] + grow(stem) + "-" + grow("1")
		}
	}
	return pairs
}

func TestVersionsAreOrderedAsThePackageManagersDo(t *testing.T) {
	for program, c := range map[string]struct {
		provider provider
		pieces   string
		script   string
	}{
		"dpkg": {apt{}, "0 1 10 a Z . + ~ -1", `while read a b; do
			if dpkg --compare-versions $a lt $b; then echo -1; elif dpkg --compare-versions $a eq $b; then echo 0; else echo 1; fi; done`},
		"rpm": {dnf{}, "0 1 10 a Z . + ~ ^ _", `rpm --eval '%{lua: for line in io.lines() do print(rpm.vercmp(line:match("(%S+) (%S+)")) .. "\n") end}'`},
	} {
		t.Run(program, func(t *testing.T) {
			if !tool.Installed(program) {
				t.Skip(program + " is not installed")
			}
			pairs, input := versionPairs(strings.Fields(c.pieces)...), ""
			for _, pair := range pairs {
				input += pair[0] + " " + pair[1] + "\n"
			}
			out, err := tool.Checked(tool.RunCommand(t.Context(), process.Command{Args: []string{"sh", "-c", c.script}, Stdin: input}))
			if err != nil || len(out.Lines()) != len(pairs) {
				t.Fatal(err, out)
			}
			for i, want := range out.Lines() {
				if got := c.provider.compare(pairs[i][0], pairs[i][1]); fmt.Sprint(got) != want {
					t.Errorf("%v gave %d, want %s", pairs[i], got, want)
				}
			}
		})
	}
}
