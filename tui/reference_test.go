package tui

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"brine/views"
)

// viewsOf names the views in which a key does something as they open on the demo's fleet.
func viewsOf(c console, b binding) string {
	var names []string
	for view := range views.ViewCount {
		if c.keys(fmt.Sprint(int(view) + 1)); b.applies(c.model) {
			names = append(names, view.String())
		}
	}
	return cmp.Or(strings.Join(names, ", "), "Where `?` shows it")
}

func TestKeyReferenceIsCurrent(t *testing.T) {
	const path, marker = "../docs/keys.md", "<!-- The rest is generated: go test ./tui -run Reference -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	c := show(t, replay(t, brineFleet), 120, 40)
	var sections []string
	rows := map[string]string{}
	for _, b := range bindings() {
		heading := b.section
		if heading == "This view" {
			heading = viewsOf(c, b)
		}
		if rows[heading] == "" {
			sections = append(sections, heading)
		}
		rows[heading] += fmt.Sprintf("| `%s` | %s |\n", cmp.Or(b.shown, b.keys[0]), b.help)
	}
	want, _, _ := strings.Cut(string(page), marker)
	want += marker + "\n| Where | Key | Does |\n|---|---|---|\n"
	for _, heading := range sections {
		want += "| " + heading + " " + strings.ReplaceAll(rows[heading], "\n|", "\n| |")
	}
	compareGolden(t, path, want)
}
