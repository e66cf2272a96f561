package tui

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"brine/backend/fleet"
	"brine/views"
)

// maxCopyBytes stays under the 100,000 bytes of base64 at which many terminals drop the request unsaid.
const maxCopyBytes = 74_000

// copy asks the terminal to set its clipboard, by OSC 52, which also works over ssh.
func (m *model) copy(key string) {
	var names []string
	switch frame := m.frame; {
	case key == "Y":
	case frame.Entry != nil:
		names = []string{cmp.Or(frame.Entry.Tag, frame.Entry.Note)}
	case frame.Job != nil && frame.Minion == nil:
		names = []string{frame.Job.JID}
	case len(m.state.Marked) > 0:
		names = slices.Sorted(maps.Keys(m.state.Marked))
	case frame.Minion != nil:
		names = []string{frame.Minion.ID}
	}
	text := views.Clean(strings.Join(names, ",")) // as salt -L takes them
	if text == "" && m.frame.DetailText != nil {
		text = m.frame.DetailText()
	}
	if text == "" || len(text) > maxCopyBytes {
		m.state.Message = "There is nothing here to copy."
		if text != "" {
			m.state.Message = fmt.Sprintf("That is %d bytes, and terminals take at most %d.", len(text), maxCopyBytes)
		}
		return
	}
	terminal, what := m.terminal, text
	if lines := strings.Count(text, "\n"); lines > 0 {
		what = views.Count(lines, "line")
	}
	m.later(func(context.Context) answer {
		_, err := io.WriteString(terminal, ansi.SetSystemClipboard(text))
		return func(m *model) {
			if m.state.Message = "Sent to the terminal's clipboard: " + what; err != nil {
				m.report("Could not copy.", err)
			}
		}
	})
}

func (m *model) export(path string) {
	incident := m.chosenIncident()
	if incident == nil {
		m.state.Message = "There is no incident to export."
		return
	}
	snapshot, zone, save := m.snapshot, m.state.Zone, m.save
	path = cmp.Or(unquoted(path), incident.Start.In(zone).Format("incident-20060102-150405.md"))
	m.later(func(context.Context) answer {
		saved, err := save(path, views.IncidentMarkdown(snapshot, incident, zone))
		return func(m *model) {
			if err != nil {
				m.report("The incident was not saved.", err)
			} else {
				m.report("Saved, with secrets masked: "+saved, nil)
			}
		}
	})
}

// chosenIncident is the selected one, or else the selected minion's latest, or else the fleet's.
// A failback is only the end of a story, so it comes last.
func (m *model) chosenIncident() (best *fleet.Incident) {
	if m.frame.Incident != nil {
		return m.frame.Incident
	}
	score := func(incident *fleet.Incident) (points int) {
		if minion := m.frame.Minion; minion != nil && slices.ContainsFunc(incident.Affected, func(a *fleet.Affected) bool { return a.Minion == minion.ID }) {
			points += 2
		}
		if incident.Kind != fleet.Failback {
			points++
		}
		return points
	}
	incidents, most := m.snapshot.Incidents(), 0
	for i := range incidents {
		if points := score(&incidents[i]); points >= most {
			best, most = &incidents[i], points
		}
	}
	return best
}
