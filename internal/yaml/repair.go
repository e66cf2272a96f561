package yaml

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	parser "go.yaml.in/yaml/v4"
)

const (
	// repairBudget bounds the bytes that are parsed again, since each repair starts over.
	repairBudget = 16 << 20
	// padding moves a colon to the right of any likely indentation.
	padding = 128
)

var paddedColon = []byte(strings.Repeat(" ", padding) + ":")

// repair rewrites the spot where the parser, which follows YAML 1.2, refuses
// what Salt's accepts. Lines keep their numbers. It returns nil for a real error.
func repair(text []byte, err error, mayPadAll bool) []byte {
	var fault *parser.LoadError
	if !errors.As(err, &fault) || fault.Stage != parser.ScannerStage {
		return nil
	}
	at := offsetOf(text, fault.Mark.Line, fault.Mark.Column)
	before, rest := text[:at], text[at:]
	spaces := paddedColon[:padding]
	switch {
	case len(rest) == 0:
	case rest[0] == '#' && strings.Contains(fault.Message, "without preceding whitespace"): // "a"# comment
		return slices.Concat(before, spaces[:1], rest)
	case rest[0] == '-' && strings.Contains(fault.Message, "cannot start any token"): // [-, a]
		return slices.Concat(before, []byte("'-'"), rest[1:])
	case rest[0] == ':' && strings.Contains(fault.Message, "mapping values are not allowed") && !bytes.HasSuffix(before, spaces):
		// A {map} that goes on at the left margin, as the yaml and json filters write it.
		if mayPadAll {
			return slices.Concat(before, spaces, padAll(rest))
		}
		return slices.Concat(before, spaces, rest)
	}
	return nil
}

// padAll pads each colon near the margin that may end a key, so that one more parse
// does for all of them. Where one turns out to be inside text, unpad restores it.
func padAll(text []byte) []byte {
	var padded []byte
	for line := range bytes.Lines(text) {
		done := 0
		for i := 1; i < min(len(line)-1, padding); i++ {
			last := rune(line[i-1])
			if line[i] == ':' && line[i+1] <= ' ' && (unicode.IsLetter(last) || unicode.IsDigit(last) || strings.ContainsRune(`_'"`, last)) {
				padded, done = append(append(padded, line[done:i]...), paddedColon[:padding]...), i
			}
		}
		padded = append(padded, line[done:]...)
	}
	return padded
}

func unpad(node *parser.Node) {
	if len(node.Value) > padding {
		node.Value = strings.ReplaceAll(node.Value, string(paddedColon), ":")
	}
	for _, child := range node.Content {
		unpad(child)
	}
}

// offsetOf finds a line and column, both counted from 1, or else the end.
func offsetOf(text []byte, line, column int) int {
	offset := 0
	for content := range bytes.Lines(text) {
		if line--; line == 0 {
			break
		}
		offset += len(content)
	}
	for ; column > 1; column-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}
