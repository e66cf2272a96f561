package common

import (
	"context"
	"strings"
	"unicode/utf8"

	"brine/internal/function"
	"brine/internal/value"
)

const maxBannerWidth = 10_000

// The default words are Salt's, so that changing minion does not rewrite every managed file.
const (
	bannerTitle = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"
	bannerText  = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
)

func bannerFunction() function.Function {
	hash := value.Str("#")
	return function.Function{
		Name: "slsutil.banner", Doc: "Returns a boxed comment that marks a file as managed.",
		Params: function.Params(function.Optional("width", function.Int, value.Int(72)), function.Optional("commentchar", function.Text, hash), function.Optional("borderchar", function.Text, hash),
			function.Optional("blockstart", function.Text, nil), function.Optional("blockend", function.Text, nil),
			function.Optional("title", function.Text, nil), function.Optional("text", function.Text, nil), function.Optional("newline", function.Bool, no)),
		Run: banner,
	}
}

func banner(_ context.Context, c *function.Call) (value.Value, error) {
	length := utf8.RuneCountInString
	width, comment := c.Int("width"), c.Text("commentchar")
	left, right := strings.TrimRight(comment, " \t"), strings.TrimSpace(comment)
	inner := width - length(left) - length(right) - 2
	if inner <= 0 || width > maxBannerWidth {
		return nil, function.Errorf(function.Invalid, "A banner cannot be %d wide", width)
	}
	textOr := func(name, fallback string) string {
		if c.Value(name) == nil {
			return fallback
		}
		return c.Text(name)
	}
	_, size := utf8.DecodeRuneInString(c.Text("borderchar"))
	border := comment + strings.Repeat(c.Text("borderchar")[:size], inner+2) + right
	spacer := comment + strings.Repeat(" ", max(0, width-2*length(comment))) + comment
	row := func(line string, before int) string {
		return left + " " + strings.Repeat(" ", before) + line + strings.Repeat(" ", inner-before-length(line)) + " " + right
	}
	lines := []string{border, spacer}
	if c.Value("blockstart") != nil {
		lines = []string{c.Text("blockstart"), border, spacer}
	}
	for _, line := range wrap(textOr("title", bannerTitle), inner) {
		margin := inner - length(line)
		lines = append(lines, row(line, margin/2+margin&inner&1)) // Python's str.center
	}
	lines = append(lines, spacer)
	for _, line := range wrap(textOr("text", bannerText), inner) {
		lines = append(lines, row(line, 0))
	}
	lines = append(lines, border)
	if c.Value("blockend") != nil {
		lines = append(lines, c.Text("blockend"))
	}
	if c.Bool("newline") {
		lines = append(lines, "")
	}
	return value.Str(strings.Join(lines, "\n")), nil
}

// wrap fills lines with words, and splits a word that is longer than a line.
func wrap(text string, width int) []string {
	var lines []string
	var line []rune
	for _, word := range strings.Fields(text) {
		letters := []rune(word)
		if len(line) > 0 && len(line)+1+len(letters) > width && (len(letters) <= width || len(line)+1 >= width) {
			lines, line = append(lines, string(line)), nil
		}
		if len(line) > 0 {
			line = append(line, ' ')
		}
		for line = append(line, letters...); len(line) > width; line = line[width:] {
			lines = append(lines, string(line[:width]))
		}
	}
	if len(line) > 0 {
		lines = append(lines, string(line))
	}
	return lines
}
