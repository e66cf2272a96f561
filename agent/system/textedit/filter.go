package textedit

import (
	"strings"

	"brine/internal/pyre"
	"brine/internal/target"
	"brine/internal/value"
)

// Filter is include_pat and exclude_pat: each a glob, a regular expression after E@, or a list of those.
type Filter struct{ include, exclude []func(string) (bool, error) }

// NewFilter compiles the patterns. Either may be None.
func NewFilter(include, exclude value.Value) (f Filter, err error) {
	if f.include, err = matchers(include); err == nil {
		f.exclude, err = matchers(exclude)
	}
	return f, err
}

func matchers(given value.Value) (all []func(string) (bool, error), err error) {
	patterns := value.Strings(given)
	if _, isList := value.AsItems(given); !isList && value.Truthy(given) {
		patterns = []string{value.Text(given)}
	}
	for _, pattern := range patterns {
		expression, isRegex := strings.CutPrefix(pattern, "E@")
		if !isRegex {
			all = append(all, func(path string) (bool, error) { return target.Glob(pattern, path), nil })
			continue
		}
		compiled, err := pyre.Compile(expression, 0)
		if err != nil {
			return nil, err
		}
		all = append(all, func(path string) (bool, error) {
			match, err := compiled.Search(path)
			return match != nil, err
		})
	}
	return all, nil
}

// Passes reports whether a path is included and not excluded.
func (f Filter) Passes(path string) (bool, error) {
	for _, matches := range f.exclude {
		if excluded, err := matches(path); excluded || err != nil {
			return false, err
		}
	}
	for _, matches := range f.include {
		if included, err := matches(path); included || err != nil {
			return included, err
		}
	}
	return len(f.include) == 0, nil
}
