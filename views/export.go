package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/backend/fleet"
	"brine/backend/source"
)

const (
	exportMargin                       = 30 * time.Second
	maxExportedEvents, maxExportedJobs = 500, 100
	maxDiagnosed                       = 50
)

// IncidentMarkdown writes an incident up. Since no list of secrets is ever whole, it holds
// no event's data, no job's arguments or returns, and no pillar: only tags, names and times.
func IncidentMarkdown(snapshot *fleet.Snapshot, incident *fleet.Incident, zone *time.Location) string {
	r := &writeUp{Snapshot: snapshot, incident: incident, zone: zone, from: incident.Start.Add(-exportMargin), to: incident.End.Add(exportMargin)}
	if incident.Ongoing {
		r.to = snapshot.Now
	}
	r.summary()
	r.minions()
	r.advice()
	r.jobs()
	r.events()
	r.printf("\nPillar, event data, and jobs' arguments and returns are masked as `%s`.\n", source.Mask)
	return r.text.String()
}

type writeUp struct {
	*fleet.Snapshot
	incident *fleet.Incident
	zone     *time.Location
	from, to time.Time
	text     strings.Builder
}

func (r *writeUp) printf(format string, args ...any) { fmt.Fprintf(&r.text, format, args...) }

func (r *writeUp) clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	if t = t.In(r.zone); t.YearDay() != r.incident.Start.In(r.zone).YearDay() {
		return t.Format("Jan 2 15:04:05.000")
	}
	return t.Format("15:04:05.000")
}

// literal keeps text from the fleet from becoming markup, or a link.
func literal(text string) string {
	var out strings.Builder
	text = Clean(shorten(text, 1000))
	for i, c := range text {
		if strings.ContainsRune("\\`*_[]<>|&~@", c) || strings.HasPrefix(text[i:], "://") {
			out.WriteByte('\\')
		}
		out.WriteRune(c)
	}
	return out.String()
}

func (r *writeUp) table(title string, rows [][]string, heading ...string) {
	if len(rows) == 0 {
		return
	}
	r.printf("\n## %s\n\n| %s |\n|%s\n", title, strings.Join(heading, " | "), strings.Repeat("---|", len(heading)))
	for _, row := range rows {
		for _, cell := range row {
			if cell == source.Mask {
				r.printf("| `%s` ", cell)
			} else {
				r.printf("| %s ", literal(cell))
			}
		}
		r.printf("|\n")
	}
}

func (r *writeUp) summary() {
	const layout = "2006-01-02 15:04:05 MST"
	i := r.incident
	r.printf("# %s\n\n", literal(i.Headline(func(t time.Time) string { return t.In(r.zone).Format(time.TimeOnly) })))
	r.printf("- Began: %s\n", i.Start.In(r.zone).Format(layout))
	if i.Ongoing {
		r.printf("- Not over at %s\n", r.Now.In(r.zone).Format(layout))
	} else {
		r.printf("- Ended: %s, after %s\n", i.End.In(r.zone).Format(layout), lasting(i.End.Sub(i.Start)))
	}
	if deaf := i.Deaf(); deaf > 0 {
		r.printf("- Longest without a master, of those that are back: up to %s\n", lasting(deaf))
	}
	r.printf("- Evidence: %s\n", i.Certainty)
	if !i.Gap.From.IsZero() {
		r.printf("- Events from %s may be missing from %s: %s\n", literal(i.Master), r.clock(i.Gap.From), literal(i.Gap.Reason))
	}
}

func (r *writeUp) minions() {
	var rows [][]string
	for _, a := range r.incident.Affected {
		deaf := ""
		if a.Deaf > 0 {
			deaf = lasting(a.Deaf)
		}
		rows = append(rows, []string{a.Minion, string(a.Fate), a.To, r.clock(a.At), r.clock(a.Back), deaf, a.Certainty.String()})
	}
	r.table("Minions", rows, "Minion", "Outcome", "Master", "From", "Back", "Deaf up to", "Evidence")
}

// advice leaves out each finding's detail, since a render error may quote pillar.
func (r *writeUp) advice() {
	var rows [][]string
	for _, a := range r.incident.Affected[:min(len(r.incident.Affected), maxDiagnosed)] {
		if m := r.Minion(a.Minion); m != nil && a.Open() {
			for _, finding := range r.Diagnose(m).Findings {
				rows = append(rows, []string{m.ID, finding.Problem, finding.Try})
			}
		}
	}
	r.table("Not back", rows, "Minion", "Problem", "What to try")
}

func (r *writeUp) covers(t time.Time) bool { return !t.Before(r.from) && !t.After(r.to) }

func (r *writeUp) jobs() {
	var rows [][]string
	for _, job := range slices.Backward(r.Jobs) {
		if r.covers(job.Time) {
			rows = append(rows, []string{r.clock(job.Time), job.JID, job.Fun, maskedIf(len(job.Args) > 0), tallyWords(r.Tally(job)).String()})
		}
	}
	r.table(firstOf("Jobs", len(rows), maxExportedJobs), rows[:min(len(rows), maxExportedJobs)], "Time", "Job", "Function", "Arguments", "Minions")
}

func (r *writeUp) events() {
	var rows [][]string
	for _, e := range r.Events {
		if r.covers(e.Time) && e.Note != "" {
			rows = append(rows, []string{r.clock(e.Time), e.Source, e.Note, "", "", ""})
		} else if r.covers(e.Time) {
			rows = append(rows, []string{r.clock(e.Time), e.Source, e.Tag, e.Minion, string(e.Verdict.Class), maskedIf(true)})
		}
	}
	r.table(firstOf("Events", len(rows), maxExportedEvents), rows[:min(len(rows), maxExportedEvents)], "Time", "Source", "Tag", "Minion", "Class", "Data")
	if len(r.Events) > 0 && r.Events[0].Time.After(r.from) && r.Totals.Rows-r.Totals.Reports > uint64(len(r.Events)) {
		r.printf("\nEvents before %s had left the console's scrollback.\n", r.clock(r.Events[0].Time))
	}
}

func maskedIf(present bool) string {
	if present {
		return source.Mask
	}
	return ""
}

func firstOf(title string, n, limit int) string {
	if n > limit {
		return fmt.Sprintf("%s: the first %d of %d", title, limit, n)
	}
	return title
}
