package py

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// codec is an encoding: UTF-16 if wide, and otherwise told by the last character that it has.
type codec struct {
	last          rune
	wide          bool
	bigEndian     bool
	byteOrderMark bool
}

func findCodec(name string) codec {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "utf8":
		return codec{last: unicode.MaxRune}
	case "ascii", "usascii":
		return codec{last: unicode.MaxASCII}
	case "latin1", "iso88591":
		return codec{last: unicode.MaxLatin1}
	case "utf16":
		return codec{wide: true, byteOrderMark: true}
	case "utf16le":
		return codec{wide: true}
	case "utf16be":
		return codec{wide: true, bigEndian: true}
	}
	panic(Errorf("the encoding '%s' is not supported", name))
}

// Encode is Python's text.encode, for UTF-8, UTF-16, ASCII and Latin-1.
func Encode(text, encoding, onError string) string {
	c := findCodec(encoding)
	switch {
	case c.wide:
		return c.encodeWide(text)
	case c.last == unicode.MaxRune:
		return text
	}
	var out Builder
	for _, r := range text {
		switch {
		case r <= c.last:
			out.Add(string([]byte{byte(r)}))
		case onError == "replace":
			out.Add("?")
		case onError == "xmlcharrefreplace":
			out.Add(fmt.Sprintf("&#%d;", r))
		case onError == "backslashreplace":
			out.Add(escapeNonASCII(string(r)))
		case onError != "ignore":
			Raise("'%s' codec can't encode character '%c'", encoding, r)
		}
	}
	return out.String()
}

func (c codec) encodeWide(text string) string {
	Times(2, len(text))
	if c.byteOrderMark {
		text = "\ufeff" + text
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if c.bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

// Decode is Python's bytes.decode, for the encodings of Encode.
func Decode(raw, encoding, onError string) string {
	c := findCodec(encoding)
	if c.wide {
		return c.decodeWide(raw)
	}
	var out Builder
	for raw != "" {
		r, size := rune(raw[0]), 1
		if c.last == unicode.MaxRune {
			r, size = utf8.DecodeRuneInString(raw)
		}
		switch {
		case r <= c.last && (r != utf8.RuneError || size > 1):
			out.Add(string(r))
		case onError == "replace":
			out.Add(string(utf8.RuneError))
		case onError != "ignore":
			Raise("'%s' codec can't decode byte %#x", encoding, raw[0])
		}
		raw = raw[size:]
	}
	return out.String()
}

func (c codec) decodeWide(raw string) string {
	if len(raw)%2 != 0 {
		Raise("'utf-16' codec can't decode truncated data")
	}
	if c.byteOrderMark && (strings.HasPrefix(raw, "\xff\xfe") || strings.HasPrefix(raw, "\xfe\xff")) {
		c.bigEndian, raw = raw[0] == 0xfe, raw[2:]
	}
	units := make([]uint16, len(raw)/2)
	for i := range units {
		if units[i] = uint16(raw[2*i]) | uint16(raw[2*i+1])<<8; c.bigEndian {
			units[i] = units[i]<<8 | units[i]>>8
		}
	}
	return string(utf16.Decode(units))
}

// escapeNonASCII turns the result of repr into that of Python's ascii.
func escapeNonASCII(text string) string {
	var out Builder
	for _, r := range text {
		switch {
		case r <= unicode.MaxASCII:
			out.Add(string(r))
		case r <= 0xff:
			out.Add(fmt.Sprintf(`\x%02x`, r))
		case r <= 0xffff:
			out.Add(fmt.Sprintf(`\u%04x`, r))
		default:
			out.Add(fmt.Sprintf(`\U%08x`, r))
		}
	}
	return out.String()
}

func character(code int) string {
	if code < 0 || code > unicode.MaxRune {
		Raise("character code not in range(0x110000)")
	}
	return string(rune(code))
}
