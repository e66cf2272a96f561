package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/backend/fleet"
	"brine/cmd/cli"
	"brine/internal/event"
	"brine/internal/value"
)

func statusCommand() *cobra.Command {
	var s script
	command := &cobra.Command{Use: "status", Short: "Say which minions take jobs from which master, and which need attention", Args: cli.NoArgs}
	return s.attach(command, func([]string) error { return s.status() })
}

func whyCommand() *cobra.Command {
	var s script
	command := &cobra.Command{Use: "why MINION", Short: "Say what is wrong with a minion, and what to try", Args: minionArgs(false)}
	return s.attach(command, func(args []string) error { return s.why(args[0]) })
}

func judge(m *fleet.Minion) verdict {
	switch {
	case m.Pillar.NeedsAttention():
		return attention
	case m.Condition == fleet.Connected:
		return allWell
	case m.Condition == fleet.Unheard, m.Condition == fleet.Starting:
		return cannotTell
	}
	return attention
}

// shutOut is true of an id that has only rejected keys, which is as its operator wants it.
func shutOut(m *fleet.Minion) bool {
	return m.Report == nil && !slices.ContainsFunc(m.Cells, func(c fleet.Cell) bool {
		return c.State != fleet.StateNone && c.Reason != event.ReasonKeyRejected
	}) && slices.ContainsFunc(m.Cells, fleet.Cell.Faulty)
}

func (s *script) status() error {
	snapshot, err := s.survey(time.Time{}, "")
	if err != nil {
		return err
	}
	var minions []*fleet.Minion
	var counted [fleet.Connected + 1]int
	v, badPillar := allWell, 0
	for i := range snapshot.Minions {
		m := &snapshot.Minions[i]
		minions = append(minions, m)
		if counted[m.Condition]++; m.Pillar.NeedsAttention() {
			badPillar++
		}
		if !shutOut(m) {
			v = v.and(judge(m))
		}
	}
	if snapshot.Overflowed || len(minions) == 0 {
		v = v.and(cannotTell)
	}
	slices.SortStableFunc(minions, func(a, b *fleet.Minion) int { return int(a.Condition) - int(b.Condition) })
	counts, summary := value.NewDict(), []string{fmt.Sprintf("minions %d", len(minions))}
	for condition, n := range counted {
		if counts.Set(fleet.Condition(condition).String(), value.Int(n)); n > 0 { //nolint:gosec // an index of conditions
			summary = append(summary, fmt.Sprintf("%s %d", fleet.Condition(condition), n)) //nolint:gosec // likewise
		}
	}
	if badPillar > 0 {
		summary = append(summary, fmt.Sprintf("old or failing pillar %d", badPillar))
	}
	sources, reading := s.sources(snapshot, true)
	v = v.and(reading)
	s.headline(strings.ToUpper(v.String()) + ": " + strings.Join(summary, ", "))
	s.statusTable(snapshot, minions)
	return s.finish(v, snapshot.Now, value.NewDict().Set("sources", sources).Set("counts", counts).
		Set("minions", listOf(minions, func(m *fleet.Minion) *value.Dict { return minionFields(snapshot, m) })))
}

// headline goes first, as a monitor shows only one line.
func (s *script) headline(line string) {
	rest := s.text.String()
	s.text.Reset()
	s.row(line)
	s.text.WriteString(rest)
}

func (s *script) statusTable(snapshot *fleet.Snapshot, minions []*fleet.Minion) {
	if len(minions) == 0 {
		return
	}
	heading := []string{"MINION", "STATUS", "PILLAR"}
	for _, master := range snapshot.Masters {
		if master.Minion == "" {
			heading = append(heading, master.Name)
		}
	}
	s.row()
	s.row(heading...)
	for _, m := range minions {
		cells := []string{m.ID, marked(m.Condition.String(), m.Certainty()), m.Pillar.String()}
		for column, cell := range m.Cells {
			if snapshot.Masters[column].Minion == "" {
				cells = append(cells, cellText(cell))
			}
		}
		s.row(cells...)
	}
}

func marked(text string, certainty fleet.Certainty) string {
	if certainty == fleet.Inferred {
		return "~" + text
	}
	return text
}

func cellText(cell fleet.Cell) string {
	if cell.State == fleet.StateNone {
		return "-"
	}
	text := marked(string(cell.State), cell.Certainty)
	if brief, _ := fleet.Explain(cell.Reason); brief != "" {
		text += " (" + brief + ")"
	}
	return text
}

func minionFields(snapshot *fleet.Snapshot, m *fleet.Minion) *value.Dict {
	links := value.NewList()
	for column, cell := range m.Cells {
		if cell.State == fleet.StateNone {
			continue
		}
		link := value.NewDict().SetStr("master", snapshot.Masters[column].Name).SetStr("state", string(cell.State)).
			SetStr("reason", string(cell.Reason)).SetStr("certainty", cell.Certainty.String()).Set("since", moment(cell.Since))
		if cell.Link != nil {
			link.SetStr("last_error", cell.Link.LastError).SetStr("address", cell.Link.Address).Set("round_trip", value.Float(cell.Link.RoundTrip.Seconds()))
		}
		links.Append(link)
	}
	return value.NewDict().SetStr("minion", m.ID).SetStr("status", m.Condition.String()).SetStr("certainty", m.Certainty().String()).
		SetStr("pillar", m.Pillar.String()).Set("links", links)
}

func (s *script) why(id string) error {
	const lately = 5
	snapshot, err := s.survey(time.Time{}, id)
	if err != nil {
		return err
	}
	m, err := s.find(snapshot, id)
	if err != nil {
		return err
	}
	d, moments := snapshot.Diagnose(m), snapshot.Story(m).Moments
	moments = moments[max(0, len(moments)-lately):]
	s.row(fmt.Sprintf("%s: %s (%s). %s", m.ID, m.Condition, d.Certainty, d.Summary))
	sources, _ := s.sources(snapshot, false)
	for _, f := range d.Findings {
		s.findingRows(f)
	}
	if len(moments) > 0 {
		s.row()
	}
	for _, at := range moments {
		s.momentRow(at, false)
	}
	findings := listOf(d.Findings, func(f fleet.Finding) *value.Dict {
		return value.NewDict().SetStr("master", f.Master).SetStr("problem", f.Problem).SetStr("detail", f.Detail).SetStr("try", f.Try).
			Set("since", moment(f.Since)).SetStr("certainty", f.Certainty.String())
	})
	return s.finish(judge(m), snapshot.Now, minionFields(snapshot, m).SetStr("summary", d.Summary).Set("findings", findings).
		Set("moments", listOf(moments, momentFields)).Set("sources", sources))
}

func (s *script) findingRows(f fleet.Finding) {
	s.row()
	s.row(f.Problem + " (" + f.Certainty.String() + ")")
	if !f.Since.IsZero() {
		s.row("  Since:", localTime(f.Since))
	}
	if f.Detail != "" {
		s.row("  Error:", f.Detail)
	}
	s.row("  Try:", f.Try)
}
