package main

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
)

const (
	cellWidth, cellHeight, margin = 9, 18, 12
	ink, paper                    = "#d8d8d8", "#16181d"
	secondsEach                   = 6
)

// picture shows the frames in turn. Where nothing is animated, it shows the first.
func picture(frames []string) string {
	var out strings.Builder
	width, height := columns*cellWidth+2*margin, rows*cellHeight+2*margin
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" role="img">
<title>brine demo: a master is killed, and the console shows who failed over</title>
<style>
text { font: 15px "DejaVu Sans Mono", Menlo, Consolas, monospace; white-space: pre }
.b { font-weight: bold }
path { fill: none }
.frame { animation: turn %ds step-end infinite }
@keyframes turn { 0%% { opacity: 1 } %.2f%% { opacity: 0 } 100%% { opacity: 0 } }
@media (prefers-reduced-motion) { .frame { animation: none } }
</style>
<rect width="%[1]d" height="%[2]d" rx="8" fill="%[5]s"/>
`, width, height, len(frames)*secondsEach, 100/float64(len(frames)), paper)
	for i, frame := range frames {
		fmt.Fprintf(&out, "<g class=\"frame\" opacity=\"%d\" style=\"animation-delay: %ds\" transform=\"translate(%d %[3]d)\">\n%s</g>\n",
			1-min(i, 1), i*secondsEach, margin, frame)
	}
	return out.String() + "</svg>\n"
}

type look struct {
	fore, back string
	bold       bool
}

func lookOf(style uv.Style) look {
	l := look{hex(style.Fg, ink), hex(style.Bg, paper), style.Attrs&uv.AttrBold != 0}
	if style.Attrs&uv.AttrReverse != 0 {
		l.fore, l.back = l.back, l.fore
	}
	return l
}

func hex(c color.Color, otherwise string) string {
	if c == nil {
		return otherwise
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

// run is cells side by side that can be drawn as one element.
type run struct {
	look
	x, cells int
	text     string
}

// runs keeps each character outside ASCII apart, so that a font that lacks one cannot shift the rest.
func runs(screen *vt.Emulator, y int) (all []run) {
	ascii := func(text string) bool { return text[0] < 0x80 }
	for x := range columns {
		cell := screen.CellAt(x, y)
		if cell == nil || cell.Content == "" {
			continue
		}
		next := run{lookOf(cell.Style), x, cell.Width, cell.Content}
		if n := len(all) - 1; n >= 0 && all[n].look == next.look {
			switch last := &all[n]; {
			case ascii(last.text) && ascii(next.text):
				last.text, last.cells = last.text+next.text, last.cells+next.cells
				continue
			case last.text == next.text && (next.text == "─" || next.text == "━"):
				last.cells++
				continue
			}
		}
		all = append(all, next)
	}
	return all
}

func drawFrame(screen *vt.Emulator) string {
	var behind, before strings.Builder
	for y := range rows {
		for _, r := range runs(screen, y) {
			if r.back != paper {
				fmt.Fprintf(&behind, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>`,
					r.x*cellWidth, y*cellHeight, r.cells*cellWidth, cellHeight, r.back)
			}
			before.WriteString(r.draw(y * cellHeight))
		}
		before.WriteByte('\n')
	}
	return behind.String() + "\n" + before.String()
}

// draw makes borders from lines, since a font's would not meet.
func (r run) draw(top int) string {
	const baseline = 14
	left := r.x * cellWidth
	across := fmt.Sprintf("m0 9h%d", r.cells*cellWidth)
	stroke, isLine := map[string]string{
		"─": across, "━": across, "│": "m4.5 0v18",
		"╭": "m9 9q-4.5 0-4.5 4.5v4.5", "╮": "m0 9q4.5 0 4.5 4.5v4.5", "╰": "m9 9q-4.5 0-4.5-4.5v-4.5", "╯": "m0 9q4.5 0 4.5-4.5v-4.5",
	}[r.text]
	text, style := strings.TrimSpace(r.text), ""
	switch {
	case text == "":
		return ""
	case text == "━":
		style = ` stroke-width="3"`
	case r.bold && !isLine:
		style = ` class="b"`
	}
	if isLine {
		return fmt.Sprintf(`<path d="M%d %d%s" stroke="%s"%s/>`, left, top, stroke, r.fore, style)
	}
	if len(text) > 1 && text[0] < 0x80 {
		style += fmt.Sprintf(` textLength="%d"`, len(text)*cellWidth)
	}
	return fmt.Sprintf(`<text x="%d" y="%d" fill="%s"%s>%s</text>`,
		left+strings.Index(r.text, text)*cellWidth, top+baseline, r.fore, style, strings.ReplaceAll(html.EscapeString(text), " ", "\u00a0"))
}
