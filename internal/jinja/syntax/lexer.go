package syntax

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/value"
)

// Options are the settings of a Jinja environment that change how text is
// read. The zero value is Jinja's default.
type Options struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	LineStatement, LineComment string
	Newline                    string
	TrimBlocks, LstripBlocks   bool
	KeepTrailingNewline        bool
}

func (o Options) withDefaults() Options {
	o.BlockStart, o.BlockEnd = cmp.Or(o.BlockStart, "{%"), cmp.Or(o.BlockEnd, "%}")
	o.VariableStart, o.VariableEnd = cmp.Or(o.VariableStart, "{{"), cmp.Or(o.VariableEnd, "}}")
	o.CommentStart, o.CommentEnd = cmp.Or(o.CommentStart, "{#"), cmp.Or(o.CommentEnd, "#}")
	o.Newline = cmp.Or(o.Newline, "\n")
	return o
}

type kind uint8

const (
	endOfFile kind = iota
	data
	blockStart
	blockEnd
	variableStart
	variableEnd
	name
	operator
	number
	quoted
	// These open something, but never become tokens.
	commentStart
	lineStatement
	lineComment
)

type token struct {
	kind  kind
	line  int
	text  string
	value value.Value
}

// opener is one way to leave plain text. It remembers where it next occurs,
// so that the source is searched only once for each.
type opener struct {
	kind       kind
	mark       string
	start, end int
}

type lexer struct {
	Options
	source  string
	pos     int
	line    int
	openers []opener
	tokens  []token
}

func lex(source string, options Options) []token {
	if strings.Contains(source, "\r") {
		source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	}
	if !options.KeepTrailingNewline {
		source = strings.TrimSuffix(source, "\n")
	}
	l := &lexer{Options: options.withDefaults(), source: source, line: 1}
	l.tokens = make([]token, 0, min(len(source)/4, 1<<12))
	for _, o := range []opener{
		{kind: variableStart, mark: l.VariableStart}, {kind: lineStatement, mark: l.LineStatement},
		{kind: lineComment, mark: l.LineComment}, {kind: commentStart, mark: l.CommentStart},
		{kind: blockStart, mark: l.BlockStart},
	} {
		if o.mark != "" {
			o.start = -1
			l.openers = append(l.openers, o)
		}
	}
	slices.SortStableFunc(l.openers, func(a, b opener) int { return len(b.mark) - len(a.mark) })
	for l.pos < len(source) {
		l.textAndTag()
	}
	l.emit(endOfFile, "", nil)
	return l.tokens
}

func (l *lexer) rest() string { return l.source[l.pos:] }

func (l *lexer) moveTo(pos int) {
	l.line += strings.Count(l.source[l.pos:pos], "\n")
	l.pos = pos
}

func (l *lexer) emit(k kind, text string, v value.Value) {
	if len(l.tokens) >= MaxTokens {
		fail(l.line, "the template has more than %d tokens", MaxTokens)
	}
	l.tokens = append(l.tokens, token{kind: k, line: l.line, text: text, value: v})
}

func (l *lexer) textAndTag() {
	next := l.nextOpener()
	if next.start == len(l.source) {
		l.text(next.start, "+")
		return
	}
	sign := l.signAt(next.end)
	if next.kind == variableStart && sign == "" {
		l.text(next.start, "+")
	} else {
		l.text(next.start, sign)
	}
	l.moveTo(next.end + len(sign))
	switch next.kind {
	case commentStart:
		l.comment()
	case lineComment:
		line, _, _ := strings.Cut(l.rest(), "\n")
		l.pos += len(line)
	case blockStart:
		if !l.raw() {
			l.tag(blockStart)
		}
	default:
		l.tag(next.kind)
	}
}

func (l *lexer) nextOpener() opener {
	first := opener{start: len(l.source)}
	for i := range l.openers {
		o := &l.openers[i]
		if o.start < l.pos {
			l.locate(o)
		}
		if o.start < first.start {
			first = *o
		}
	}
	return first
}

func (l *lexer) locate(o *opener) {
	for from := l.pos; ; {
		i := strings.Index(l.source[from:], o.mark)
		if i < 0 {
			o.start = len(l.source)
			return
		}
		o.start, o.end = from+i, from+i+len(o.mark)
		if o.kind == lineStatement || o.kind == lineComment {
			o.start = l.pos + len(strings.TrimRight(l.source[l.pos:o.start], " \t\v"))
		}
		if o.kind != lineStatement || l.startsLine(o.start) {
			return
		}
		from = o.end
	}
}

func (l *lexer) startsLine(pos int) bool { return pos == 0 || l.source[pos-1] == '\n' }

func (l *lexer) signAt(pos int) string {
	if pos < len(l.source) && (l.source[pos] == '-' || l.source[pos] == '+') {
		return l.source[pos : pos+1]
	}
	return ""
}

// text emits the plain text up to end, trimmed as the sign of the next tag asks.
func (l *lexer) text(end int, sign string) {
	text := l.source[l.pos:end]
	switch {
	case sign == "-":
		text = strings.TrimRightFunc(text, IsSpace)
	case sign == "" && l.LstripBlocks:
		lastLine := strings.LastIndexByte(text, '\n') + 1
		if l.startsLine(l.pos+lastLine) && trimSpace(text[lastLine:]) == "" {
			text = text[:lastLine]
		}
	}
	if text != "" {
		l.emit(data, l.withNewlines(text), nil)
	}
	l.moveTo(end)
}

func (l *lexer) withNewlines(text string) string { return strings.ReplaceAll(text, "\n", l.Newline) }

// IsSpace is Python's idea of white space.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func trimSpace(text string) string { return strings.TrimLeftFunc(text, IsSpace) }

// afterCloser returns what follows the end of a tag, if text starts with one.
func (l *lexer) afterCloser(text, mark string, block bool) (string, bool) {
	if signed, ok := strings.CutPrefix(text, "-"); ok && strings.HasPrefix(signed, mark) {
		return trimSpace(signed[len(mark):]), true
	}
	if signed, ok := strings.CutPrefix(text, "+"); ok && block && strings.HasPrefix(signed, mark) {
		return signed[len(mark):], true
	}
	after, ok := strings.CutPrefix(text, mark)
	if ok && block && l.TrimBlocks {
		after = strings.TrimPrefix(after, "\n")
	}
	return after, ok
}

func (l *lexer) resumeAt(rest string) { l.moveTo(len(l.source) - len(rest)) }

func (l *lexer) comment() {
	end := strings.Index(l.rest(), l.CommentEnd)
	if end < 0 {
		fail(l.line, "Missing end of comment tag")
	}
	if end > 0 && l.signAt(l.pos+end-1) != "" {
		end--
	}
	after, _ := l.afterCloser(l.rest()[end:], l.CommentEnd, true)
	l.resumeAt(after)
}

// raw reads a whole raw block, if the tag just opened starts one.
func (l *lexer) raw() bool {
	inside, ok := strings.CutPrefix(trimSpace(l.rest()), "raw")
	if !ok {
		return false
	}
	// trim_blocks does not apply to the opening tag.
	body, ok := l.afterCloser(trimSpace(inside), l.BlockEnd, false)
	if !ok {
		return false
	}
	l.resumeAt(body)
	for from := l.pos; ; {
		i := strings.Index(l.source[from:], l.BlockStart)
		if i < 0 {
			fail(l.line, "Missing end of raw directive")
		}
		start := from + i
		from = start + len(l.BlockStart)
		sign := l.signAt(from)
		inside, isEnd := strings.CutPrefix(trimSpace(l.source[from+len(sign):]), "endraw")
		if after, closed := l.afterCloser(trimSpace(inside), l.BlockEnd, true); isEnd && closed {
			l.text(start, sign)
			l.resumeAt(after)
			return true
		}
	}
}

// tag reads the inside of a tag, and its end.
func (l *lexer) tag(opened kind) {
	start, end := blockStart, blockEnd
	if opened == variableStart {
		start, end = variableStart, variableEnd
	}
	l.emit(start, "", nil)
	var brackets []byte
	for {
		if after, closed := l.afterTag(opened); closed && len(brackets) == 0 {
			l.emit(end, "", nil)
			l.resumeAt(after)
			return
		}
		if l.pos == len(l.source) {
			return
		}
		if r, _ := utf8.DecodeRuneInString(l.rest()); IsSpace(r) {
			l.resumeAt(trimSpace(l.rest()))
		} else {
			brackets = l.word(brackets)
		}
	}
}

func (l *lexer) afterTag(opened kind) (string, bool) {
	switch opened {
	case variableStart:
		return l.afterCloser(l.rest(), l.VariableEnd, false)
	case blockStart:
		return l.afterCloser(l.rest(), l.BlockEnd, true)
	}
	after := trimSpace(l.rest())
	if after == "" {
		return "", true
	}
	newline := strings.LastIndexByte(l.source[l.pos:len(l.source)-len(after)], '\n')
	return l.rest()[newline+1:], newline >= 0
}
