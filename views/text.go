package views

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// run is text in one style. It is made only by ink, so it is safe to print.
type run struct {
	text  string
	style style
}

// line is one row of the screen, or part of one.
type line []run

// ink is the only way from a string to the screen.
func ink(s style, text string) line {
	if text == "" {
		return nil
	}
	return line{{Clean(text), s}}
}

func join(parts ...line) line { return slices.Concat(parts...) }

// spaced joins the parts that are not empty, with a separator between them.
func spaced(separator string, parts ...line) line {
	var joined line
	for _, part := range parts {
		if len(joined) > 0 && len(part) > 0 {
			joined = append(joined, run{separator, dim})
		}
		joined = append(joined, part...)
	}
	return joined
}

func blank(width int) line { return ink(plain, strings.Repeat(" ", max(0, width))) }

// Clean spells out whatever could steer a terminal or reorder its text.
func Clean(text string) string {
	if isNarrow(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// isNarrow is true of printable ASCII and the console's own glyphs, which take one cell each.
// Nearly all text is such, and measuring it by graphemes would be most of a frame's work.
func isNarrow(text string) bool {
	for _, r := range text {
		if (r < ' ' || r > '~') && (r < '─' || r > '◯') && !strings.ContainsRune("·×•…→✓✕", r) {
			return false
		}
	}
	return true
}

func cells(text string) int {
	if isNarrow(text) {
		return utf8.RuneCountInString(text)
	}
	return ansi.StringWidth(text)
}

// truncate keeps at most width cells of text.
func truncate(text string, width int) string {
	if !isNarrow(text) {
		return ansi.Truncate(text, width, "")
	}
	for i := range text {
		if width--; width < 0 {
			return text[:i]
		}
	}
	return text
}

func (l line) width() (width int) {
	for _, r := range l {
		width += cells(r.text)
	}
	return width
}

// split cuts l after at most width cells.
func (l line) split(width int) (head, tail line) {
	for i, r := range l {
		size := cells(r.text)
		if size > width {
			kept := truncate(r.text, max(0, width))
			return append(l[:i:i], run{kept, r.style}), append(line{{r.text[len(kept):], r.style}}, l[i+1:]...)
		}
		width -= size
	}
	return l, nil
}

// clip shortens l to width cells, with an ellipsis if anything is lost.
func (l line) clip(width int) line {
	if l.width() <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	head, _ := l.split(width - 1)
	return append(head, run{"…", head[len(head)-1].style})
}

// fit makes l exactly width cells wide.
func (l line) fit(width int) line {
	l = l.clip(width)
	return join(l, blank(width-l.width()))
}

// fitEnds is fit for names, whose ends tell them apart better than their middles.
func fitEnds(s style, text string, width int) line {
	text = Clean(text)
	if over := cells(text) - width; over > 0 && width >= 8 {
		head := (width - 1) / 2
		text = ansi.Truncate(text, head, "") + "…" + ansi.TruncateLeft(text, head+over+1, "")
	}
	return ink(s, text).fit(width)
}

// between puts left and right at the two ends of width cells. Left gives way.
func between(left, right line, width int) line {
	if right = right.clip(width); len(right) == 0 {
		return left.fit(width)
	}
	room := width - right.width()
	return join(left.clip(room-1).fit(room), right)
}

// wrap breaks l at spaces where it can, and indents the rows after the first.
func (l line) wrap(width, indent int) []line {
	indent = min(indent, width/2)
	var rows []line
	for l.width() > width && width >= 4 {
		head, _ := l.split(width + 1)
		text := head.String()
		at := width
		if space := strings.LastIndexByte(text, ' '); space >= 0 && cells(text[:space]) > max(indent, width/3) {
			at = cells(text[:space])
		}
		head, tail := l.split(at)
		tail[0].text = strings.TrimPrefix(tail[0].text, " ")
		rows, l = append(rows, head), join(blank(indent), tail)
	}
	return append(rows, l)
}

// String is the text without its styles.
func (l line) String() string {
	var text strings.Builder
	for _, r := range l {
		text.WriteString(r.text)
	}
	return text.String()
}

// shorten bounds the work of drawing text that cannot fit anyway.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
