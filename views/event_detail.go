package views

import (
	"fmt"
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/value"
	"brine/internal/yaml"
)

func (s screen) eventDetail(e *fleet.Entry, all []*fleet.Entry) detail {
	d := detail{title: ink(strong, shorten(e.Tag, 400))}
	if e.Note != "" {
		d.title, d.rows = ink(strong, e.Source), []line{ink(plain, s.clock(e.Time)+" "+e.Note)}
		if e.Gap {
			d.rows = append(d.rows, ink(dim, "Events may have been missed here. Nothing is inferred across a gap."))
		}
		return d
	}
	d.rows = append(d.rows, s.evidence(e, all))
	if e.Tag == source.ReactorErrorTag {
		d.rows = []line{s.summary(e)}
	}
	d.rows = append(d.rows, s.groupRows(e, all)...)
	shown, masked := s.visible(e)
	if masked {
		d.status = ink(warn, "masked")
	}
	const maxBytes, maxLineBytes = 256 << 10, 4000
	for row := range strings.Lines(shorten(s.dump(abridged(shown.Data)), maxBytes)) {
		d.rows = append(d.rows, yamlRow(shorten(strings.TrimSuffix(row, "\n"), maxLineBytes)))
	}
	return d
}

func (s screen) dump(data value.Value) string {
	if !s.Stream.JSON {
		return yaml.Dump(data, yaml.DumpOptions{Width: -1})
	}
	text, _ := value.EncodeJSON(data, value.JSONOptions{Indent: "  ", Strict: true}) // Strict cannot fail
	return text
}

func (s screen) visible(e *fleet.Entry) (_ source.Event, masked bool) {
	if s.Reveal {
		return e.Event, false
	}
	return e.Masked()
}

func yamlRow(text string) line {
	key, rest, found := strings.Cut(text, ":")
	if !found || rest != "" && rest[0] != ' ' {
		return ink(plain, text)
	}
	return join(ink(dim, key+":"), ink(plain, rest))
}

// evidence says why an event has its class, or what followed a first one.
func (s screen) evidence(e *fleet.Entry, all []*fleet.Entry) line {
	v := e.Verdict
	text := classLabel(v.Class, true)
	if v.First != 0 {
		text = join(text, ink(plain, fmt.Sprintf(" of the event on %s at %s, %s: %s.",
			v.FirstSource, s.clock(v.FirstTime), s.sinceFirst(e), v.Basis)))
	} else if v.Class != fleet.Unique {
		text = join(text, ink(plain, " of an event that the console did not see."))
	}
	if e.Dropped {
		return join(text, ink(plain, " The master dropped it."))
	}
	if v.Class != fleet.Unique {
		return text
	}
	counts := map[fleet.Class]int{}
	for _, other := range all {
		if other.Verdict.First == v.Number {
			counts[other.Verdict.Class]++
		}
	}
	var later []line
	for _, class := range []fleet.Class{fleet.Duplicate, fleet.ProbableDuplicate, fleet.Copy, fleet.Repeat} {
		if counts[class] > 0 {
			later = append(later, join(ink(plain, fmt.Sprintf("%d × ", counts[class])), classLabel(class, true)))
		}
	}
	text = join(text, ink(dim, fmt.Sprintf(" on %s at %s", e.Source, s.clock(e.Time))))
	if len(later) > 0 {
		text = join(text, ink(dim, ", then "), spaced(", ", later...))
	}
	return text
}
