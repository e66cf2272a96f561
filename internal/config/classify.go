package config

import (
	"maps"
	"slices"
	"strings"

	"brine/internal/target"
	"brine/internal/value"
)

// classify makes a notice or a refusal of each written setting that brine does not honour.
func (r *reader) classify() {
	var elsewhere *value.Dict // the other role's settings, read only if needed
	for name, v := range r.written.All() {
		key := value.Text(name)
		if r.isDefault(key, v) {
			continue
		}
		if reason := r.unsafeToIgnore(key, v); reason != "" {
			r.refuseLack(key, "brine does not honour this setting and will not start with it: %s", reason)
			continue
		}
		if r.read[key] || isHarmless(key) {
			continue
		}
		if r.defaults.Has(key) || slices.Contains(strings.Fields(withoutDefault), key) {
			r.noticeLack(key, "brine does not honour this setting")
			continue
		}
		if elsewhere == nil {
			elsewhere = saltDefaults(r.otherRole())
		}
		if !elsewhere.Has(key) {
			r.suggest(key)
		} else if !value.Equal(elsewhere.Get(key), v) {
			r.notice(key, "this is a setting of the %s; brine's %s does not honour it", r.otherRole(), r.role)
		}
	}
}

func (r *reader) otherRole() string {
	if r.role == roleMaster {
		return roleMinion
	}
	return roleMaster
}

func (r *reader) isDefault(key string, v value.Value) bool {
	if dict, ok := v.(*value.Dict); ok && key == "ssl" && dict.Len() == 0 {
		return false // this turns TLS on
	}
	usual := r.defaults.Get(key)
	return v == nil || value.Equal(v, usual) || !value.Truthy(v) && !value.Truthy(usual)
}

func isHarmless(key string) bool {
	return slices.ContainsFunc(strings.Fields(harmless), func(glob string) bool { return target.Glob(glob, key) })
}

// suggest names a setting that key resembles. Any other key is the operator's own, for config.get.
func (r *reader) suggest(key string) {
	if r.read["brine:"+key] {
		r.notice(key, "this setting has no effect here; indent it under brine:")
		return
	}
	known := slices.Concat(slices.Sorted(maps.Keys(r.read)), value.Strings(value.Tuple(r.defaults.Keys())), strings.Fields(withoutDefault))
	if meant := nearest(key, known); meant != "" {
		r.notice(key, "this is not a setting; did you mean %s?", meant)
	}
}

// nearest returns the name that is a slip of the fingers away from key, or "".
func nearest(key string, names []string) string {
	key = strings.ToLower(strings.ReplaceAll(key, "-", "_"))
	best, limit := "", min(2, len(key)/5)
	for _, name := range names {
		if len(name) > len(key)+limit || len(key) > len(name)+limit {
			continue
		}
		if distance := editDistance(key, name); distance <= limit {
			best, limit = name, distance-1
		}
	}
	return best
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			switch {
			case i == 0 || j == 0:
				rows[i][j] = i + j
			case a[i-1] == b[j-1]:
				rows[i][j] = rows[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				rows[i][j] = 1 + min(rows[i-2][j-2], rows[i-1][j], rows[i][j-1])
			default:
				rows[i][j] = 1 + min(rows[i-1][j-1], rows[i-1][j], rows[i][j-1])
			}
		}
	}
	return rows[len(a)][len(b)]
}
