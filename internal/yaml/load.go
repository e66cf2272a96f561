// Package yaml reads and writes YAML as Salt does.
//
// A library parses the text into nodes; what the scalars mean is decided here,
// since Salt follows YAML 1.1 with changes of its own: 0644 is decimal, dates
// stay text, and a repeated key is an error.
package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	parser "go.yaml.in/yaml/v4"

	"brine/internal/value"
)

// Error is a fault in a document. Line counts from 1, and is 0 where unknown.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// Document is a loaded value that still knows where its keys were written.
type Document struct {
	Value value.Value
	root  *parser.Node
}

// Load reads one document. An empty one is None. Errors are of type *Error.
func Load(data []byte) (value.Value, error) {
	document, err := LoadDocument(data)
	return document.Value, err
}

// LoadDocument is Load for callers that report on single keys.
func LoadDocument(data []byte) (Document, error) {
	if len(data) > MaxBytes {
		return Document{}, &Error{Message: fmt.Sprintf("the document is larger than %d MiB", MaxBytes>>20)}
	}
	text, err := DecodeText(data)
	if err != nil {
		return Document{}, err
	}
	if countMarks(text) > MaxMarks {
		return Document{}, &Error{Message: fmt.Sprintf("the document has more than %d items, commas and brackets", MaxMarks)}
	}
	root, err := parse(text)
	if err != nil || root == nil {
		return Document{}, err
	}
	if err := checkLimits(root); err != nil {
		return Document{}, err
	}
	v, err := build(root)
	if err != nil {
		return Document{}, err
	}
	return Document{Value: v, root: root}, nil
}

// Line is where the key at path was written, or else its nearest parent; 0 if none is there.
func (d Document) Line(path ...string) int {
	line := 0
	for node := d.root; node != nil && len(path) > 0; path = path[1:] {
		parent := unalias(node)
		node = nil
		for i := 0; parent.Kind == parser.MappingNode && i < len(parent.Content); i += 2 {
			if key := parent.Content[i]; key.Value == path[0] {
				line, node = key.Line, parent.Content[i+1]
			}
		}
	}
	return line
}

func parse(text []byte) (*parser.Node, error) {
	mayPadAll := !bytes.Contains(text, paddedColon)
	for budget := repairBudget + 2*len(text); ; budget -= len(text) {
		root, err := parseStrictly(text)
		if err == nil {
			if mayPadAll && bytes.Contains(text, paddedColon) {
				unpad(root)
			}
			return root, nil
		}
		repaired := repair(text, err, mayPadAll)
		if repaired == nil {
			return nil, syntaxError(text, err)
		}
		if budget < 0 {
			fault := syntaxError(text, err)
			fault.Message += "; Salt allows this, but the document has more such places than brine can mend"
			return nil, fault
		}
		text = repaired
	}
}

func parseStrictly(text []byte) (*parser.Node, error) {
	loader, err := parser.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var first, second parser.Node
	switch err := loader.Load(&first); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, err
	}
	switch err := loader.Load(&second); {
	case err == nil:
		return nil, &Error{second.Line, "expected a single document in the stream, but found another document"}
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	if first.Kind == parser.DocumentNode {
		return first.Content[0], nil
	}
	return &first, nil
}

func syntaxError(text []byte, err error) *Error {
	if own := (*Error)(nil); errors.As(err, &own) {
		return own
	}
	var fault *parser.LoadError
	if !errors.As(err, &fault) {
		return &Error{Message: err.Error()}
	}
	line := fault.Mark.Line
	if line == 0 && fault.Stage == parser.ReaderStage {
		line = lineOf(text, fault.Mark.Index)
	}
	if fault.Stage == parser.ScannerStage && bytes.HasPrefix(bytes.TrimLeft(lineAt(text, line), " -"), []byte("\t")) {
		return &Error{line, "a tab is used as indentation; YAML needs spaces"}
	}
	message := fault.Message
	switch start := fault.ContextMark.Line; {
	case strings.Contains(message, "cannot start any token"):
		c, _ := utf8.DecodeRune(text[offsetOf(text, line, fault.Mark.Column):])
		message = fmt.Sprintf("found character %q that cannot start any token; quote the value", c)
	case strings.Contains(message, "could not find expected ':'") && start > 0:
		line = start // the parser only notices on the next line
	case fault.ContextMsg != "" && start > 0 && start != line:
		message = fmt.Sprintf("%s (%s that starts on line %d)", message, fault.ContextMsg, start)
	}
	// The parser may stumble a line after the cause.
	for _, suspect := range []int{line, line - 1} {
		if bytes.Contains(lineAt(text, suspect), []byte("\u00a0")) {
			return &Error{line, fmt.Sprintf("%s; line %d has a no-break space, which is not a space to YAML", message, suspect)}
		}
	}
	return &Error{line, message}
}

func lineAt(text []byte, number int) []byte {
	line, _, _ := bytes.Cut(text[offsetOf(text, number, 1):], []byte("\n"))
	return line
}

func lineOf(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
