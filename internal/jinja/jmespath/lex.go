package jmespath

import (
	"strconv"
	"strings"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// The kinds of token that are not spelled as themselves.
const (
	endOfQuery = "the end"
	name       = "a name"
	quotedName = "a quoted name"
	literal    = "a literal"
	number     = "a number"
)

type token struct {
	kind  string
	value value.Value
}

func lex(query string) []token {
	var tokens []token
	for query = py.TrimSpace(query); query != ""; query = py.TrimSpace(query) {
		var t token
		t, query = nextToken(query)
		tokens = append(tokens, t)
	}
	return append(tokens, token{kind: endOfQuery})
}

func nextToken(query string) (token, string) {
	const digits = "0123456789"
	for symbol := range strings.FieldsSeq("[] [? || && == != <= >= . * [ ] { } ( ) , : @ & | ! < >") {
		if rest, ok := strings.CutPrefix(query, symbol); ok {
			return token{kind: symbol}, rest
		}
	}
	switch first := rune(query[0]); {
	case strings.ContainsRune("\"'`", first):
		return quoted(query)
	case strings.ContainsRune("-"+digits, first):
		rest := strings.TrimLeft(query[1:], digits)
		n, err := strconv.Atoi(query[:len(query)-len(rest)])
		return token{number, value.Int(py.Must(n, err))}, rest
	}
	rest := strings.TrimLeftFunc(query, func(r rune) bool { return r < 0x80 && py.IsWordRune(r) })
	if len(rest) == len(query) {
		py.Raise("json_query: unknown token %s", py.Substring(query, 0, 1))
	}
	return token{name, value.Str(query[:len(query)-len(rest)])}, rest
}

func quoted(query string) (token, string) {
	quote, end := query[:1], 1
	for ; end < len(query) && query[end] != query[0]; end++ {
		if query[end] == '\\' {
			end++
		}
	}
	if end >= len(query) {
		py.Raise("json_query: unclosed %s", quote)
	}
	inside, rest := strings.ReplaceAll(query[1:end], `\`+quote, quote), query[end+1:]
	switch quote {
	case `"`:
		return token{quotedName, py.Must(value.DecodeJSON(query[:end+1]))}, rest
	case "'":
		return token{literal, value.Str(inside)}, rest
	}
	v, err := value.DecodeJSON(inside)
	if err != nil {
		// The older form of literal text has no quotes of its own.
		v = py.Must(value.DecodeJSON(`"` + strings.TrimLeft(inside, " ") + `"`))
	}
	return token{literal, v}, rest
}
