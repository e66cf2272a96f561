package execute

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/value"
)

const (
	slotPrefix = "__slot__:salt:"
	// slotDepth reaches a value in a map in a list that is an argument.
	slotDepth = 3
)

// slot is `__slot__:salt:function(arguments).path ~ suffix`.
type slot struct {
	Invocation
	path, suffix string
}

func holdsSlot(v value.Value, depth int) bool {
	if text, ok := v.(value.Str); ok || depth == 0 {
		return strings.HasPrefix(string(text), slotPrefix)
	}
	d, _ := v.(*value.Dict)
	for _, item := range d.All() {
		if holdsSlot(item, depth-1) {
			return true
		}
	}
	items, _ := value.AsItems(v)
	return slices.ContainsFunc(items, func(item value.Value) bool { return holdsSlot(item, depth-1) })
}

// parseSlot reads a slot. As in Salt, every argument is text, and spaces count only within quotes.
func parseSlot(text string) (s slot, ok bool) {
	text, isSlot := strings.CutPrefix(text, slotPrefix)
	name, rest, opened := strings.Cut(text, "(")
	if !isSlot || !opened {
		return s, false
	}
	s.Name, s.Kwargs = strings.TrimSpace(name), value.NewDict()
	var word []byte
	var key string
	var quote byte
	for i, depth := 0, 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\\' && i+1 < len(rest) && (quote == 0 || rest[i+1] == quote || rest[i+1] == c):
			i++
			word = append(word, rest[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote = c
		case c == '=' && depth == 0:
			key, word = string(word), nil
		case (c == ',' || c == ')') && depth == 0:
			s.addArgument(key, word)
			if key, word = "", nil; c == ')' {
				path, suffix, _ := strings.Cut(rest[i+1:], "~")
				s.path, s.suffix = strings.TrimPrefix(strings.TrimSpace(path), "."), strings.TrimSpace(suffix)
				return s, true
			}
		case c != ' ' && c != '\t' && c != '\n':
			depth += strings.Count("([{", string(c)) - strings.Count(")]}", string(c))
			word = append(word, c)
		}
	}
	return s, false
}

func (s *slot) addArgument(key string, word []byte) {
	if key != "" {
		s.Kwargs.SetStr(key, string(word))
	} else if len(word) > 0 {
		s.Args = append(s.Args, value.Str(word))
	}
}

// fillSlots replaces each slot among arguments with what its function returns now.
func (o *Options) fillSlots(ctx context.Context, arguments *value.Dict) (*value.Dict, error) {
	if !holdsSlot(arguments, slotDepth) {
		return arguments, nil
	}
	return value.RequireDict(mapText(arguments, slotDepth, func(text string) (value.Value, error) {
		s, ok := parseSlot(text)
		if !ok {
			return value.FromRaw(text), nil
		}
		returned, err := o.Run.Functions.Call(ctx, s.Name, s.Args, s.Kwargs)
		if err != nil {
			return nil, fmt.Errorf("The slot that calls %s failed: %w", s.Name, err)
		}
		if s.path != "" {
			returned, _ = value.Traverse(returned, s.path, ".")
		}
		if start, isText := returned.(value.Str); isText {
			returned = start + value.Str(s.suffix)
		}
		return returned, nil
	}))
}
