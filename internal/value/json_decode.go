package value

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// Python's own limit, which keeps the conversion from taking quadratic time.
	maxJSONDigits = 4300
	maxJSONValues = 8 << 20
)

// JSONError says where a document stops being JSON, in Python's words.
type JSONError struct {
	Problem            string
	Line, Column, Char int
}

func (e *JSONError) Error() string {
	return fmt.Sprintf("%s: line %d column %d (char %d)", e.Problem, e.Line, e.Column, e.Char)
}

// DecodeJSON is Python's json.loads: maps keep their order, and NaN and Infinity are numbers.
// It skips a leading byte order mark. Its errors are *JSONError.
func DecodeJSON(text string) (Value, error) {
	p := jsonParser{text: strings.TrimPrefix(text, "\ufeff")}
	v, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.skipSpace(); p.at < len(p.text) {
		return nil, p.fail("Extra data")
	}
	return v, nil
}

type jsonParser struct {
	text       string
	at, values int
}

func (p *jsonParser) fail(problem string) error {
	before := p.text[:p.at]
	return &JSONError{
		Problem: problem,
		Line:    1 + strings.Count(before, "\n"),
		Column:  1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
		Char:    utf8.RuneCountInString(before),
	}
}

func (p *jsonParser) skipSpace() {
	for p.at < len(p.text) && strings.IndexByte(" \t\r\n", p.text[p.at]) >= 0 {
		p.at++
	}
}

// take skips space, and then token if it comes next.
func (p *jsonParser) take(token string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.text[p.at:], token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *jsonParser) value(depth int) (Value, error) {
	p.values++
	switch {
	case depth > maxJSONDepth:
		return nil, p.fail(fmt.Sprintf("Nested more than %d deep", maxJSONDepth))
	case p.values > maxJSONValues:
		return nil, p.fail(fmt.Sprintf("More than %d values", maxJSONValues))
	case p.take(`"`):
		return p.quoted()
	case p.take("{"):
		return p.object(depth)
	case p.take("["):
		return p.array(depth)
	case p.take("null"):
		return nil, nil
	case p.take("true"):
		return Bool(true), nil
	case p.take("false"):
		return Bool(false), nil
	case p.take("NaN"):
		return Float(math.NaN()), nil
	case p.take("Infinity"):
		return Float(math.Inf(1)), nil
	case p.take("-Infinity"):
		return Float(math.Inf(-1)), nil
	}
	return p.number()
}

func (p *jsonParser) object(depth int) (Value, error) {
	d := NewDict()
	for first := true; !p.take("}"); first = false {
		if !first && !p.take(",") {
			return nil, p.fail("Expecting ',' delimiter")
		}
		if !p.take(`"`) {
			return nil, p.fail("Expecting property name enclosed in double quotes")
		}
		key, err := p.quoted()
		if err != nil {
			return nil, err
		}
		if !p.take(":") {
			return nil, p.fail("Expecting ':' delimiter")
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		d.SetKey(key, item)
	}
	return d, nil
}

func (p *jsonParser) array(depth int) (Value, error) {
	list := NewList()
	for !p.take("]") {
		if len(list.Items) > 0 && !p.take(",") {
			return nil, p.fail("Expecting ',' delimiter")
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list.Append(item)
	}
	return list, nil
}

// quoted reads a string whose opening quote has been taken.
func (p *jsonParser) quoted() (Value, error) {
	start, escapes := p.at-1, false
	for ; p.at < len(p.text); p.at++ {
		switch c := p.text[p.at]; {
		case c < ' ':
			return nil, p.fail("Invalid control character at")
		case c == '\\':
			escapes = true
			p.at++
		case c == '"':
			p.at++
			literal := p.text[start:p.at]
			if !escapes && utf8.ValidString(literal) {
				return Str(strings.Clone(literal[1 : len(literal)-1])), nil
			}
			var text string
			if json.Unmarshal([]byte(literal), &text) != nil {
				p.at = start
				return nil, p.fail(`Invalid \escape in the string starting at`)
			}
			return Str(text), nil
		}
	}
	p.at = start
	return nil, p.fail("Unterminated string starting at")
}

// digitsAfter returns the end of one optional sign byte and the digits after it, or -1 if there are no digits.
func (p *jsonParser) digitsAfter(at int, signs string) int {
	if at < len(p.text) && strings.IndexByte(signs, p.text[at]) >= 0 {
		at++
	}
	end := at
	for end < len(p.text) && p.text[end] >= '0' && p.text[end] <= '9' {
		end++
	}
	if end == at {
		return -1
	}
	return end
}

func (p *jsonParser) number() (Value, error) {
	whole := p.digitsAfter(p.at, "-")
	if whole < 0 {
		return nil, p.fail("Expecting value")
	}
	if digits := strings.TrimPrefix(p.text[p.at:whole], "-"); digits[0] == '0' {
		whole -= len(digits) - 1
	}
	end := whole
	if strings.HasPrefix(p.text[end:], ".") {
		end = max(end, p.digitsAfter(end+1, ""))
	}
	if end < len(p.text) && p.text[end]|0x20 == 'e' {
		end = max(end, p.digitsAfter(end+1, "+-"))
	}
	literal := p.text[p.at:end]
	if len(literal) > maxJSONDigits {
		return nil, p.fail(fmt.Sprintf("A number has more than %d digits", maxJSONDigits))
	}
	p.at = end
	if end > whole {
		f, _ := strconv.ParseFloat(literal, 64) // out of range gives an infinity, as in Python
		return Float(f), nil
	}
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return Int(n), nil
	}
	n, _ := new(big.Int).SetString(literal, 10)
	return FromBig(n), nil
}
