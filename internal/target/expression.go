package target

import "brine/internal/pyre"

// GlobOrRegexp returns a test that accepts what pattern matches whole, read either way.
// Salt filters event tags and the grains blacklist like this.
func GlobOrRegexp(pattern string) func(text string) bool {
	compiled, err := pyre.Compile(pattern, 0)
	return func(text string) bool {
		if matched := text == pattern || Glob(pattern, text); matched || err != nil {
			return matched
		}
		match, _ := compiled.FullMatch(text)
		return match != nil
	}
}
