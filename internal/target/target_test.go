package target

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"brine/internal/value"
	"brine/internal/yaml"
)

// recorded reads a file of testdata, whose answers come from Salt 3008.2.
func recorded(t *testing.T, name string) value.Value {
	t.Helper()
	data, _ := os.ReadFile("testdata/" + name)
	v, err := yaml.Load(data)
	if err != nil || !value.Truthy(v) {
		t.Fatal(name, err)
	}
	return v
}

func TestGlobAgreesWithPython(t *testing.T) {
	for _, item := range recorded(t, "glob.json").(*value.List).Items {
		if c := item.(*value.Dict); Glob(c.Str("Pattern"), c.Str("Name")) != c.Bool("Want") {
			t.Error(value.Repr(c))
		}
	}
}

func TestMatchAgreesWithSalt(t *testing.T) {
	data := recorded(t, "minion.yaml").(*value.Dict)
	minion := Minion{"web01", data.Dict("grains"), data.Dict("pillar")}
	for _, item := range recorded(t, "matches.json").(*value.List).Items {
		c := item.(*value.Dict)
		matcher, err := Compile(c.Get("Target"), c.Str("Kind"), Options{Nodegroups: data.Dict("nodegroups")})
		if got := err == nil && matcher.Match(minion); got != c.Bool("Want") {
			t.Errorf("%s: got %v, %v", value.Repr(c), got, err)
		}
	}
}

func TestNodegroupsArePublishedAsSaltDoes(t *testing.T) {
	data := recorded(t, "minion.yaml").(*value.Dict)
	for name, want := range data.Dict("published").All() {
		if got, kind, err := ExpandNodegroup(name, "nodegroup", data.Dict("nodegroups")); got != want || kind != "compound" || err != nil {
			t.Errorf("%s: got %s as %s (%v), want %s", name, got, kind, err, want)
		}
	}
}

func TestBadTargetsSayWhy(t *testing.T) {
	groups := value.NewDict().SetStr("loop", "N@loop or a").SetStr("g0", "a*")
	for i := 1; i <= 40; i++ {
		groups.SetStr(fmt.Sprint("g", i), fmt.Sprintf("N@g%d or N@g%[1]d", i-1))
	}
	groups.SetStr("long", strings.Repeat("x", 1<<20))
	for _, c := range [][3]string{
		{"compound", strings.Repeat("N@long or ", 64) + "a", "more than 64 MiB"},
		{"grain", strings.Repeat("a:", 33), "more than 32 delimiters"},
		{"range", "%a", "target type 'range'"},
		{"compound", "a or R@b", "target type 'range'"},
		{"compound", "a b", "expected 'and' or 'or' before 'b'"},
		{"compound", strings.Repeat("( ", 1000), "nested more than"},
		{"grain", "os", "needs a key and a value"},
		{"ipcidr", "10.1.2.3/8", "the network is 10.0.0.0/8"},
		{"nodegroup", "absent", "Node group absent unavailable"},
		{"nodegroup", "loop", "contains itself"},
		{"nodegroup", "g40", "more than 100000 words"},
	} {
		if _, err := Compile(value.Str(c[1]), c[0], Options{Nodegroups: groups}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %.20s: got %.200v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func TestWhatAMatcherNeeds(t *testing.T) {
	m, err := Compile(value.Str("L@a,b and not L@c or I@k:v*"), "compound", Options{ExactPillar: true})
	if err != nil || m.NeedsGrains() || !m.NeedsPillar() || !slices.Equal(m.Listed(), []string{"a", "b"}) {
		t.Fatalf("got %+v, %v", m, err)
	}
	if m.Match(Minion{ID: "z"}) || m.Match(Minion{ID: "z", Pillar: value.NewDict().SetStr("k", "vv")}) {
		t.Error("an exact pillar target matched by wildcard")
	}
}
