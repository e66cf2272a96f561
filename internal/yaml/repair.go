package yaml

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	parser "go.yaml.in/yaml/v4"
)

const (
	// repairBudget bounds the bytes that are parsed again, since each repair starts over.
	repairBudget = 16 << 20
	// padding moves a colon to the right of any likely indentation.
	padding = 128
)

// repair rewrites the spot where the parser, which follows YAML 1.2, refuses
// what Salt's accepts. Lines keep their numbers. It returns nil for a real error.
func repair(text []byte, err error) []byte {
	var fault *parser.LoadError
	if !errors.As(err, &fault) || fault.Stage != parser.ScannerStage {
		return nil
	}
	at := offsetOf(text, fault.Mark.Line, fault.Mark.Column)
	before, rest := text[:at], text[at:]
	spaces := bytes.Repeat([]byte(" "), padding)
	switch {
	case len(rest) == 0:
	case rest[0] == '#' && strings.Contains(fault.Message, "without preceding whitespace"): // "a"# comment
		return slices.Concat(before, spaces[:1], rest)
	case rest[0] == '-' && strings.Contains(fault.Message, "cannot start any token"): // [-, a]
		return slices.Concat(before, []byte("'-'"), rest[1:])
	case rest[0] == ':' && strings.Contains(fault.Message, "mapping values are not allowed") && !bytes.HasSuffix(before, spaces):
		// A {map} that goes on at the left margin, as the yaml and json filters write it.
		return slices.Concat(before, spaces, rest)
	}
	return nil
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
