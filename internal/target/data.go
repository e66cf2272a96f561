package target

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"brine/internal/value"
)

// Every way to part keys from pattern is tried, at a cost that grows fast.
const maxDelimiters = 32

// dataQuery matches "key:key:pattern" against grains or pillar.
type dataQuery struct {
	expr, delimiter string
	compare         func(pattern, text string) bool
}

func newDataQuery(expr, kind, delimiter string) (dataQuery, error) {
	q := dataQuery{expr: expr, delimiter: delimiter, compare: Glob}
	switch {
	case !strings.Contains(expr, delimiter):
		return q, fmt.Errorf("the %s target '%s' needs a key and a value, as in key%svalue", kind, expr, delimiter)
	case strings.Count(expr, delimiter)+strings.Count(expr, ":") > 2*maxDelimiters:
		return q, fmt.Errorf("the %s target has more than %d delimiters", kind, maxDelimiters)
	case strings.HasSuffix(kind, "_exact"):
		q.compare = func(pattern, text string) bool { return pattern == text }
	case strings.HasSuffix(kind, "_pcre"):
		q.compare = regexComparison()
	}
	return q, nil
}

// regexComparison compiles each pattern once. Which part of the target is the
// pattern depends on the data, so a part that does not compile just fails to match.
func regexComparison() func(pattern, text string) bool {
	var compiled sync.Map
	return func(pattern, text string) bool {
		test, ok := compiled.Load(pattern)
		if !ok {
			matches, err := regexTest(pattern)
			if err != nil {
				matches = func(string) bool { return false }
			}
			test, _ = compiled.LoadOrStore(pattern, matches)
		}
		return test.(func(string) bool)(text)
	}
}

func (q dataQuery) match(data *value.Dict) bool { return q.subdict(data, q.expr, q.delimiter) }

// subdict tries the longest path of keys first.
func (q dataQuery) subdict(data *value.Dict, expr, delimiter string) bool {
	parts := strings.Split(expr, delimiter)
	for i := len(parts) - 1; i > 0; i-- {
		key, pattern := strings.Join(parts[:i], delimiter), strings.Join(parts[i:], delimiter)
		found, ok := value.Traverse(data, key, delimiter)
		if key == "*" {
			found, ok, pattern = data, true, expr
		}
		if ok && q.any(found, pattern) {
			return true
		}
	}
	return false
}

func (q dataQuery) any(found value.Value, pattern string) bool {
	if dict, ok := found.(*value.Dict); ok {
		return dict.Len() > 0 && q.dict(dict, pattern)
	}
	items, isList := value.AsItems(found)
	if !isList {
		return q.scalar(found, pattern)
	}
	return slices.ContainsFunc(items, func(item value.Value) bool {
		dict, ok := item.(*value.Dict)
		return ok && q.dict(dict, pattern) || q.scalar(item, pattern)
	})
}

// dict matches a key by its name, or a value below it. Past the first map Salt always splits at colons.
func (q dataQuery) dict(dict *value.Dict, pattern string) bool {
	pattern, anyKey := strings.CutPrefix(pattern, "*:")
	if pattern == "*" || dict.Has(pattern) || q.subdict(dict, pattern, ":") {
		return true
	}
	if !anyKey {
		return false
	}
	for _, v := range dict.All() {
		if q.underAnyKey(v, pattern) {
			return true
		}
	}
	return false
}

func (q dataQuery) underAnyKey(v value.Value, pattern string) bool {
	switch v := v.(type) {
	case *value.Dict:
		return q.dict(v, pattern)
	case *value.List:
		return slices.ContainsFunc(v.Items, func(item value.Value) bool { return q.scalar(item, pattern) })
	}
	return q.scalar(v, pattern)
}

func (q dataQuery) scalar(v value.Value, pattern string) bool {
	return q.compare(strings.ToLower(pattern), strings.ToLower(value.Text(v)))
}
