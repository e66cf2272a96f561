package target

import (
	"strings"
	"unicode/utf8"
)

// Glob is Python's fnmatch: * and ? match any character, slashes included,
// [a-z] and [!a-z] match sets, and a backslash is not special.
func Glob(pattern, name string) bool {
	var retryPattern, retryName string
	starred := false
	for pattern != "" || name != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			if rest == "" {
				return true
			}
			pattern, retryPattern, retryName, starred = rest, rest, name, true
			continue
		}
		if c, size := utf8.DecodeRuneInString(name); pattern != "" && name != "" {
			if rest, ok := matchCharacter(pattern, c); ok {
				pattern, name = rest, name[size:]
				continue
			}
		}
		if !starred || retryName == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(retryName)
		retryName = retryName[size:]
		pattern, name = retryPattern, retryName
	}
	return true
}

// HasWildcard reports whether pattern can match anything but itself.
func HasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

func matchCharacter(pattern string, c rune) (rest string, ok bool) {
	first, size := utf8.DecodeRuneInString(pattern)
	if first == '[' {
		set, negated := strings.CutPrefix(pattern[1:], "!")
		// A bracket right at the start is a member, not the end.
		if set != "" && strings.Contains(set[1:], "]") {
			end := 1 + strings.Index(set[1:], "]")
			return set[end+1:], inSet([]rune(set[:end]), c) != negated
		}
	}
	return pattern[size:], first == '?' || first == c
}

func inSet(set []rune, c rune) bool {
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			high = set[i+2]
			i += 2
		}
		if low <= c && c <= high {
			return true
		}
	}
	return false
}
