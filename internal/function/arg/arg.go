// Package arg has short names for the commonest kinds of parameter.
package arg

import (
	"strings"

	"brine/internal/function"
	"brine/internal/value"
)

// Text is text that must be given.
func Text(name string) function.Param { return function.Required(name, function.Text) }

// TextOr is text with a default.
func TextOr(name, fallback string) function.Param {
	return function.Optional(name, function.Text, value.Str(fallback))
}

// MaybeText is text that defaults to None.
func MaybeText(name string) function.Param { return function.Optional(name, function.Text, nil) }

// IntOr is an integer with a default.
func IntOr(name string, fallback int) function.Param {
	return function.Optional(name, function.Int, value.Int(fallback))
}

// MaybeInt is an integer that defaults to None.
func MaybeInt(name string) function.Param { return function.Optional(name, function.Int, nil) }

// Any is a value of any type that must be given.
func Any(name string) function.Param { return function.Required(name, function.Any) }

// Maybe is a value of any type that defaults to None.
func Maybe(name string) function.Param { return function.Optional(name, function.Any, nil) }

// On is a switch that defaults to True.
func On(name string) function.Param { return function.Optional(name, function.Bool, value.Bool(true)) }

// Off is a switch that defaults to False.
func Off(name string) function.Param {
	return function.Optional(name, function.Bool, value.Bool(false))
}

// Texts reads an argument that may be a list or a single item. None and False hold nothing.
func Texts(v value.Value) []string {
	if _, several := value.AsItems(v); several {
		return value.Strings(v)
	}
	if !value.Truthy(v) {
		return nil
	}
	return []string{value.Text(v)}
}

// Word reads an argument as text. None and False, which trees use for "not set", are empty.
func Word(v value.Value) string {
	if set, isSwitch := v.(value.Bool); v == nil || isSwitch && !bool(set) {
		return ""
	}
	return value.Text(v)
}

// TextOrNone is text, or None for the empty text.
func TextOrNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.FromRaw(text)
}

// Commas is Texts for items that may each hold several, with commas between.
func Commas(v value.Value) []string {
	return strings.FieldsFunc(strings.Join(Texts(v), ","), func(c rune) bool { return c == ',' })
}
