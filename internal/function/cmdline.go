package function

import (
	"slices"
	"strings"
	"unicode"

	"brine/internal/value"
	"brine/internal/yaml"
)

const kwargMarker = "__kwarg__"

// ParseArgs turns the words of a command line into a job's argument list: each is typed as
// YAML, and those of the form key=value gather in a last `{__kwarg__: true}` map. The values
// of the keys in noParse stay text.
func ParseArgs(words []string, noParse ...string) []value.Value {
	var args []value.Value
	kwargs := value.NewDict()
	for _, word := range words {
		key, text, isKeyword := cutKeyword(word)
		switch {
		case isKeyword && slices.Contains(noParse, key):
			kwargs.Set(key, value.FromRaw(text))
		case isKeyword:
			kwargs.Set(key, ParseArg(text))
		case isJobID(word):
			args = append(args, value.Str(word))
		default:
			args = append(args, ParseArg(word))
		}
	}
	return JoinArgs(args, kwargs)
}

// JoinArgs makes a job's argument list. kwargs may be nil.
func JoinArgs(args []value.Value, kwargs *value.Dict) []value.Value {
	if kwargs.Len() == 0 {
		return args
	}
	return append(slices.Clip(args), value.NewDict().Set(kwargMarker, value.Bool(true)).Update(kwargs))
}

// SplitArgs parts a job's argument list. As on a Salt minion, text of the form key=value is
// a keyword too, and other text is left as it is.
func SplitArgs(arg []value.Value) (args []value.Value, kwargs *value.Dict) {
	kwargs = value.NewDict()
	for _, item := range arg {
		switch item := item.(type) {
		case *value.Dict:
			if marked, _ := item.Get(kwargMarker).(value.Bool); marked {
				kwargs.Update(item).Delete(kwargMarker)
				continue
			}
		case Positional:
			args = append(args, value.Str(item))
			continue
		case value.Str:
			if key, text, ok := cutKeyword(string(item)); ok {
				kwargs.Set(key, ParseArg(text))
				continue
			}
		}
		args = append(args, item)
	}
	return args, kwargs
}

// ParseArg types one word as Salt does: as YAML, unless that would lose what was typed.
func ParseArg(word string) value.Value {
	literal := value.FromRaw(word)
	trimmed := strings.TrimSpace(word)
	switch {
	case word == "None":
		return nil
	case trimmed == "" || trimmed == "---" || trimmed == "..." || word == "|" || word == "!",
		strings.ContainsAny(word, "\t\r\n"),
		strings.Contains(word, "_") && strings.Trim(trimmed, "0123456789_") == "":
		return literal
	}
	parsed, err := yaml.Load([]byte(word))
	if err != nil {
		return literal
	}
	keep := true
	switch parsed.(type) {
	case nil, value.Str:
		keep = !strings.Contains(word, "#")
	case *value.Dict:
		// Salt takes any map or list from a word with a # in it, which turns `echo a: b # c` into data.
		keep = word[0] == '{'
	case *value.List:
		keep = word[0] == '['
	case value.Bytes:
		keep = false
	}
	if keep {
		return parsed
	}
	return literal
}

func cutKeyword(word string) (key, text string, ok bool) {
	key, text, ok = strings.Cut(word, "=")
	text = strings.TrimSuffix(text, "\n")
	if !ok || key == "" || strings.HasPrefix(text, "=") || strings.Contains(text, "\n") {
		return "", "", false
	}
	for i, c := range key {
		if !unicode.IsLetter(c) && c != '_' && (i == 0 || !unicode.IsDigit(c) && c != '.' && c != '-') {
			return "", "", false
		}
	}
	return key, text, true
}

// isJobID recognises the twenty digits that would not survive as a number.
func isJobID(word string) bool {
	return len(word) == 20 && strings.Trim(word, "0123456789") == ""
}
