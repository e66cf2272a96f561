package output

import (
	"slices"
	"strings"

	"brine/internal/value"
)

// keys draws a map from a key folder to its ids, or to a detail for each id.
func (p painter) keys(data value.Value) (string, bool) {
	groups := map[string]struct {
		title         string
		heading, item color
	}{
		"minions":          {"Accepted Keys:", lightGreen, green},
		"minions_denied":   {"Denied Keys:", lightMagenta, magenta},
		"minions_pre":      {"Unaccepted Keys:", lightRed, red},
		"minions_rejected": {"Rejected Keys:", lightBlue, blue},
		"local":            {"Local Keys:", lightMagenta, magenta},
	}
	folders, ok := data.(*value.Dict)
	var lines []string
	for _, folder := range sortedKeys(folders) {
		name := value.Text(folder)
		group, known := groups[name]
		if !known {
			return "", false
		}
		lines = append(lines, p.paint(group.heading, group.title))
		for _, id := range slices.Sorted(slices.Values(value.Strings(folders.Get(name)))) {
			lines = append(lines, p.paint(group.item, id))
		}
		for _, id := range sortedKeys(folders.Dict(name)) {
			detail, _ := folders.Dict(name).LookupKey(id)
			lines = append(lines, p.paint(group.item, value.Text(id)+":  "+value.Text(detail)))
		}
	}
	return strings.Join(lines, "\n"), ok
}
