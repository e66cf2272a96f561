package target

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/value"
)

// Groups that each name another twice double in size at every step.
const maxWords, maxBytes = 100_000, 64 << 20

// ExpandNodegroup returns the target and type that Salt's client publishes.
// Minions need not know the master's nodegroups, so a nodegroup, or a compound
// target that names one, goes out as compound text. Other kinds pass unchanged.
func ExpandNodegroup(expr value.Value, kind string, nodegroups *value.Dict) (value.Value, string, error) {
	var words []string
	switch kind {
	case "nodegroup":
		words = []string{"N@" + asText(expr)}
	case "compound":
		words = split(expr, strings.Fields)
	default:
		return expr, kind, nil
	}
	words, err := expandWords(words, nodegroups)
	return value.Str(strings.Join(words, " ")), "compound", err
}

func expandWords(words []string, nodegroups *value.Dict) ([]string, error) {
	e := expansion{groups: nodegroups}
	err := e.add(words)
	return e.words, err
}

type expansion struct {
	groups *value.Dict
	open   []string // the groups being expanded, outermost first
	words  []string
	bytes  int // of the groups that are lists of names
}

func groupName(word string) (string, bool) {
	name, ok := strings.CutPrefix(word, "N@")
	return name, ok && name != ""
}

func (e *expansion) add(words []string) error {
	for _, word := range words {
		if len(e.words) >= maxWords {
			return fmt.Errorf("the target has more than %d words", maxWords)
		}
		name, isGroup := groupName(word)
		if !isGroup {
			e.words = append(e.words, word)
		} else if err := e.addGroup(name); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) addGroup(name string) error {
	definition := e.groups.Get(name)
	switch {
	case definition == nil:
		return fmt.Errorf("Node group %s unavailable in the nodegroups setting", name)
	case slices.Contains(e.open, name):
		return fmt.Errorf("node group %s contains itself", name)
	}
	words := split(definition, strings.Fields)
	if !slices.ContainsFunc(words, isExpression) {
		e.words = append(e.words, joinNames(words))
		if e.bytes += len(e.words[len(e.words)-1]); e.bytes > maxBytes {
			return fmt.Errorf("the target's node groups come to more than %d MiB", maxBytes>>20)
		}
		return nil
	}
	// Like Salt, leave an outermost group that names no other without parentheses.
	if len(e.open) > 0 || slices.ContainsFunc(words, func(word string) bool { _, ok := groupName(word); return ok }) {
		words = slices.Concat([]string{"("}, words, []string{")"})
	}
	e.open = append(e.open, name)
	defer func() { e.open = e.open[:len(e.open)-1] }()
	return e.add(words)
}

func isExpression(word string) bool {
	hasKind := len(word) > 1 && word[1] == '@' && word[0] >= 'A' && word[0] <= 'Z'
	return hasKind || isOperator(word) || strings.Contains(word, "*")
}

// joinNames makes one word of a group that is only names: a list, or a regular expression if it looks like one.
func joinNames(names []string) string {
	joined := strings.Join(names, ",")
	if strings.ContainsAny(joined, `([{\?}])`) {
		return "E@" + joined
	}
	return "L@" + joined
}
