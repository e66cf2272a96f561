package value

import (
	"strconv"
	"strings"
)

// Traverse follows a path such as "users:0:name" through maps and lists, as
// Salt's pillar.get does. An empty delimiter means ":".
func Traverse(data Value, path, delimiter string) (Value, bool) {
	if delimiter == "" {
		delimiter = ":"
	}
	for step := range strings.SplitSeq(path, delimiter) {
		var found bool
		if data, found = descend(data, Str(step)); !found {
			return nil, false
		}
	}
	return data, true
}

// TraverseKeys is Traverse for a path that is already split, and whose keys need not be text.
func TraverseKeys(data Value, path []Value) (Value, bool) {
	for _, step := range path {
		var found bool
		if data, found = descend(data, step); !found {
			return nil, false
		}
	}
	return data, true
}

func descend(data, step Value) (Value, bool) {
	if CheckKey(step) != nil {
		return nil, false
	}
	if items, ok := AsItems(data); ok {
		return descendList(items, step)
	}
	dict, _ := data.(*Dict)
	if v, ok := dict.LookupKey(step); ok {
		return v, true
	}
	if text, ok := step.(Str); ok {
		return dict.LookupKey(typedKey(string(text)))
	}
	return nil, false
}

// descendList prefers a key of a map in the list to a position in it.
func descendList(items []Value, step Value) (Value, bool) {
	if text, ok := step.(Str); ok {
		if n, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			step = Int(n)
		}
	}
	for _, item := range items {
		dict, _ := item.(*Dict)
		if v, ok := dict.LookupKey(step); ok {
			return v, true
		}
	}
	index, ok := step.(Int)
	if index < 0 {
		index += Int(len(items))
	}
	if !ok || index < 0 || int(index) >= len(items) {
		return nil, false
	}
	return items[index], true
}

// typedKey is the key that YAML makes of text, so that "ports:80" finds the number 80.
func typedKey(text string) Value {
	text = strings.TrimSpace(text)
	switch text {
	case "None", "null", "Null", "NULL", "~":
		return nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return Bool(true)
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return Bool(false)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {
		return Float(f)
	}
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return Str(text[1:last])
	}
	return Str(text)
}
