package target

import (
	"strings"
	"testing"

	"brine/internal/value"
)

// The words that a client publishes name the same minions as the target did, and "not" names the others.
func FuzzCompound(f *testing.F) {
	data, _ := value.RequireDict(value.DecodeJSON(`{"os": "Debian", "ipv4": ["10.0.0.1"], "a": {"b": [1, {"c": "d:e"}], "f": null}}`))
	groups, _ := value.RequireDict(value.DecodeJSON(`{"web": "web* or N@db", "db": ["db1", "db2"], "ring": "N@ring"}`))
	minions := []Minion{{ID: "web1", Grains: data, Pillar: data}, {ID: "db1"}}
	f.Add("w?b[!a-z] and not ( G@os:Deb* or L@db1,db2 ) or N@web")
	f.Add("E@^(web|db)\\d not S@10.0.0.0/255.0.0.0 or J|@a|b|c|d.* and I@*:b:*")
	f.Fuzz(func(t *testing.T, expr string) {
		matcher, err := Compile(value.Str(expr), "compound", Options{Nodegroups: groups})
		if err != nil {
			return
		}
		expanded, _, _ := ExpandNodegroup(value.Str(expr), "compound", groups)
		opposite, err := Compile(value.Str("not ( "+value.Text(expanded)+" )"), "compound", Options{})
		if err != nil {
			if !strings.Contains(err.Error(), "more than") {
				t.Fatal(err)
			}
			return
		}
		for _, m := range minions {
			// A regular expression that runs out of time matches nothing, and so may differ between runs.
			if matcher.Match(m) == opposite.Match(m) && !strings.ContainsAny(expr, "EPJ") {
				t.Errorf("%s is named by both or neither of the target and its opposite", m.ID)
			}
		}
	})
}

// A glob agrees with the plain recursive reading of its stars.
func FuzzGlob(f *testing.F) {
	f.Add("*a?*é*", "xaayéz")
	f.Add("[!a-c]*[]x]", "d]")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		before, after, starred := strings.Cut(pattern, "*")
		if !starred || strings.Contains(before, "[") || len(pattern)+len(name) > 200 {
			return
		}
		want, characters := false, []rune(name)
		for end := range len(characters) + 1 {
			for start := end; start <= len(characters) && !want && Glob(before, string(characters[:end])); start++ {
				want = Glob(after, string(characters[start:]))
			}
		}
		if got := Glob(pattern, name); got != want {
			t.Errorf("got %v", got)
		}
	})
}
