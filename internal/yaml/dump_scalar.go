package yaml

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"brine/internal/value"
)

const (
	maxSimpleKey    = 128
	bytesPerLine    = 57 // 76 characters of base64
	lineBreaks      = "\n\r\u0085\u2028\u2029"
	escapable       = "\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029"
	escapedAsLetter = `0abtnvfre"\N_LP`
)

func isBreak(c rune) bool { return strings.ContainsRune(lineBreaks, c) }

func isSimpleKey(key value.Value) bool {
	switch key := key.(type) {
	case value.Str:
		return len(key) <= maxSimpleKey && !strings.ContainsAny(string(key), lineBreaks)
	case value.Bytes:
		return len(key) == 0
	case value.Tuple:
		return len(key) == 0
	}
	return true
}

func (d *dumper) scalar(v value.Value, simpleKey bool) {
	defer d.restoreIndent(d.indent)
	d.deepenFlow()
	switch v := v.(type) {
	case nil:
		d.indicator("null", spaceBefore)
	case value.Bool, value.Int, value.BigInt:
		d.indicator(strings.ToLower(value.Repr(v)), spaceBefore)
	case value.Float:
		d.indicator(spellFloat(v), spaceBefore)
	case value.Bytes:
		d.binary([]byte(v))
	case value.Str:
		d.text(string(v), !simpleKey)
	default:
		d.indicator("NULL", spaceBefore)
	}
}

func spellFloat(f value.Float) string {
	text := value.Repr(f)
	switch {
	case strings.HasSuffix(text, "inf"):
		return strings.Replace(text, "inf", ".inf", 1)
	case text == "nan":
		return ".nan"
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}

func (d *dumper) binary(data []byte) {
	d.indicator("!!binary", spaceBefore)
	var lines []string
	for chunk := range slices.Chunk(data, bytesPerLine) {
		lines = append(lines, base64.StdEncoding.EncodeToString(chunk))
	}
	if d.flowLevel > 0 || len(lines) == 0 {
		d.doubleQuoted([]rune(strings.Join(append(lines, ""), "\n")), false)
		return
	}
	d.indicator("|", spaceBefore)
	d.lineBreak('\n')
	for _, line := range lines {
		d.newLine()
		d.put(line)
		d.lineBreak('\n')
	}
}

func (d *dumper) text(text string, mayWrap bool) {
	switch runes := []rune(text); {
	case d.needsEscapes(runes):
		d.doubleQuoted(runes, mayWrap)
	case needsQuotes(text, d.flowLevel > 0):
		d.indicator("'", spaceBefore)
		d.folded(runes, mayWrap, true)
		d.indicator("'", 0)
	default:
		d.indicator("", spaceBefore)
		d.folded(runes, mayWrap, false)
	}
}

// printable follows libyaml, which escapes everything beyond the basic plane.
func (d *dumper) printable(c rune) bool {
	return c == '\n' || c >= ' ' && c <= '~' || !d.ASCII && c >= 0xa0 && c <= 0xfffd && c != 0xfeff
}

func (d *dumper) needsEscapes(text []rune) bool {
	for i, c := range text {
		if !d.printable(c) || i > 0 && (c == ' ' && isBreak(text[i-1]) || isBreak(c) && text[i-1] == ' ') {
			return true
		}
	}
	return false
}

func needsQuotes(text string, inFlow bool) bool {
	if impliedTag(text) != "!!str" || text == "=" || text == "<<" || dateForm().MatchString(text) {
		return true
	}
	padded := text + " "
	return strings.ContainsAny(text[:1], " #,[]{}&*!|>'\"%@`") || strings.HasSuffix(text, " ") ||
		strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...") ||
		strings.HasPrefix(padded, "- ") || strings.HasPrefix(padded, "? ") ||
		strings.Contains(padded, ": ") || strings.Contains(text, " #") ||
		strings.ContainsAny(text, lineBreaks) || inFlow && strings.ContainsAny(text, ",?[]{}:")
}

// wrapsAt reports whether the space at i may stand for a line break.
func (d *dumper) wrapsAt(text []rune, i int) bool {
	return text[i] == ' ' && d.pastWidth() && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// folded writes the inside of a plain or single-quoted scalar.
func (d *dumper) folded(text []rune, mayWrap, quoted bool) {
	afterBreak := false
	for i, c := range text {
		switch {
		case mayWrap && d.wrapsAt(text, i) && text[i+1] != ' ':
			d.newLine()
		case isBreak(c):
			if !afterBreak && c == '\n' {
				d.lineBreak('\n')
			}
			d.lineBreak(c)
		default:
			if afterBreak {
				d.newLine()
			}
			if quoted && c == '\'' {
				d.putRune(c)
			}
			d.putRune(c)
			d.spaced, d.indenting = false, false
		}
		afterBreak = isBreak(c)
	}
	if afterBreak {
		d.newLine()
	}
}

func (d *dumper) doubleQuoted(text []rune, mayWrap bool) {
	d.indicator(`"`, spaceBefore)
	for i, c := range text {
		switch {
		case !d.printable(c) || isBreak(c) || c == '"' || c == '\\':
			d.put(escape(c))
		case mayWrap && d.wrapsAt(text, i):
			d.newLine()
			if text[i+1] == ' ' {
				d.put(`\`)
			}
		default:
			d.putRune(c)
		}
	}
	d.indicator(`"`, 0)
}

func escape(c rune) string {
	switch i := slices.Index([]rune(escapable), c); {
	case i >= 0:
		return `\` + escapedAsLetter[i:i+1]
	case c <= 0xff:
		return fmt.Sprintf(`\x%02X`, c)
	case c <= 0xffff:
		return fmt.Sprintf(`\u%04X`, c)
	}
	return fmt.Sprintf(`\U%08X`, c)
}
