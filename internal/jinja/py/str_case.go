package py

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func isASCII(text string) bool { return all(text, func(r rune) bool { return r < utf8.RuneSelf }) }

func all(text string, test func(rune) bool) bool { return strings.TrimLeftFunc(text, test) == "" }

// Upper is Python's upper, in which ß becomes SS.
func Upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

// Lower is Python's lower.
func Lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

// Capitalize is Python's capitalize.
func Capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToTitle(first)) + Lower(text[size:])
}

func isCased(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) || unicode.IsTitle(r) }

func title(text string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		convert := unicode.ToTitle
		if inWord {
			convert = unicode.ToLower
		}
		inWord = isCased(r)
		return convert(r)
	}, text)
}

func swapCase(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, text)
}

func defineCases(t Table) {
	for name, convert := range map[string]func(string) string{
		"upper": Upper, "lower": Lower, "capitalize": Capitalize, "title": title, "swapcase": swapCase,
		"casefold": func(text string) string { return cases.Fold().String(text) },
	} {
		t.Def(name, "", func(c Call) Value { return Like(c.Self, convert(c.SelfText())) })
	}
	each := func(test func(rune) bool) func(string) bool {
		return func(text string) bool { return text != "" && all(text, test) }
	}
	already := func(convert func(string) string) func(string) bool {
		return func(text string) bool { return strings.ContainsFunc(text, isCased) && convert(text) == text }
	}
	for name, test := range map[string]func(string) bool{
		"isalpha": each(unicode.IsLetter), "isdecimal": each(unicode.IsDigit), "isnumeric": each(unicode.IsNumber),
		"isdigit": each(func(r rune) bool {
			return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", r)
		}),
		"isalnum": each(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
		"isspace": each(syntax.IsSpace), "isascii": isASCII,
		"islower": already(Lower), "isupper": already(Upper), "istitle": already(title),
		"isprintable":  func(text string) bool { return all(text, unicode.IsPrint) },
		"isidentifier": isIdentifier,
	} {
		t.Def(name, "", func(c Call) Value { return value.Bool(test(c.SelfText())) })
	}
}

func isIdentifier(text string) bool {
	first, size := utf8.DecodeRuneInString(text)
	return size > 0 && !unicode.IsDigit(first) && all(text, IsWordRune)
}

// IsWordRune is the \w of Python's patterns.
func IsWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }
