package yaml

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	parser "go.yaml.in/yaml/v4"

	"brine/internal/value"
)

// Python refuses longer integers too, since converting them takes quadratic time.
const maxDigits = 4300

// The forms of YAML 1.1, as PyYAML narrows them.
var (
	intForm   = lazyPattern(`[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)`)
	floatForm = lazyPattern(`([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)`)
	dateForm = lazyPattern(`\d{4}-\d\d-\d\d` +
		`|\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) })
}

// impliedTag is the type of text when it is written without quotes.
func impliedTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return "!!bool"
	}
	switch {
	case !strings.ContainsRune("+-.0123456789", rune(text[0])):
		return "!!str"
	case intForm().MatchString(text):
		return "!!int"
	case floatForm().MatchString(text):
		return "!!float"
	}
	return "!!str"
}

func scalar(node *parser.Node, tag string) (value.Value, error) {
	text := node.Value
	if tag == "" {
		if node.Style != 0 {
			return value.Str(text), nil
		}
		tag = impliedTag(text)
	}
	var v value.Value
	ok := true
	switch tag {
	case "!!null":
	case "!!str", "!!timestamp", "!!python/unicode":
		v = value.Str(text)
	case "!!bool":
		v, ok = parseBool(text)
	case "!!int":
		v, ok = parseInt(text)
	case "!!float":
		v, ok = parseFloat(text)
	case "!!binary":
		v, ok = parseBinary(text)
	default:
		return nil, unknownTag(node, tag)
	}
	if !ok {
		return nil, fault(node, "%.40q is not a valid %s; quote it if it is text", text, tag[2:])
	}
	return v, nil
}

func parseBool(text string) (value.Value, bool) {
	switch strings.ToLower(text) {
	case "yes", "true", "on":
		return value.Bool(true), true
	case "no", "false", "off":
		return value.Bool(false), true
	}
	return nil, false
}

func cutSign(text string) (digits string, negative bool) {
	text = strings.ReplaceAll(text, "_", "")
	if digits, negative = strings.CutPrefix(text, "-"); negative {
		return digits, true
	}
	return strings.TrimPrefix(text, "+"), false
}

func parseInt(text string) (value.Value, bool) {
	if len(text) > maxDigits {
		return nil, false
	}
	// File modes such as 0644 are read as decimal; only a signed number is ever octal.
	if strings.HasPrefix(text, "0") && !strings.HasPrefix(text, "0b") && !strings.HasPrefix(text, "0x") {
		if text = strings.TrimLeft(text, "0"); text == "" {
			return value.Int(0), true
		}
	}
	digits, negative := cutSign(text)
	n, part := new(big.Int), new(big.Int)
	base := 0 // by prefix
	if strings.Contains(digits, ":") {
		base = 10
	}
	for place := range strings.SplitSeq(digits, ":") {
		if _, ok := part.SetString(place, base); !ok {
			return nil, false
		}
		n.Mul(n, big.NewInt(60)).Add(n, part)
	}
	if negative {
		n.Neg(n)
	}
	return value.FromBig(n), true
}

func parseFloat(text string) (value.Value, bool) {
	digits, negative := cutSign(strings.ToLower(text))
	total := 0.0
	switch digits {
	case ".nan":
		return value.Float(math.NaN()), true
	case ".inf":
		total = math.Inf(1)
	default:
		for place := range strings.SplitSeq(digits, ":") {
			part, err := strconv.ParseFloat(place, 64)
			if err != nil && !errors.Is(err, strconv.ErrRange) {
				return nil, false
			}
			total = total*60 + part
		}
	}
	if negative {
		total = -total
	}
	return value.Float(total), true
}

func parseBinary(text string) (value.Value, bool) {
	text = strings.TrimRight(strings.Join(strings.Fields(text), ""), "=")
	data, err := base64.RawStdEncoding.DecodeString(text)
	return value.Bytes(data), err == nil
}
