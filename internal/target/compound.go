package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"brine/internal/value"
)

const maxNesting = 200

func (c *compiler) compound(expr value.Value) (predicate, error) {
	words, err := expandWords(split(expr, strings.Fields), c.Nodegroups)
	if err != nil {
		return nil, err
	}
	p := parser{compiler: c, words: words}
	test, err := p.or()
	if err == nil && len(p.words) > 0 {
		err = fmt.Errorf("expected 'and' or 'or' before '%s'", p.words[0])
	}
	if err != nil {
		return nil, fmt.Errorf("invalid compound target '%.200s': %w", strings.Join(words, " "), err)
	}
	return test, nil
}

// parser follows Python's precedence: not, then and, then or.
type parser struct {
	*compiler
	words []string
	depth int
}

func (p *parser) at(word string) bool { return len(p.words) > 0 && p.words[0] == word }

func (p *parser) take(word string) bool {
	if !p.at(word) {
		return false
	}
	p.words = p.words[1:]
	return true
}

// series parses one operand, and another for as long as more reports an operator.
func series(operand func() (predicate, error), more func() bool) ([]predicate, error) {
	var tests []predicate
	for again := true; again; again = more() {
		test, err := operand()
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return tests, nil
}

func (p *parser) or() (predicate, error) {
	tests, err := series(p.and, func() bool { return p.take("or") })
	return func(m Minion) bool {
		return slices.ContainsFunc(tests, func(test predicate) bool { return test(m) })
	}, err
}

// and reads "a not b" as "a and not b".
func (p *parser) and() (predicate, error) {
	tests, err := series(p.operand, func() bool { return p.take("and") || p.at("not") })
	return func(m Minion) bool {
		return !slices.ContainsFunc(tests, func(test predicate) bool { return !test(m) })
	}, err
}

func (p *parser) operand() (predicate, error) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return nil, fmt.Errorf("it is nested more than %d deep", maxNesting)
	case len(p.words) == 0:
		return nil, errors.New("it ends where a target is expected")
	case p.take("not"):
		if p.at("not") {
			return nil, errors.New("'not' follows 'not'")
		}
		listed := p.matcher.listed
		test, err := p.operand()
		p.matcher.listed = listed
		return func(m Minion) bool { return !test(m) }, err
	case p.take("("):
		test, err := p.or()
		if err == nil && !p.take(")") {
			err = errors.New("expected ')', with spaces around it")
		}
		return test, err
	case isOperator(p.words[0]):
		return nil, fmt.Errorf("expected a target before '%s'", p.words[0])
	}
	word := p.words[0]
	p.words = p.words[1:]
	kind, delimiter, pattern := parseWord(word)
	return p.compile(value.Str(pattern), kind, delimiter)
}

func isOperator(word string) bool {
	return word == "and" || word == "or" || word == "not" || word == "(" || word == ")"
}

// parseWord splits a word such as G@os:Debian or I|@a|b.
func parseWord(word string) (kind, delimiter, pattern string) {
	const letters = "GPIJLSERTM" // the first four may name a delimiter
	kinds := [len(letters)]string{"grain", "grain_pcre", "pillar", "pillar_pcre", "list", "ipcidr", "pcre", "range", "resource", "managing_minion"}
	if len(word) < 3 || !strings.Contains(letters, word[:1]) {
		return "glob", "", word
	}
	i := strings.Index(letters, word[:1])
	_, size := utf8.DecodeRuneInString(word[1:])
	if pattern, ok := strings.CutPrefix(word[1+size:], "@"); ok && i < 4 && pattern != "" {
		return kinds[i], word[1 : 1+size], pattern
	}
	if word[1] == '@' {
		return kinds[i], ":", word[2:]
	}
	return "glob", "", word
}
