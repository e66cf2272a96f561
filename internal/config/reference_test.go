package config

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"brine/internal/value"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

// defaultsOf maps each setting that a role honours to its default, as the reference shows it.
func defaultsOf(t *testing.T, role string, read func(*reader)) map[string]string {
	t.Helper()
	r, err := newReader(t.TempDir(), role, testHost())
	if err != nil {
		t.Fatal(err)
	}
	read(r)
	shown := map[string]string{}
	for key := range r.read {
		fallback := r.defaults.Get(key)
		if own, isOwn := r.ownDefaults[key]; isOwn {
			fallback = own
		}
		if shown[key] = "unset"; fallback != nil {
			shown[key] = "`" + strings.ReplaceAll(value.Repr(fallback), "|", `\|`) + "`"
		}
	}
	return shown
}

func TestSettingsReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/settings.md", "<!-- The rest is generated: go test ./internal/config -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	onMaster, onMinion := defaultsOf(t, roleMaster, func(r *reader) { r.master() }), defaultsOf(t, roleMinion, func(r *reader) { r.minion() })
	want, _, _ := strings.Cut(string(page), marker)
	want += marker + "\n| Setting | On a master | On a minion |\n|---|---|---|\n"
	cell := func(key string, defaults map[string]string, reloaded string) string {
		if defaults[key] != "" && slices.Contains(strings.Fields(reloaded), key) {
			return defaults[key] + " ↻"
		}
		return defaults[key]
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(onMaster)), maps.Keys(onMinion))))) {
		want += fmt.Sprintf("| `%s` | %s | %s |\n", key, cell(key, onMaster, reloadedInMaster), cell(key, onMinion, reloadedInMinion))
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is stale; run go test ./internal/config -update", path)
	}
}
