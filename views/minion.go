package views

import (
	"slices"

	"brine/backend/fleet"
)

// diagnosisRows say what is wrong, and what to try.
func (s screen) diagnosisRows(m *fleet.Minion) []line {
	d := s.Diagnose(m)
	rows := []line{join(ink(conditionStyle(m.Condition), certaintyMark(d.Certainty)+" "), ink(strong, d.Summary))}
	for _, f := range d.Findings {
		look := warn
		if f.Certainty == fleet.Unknown {
			look = dim
		}
		problem := join(ink(look, certaintyMark(f.Certainty)+" "), ink(plain, f.Problem))
		if !f.Since.IsZero() {
			problem = join(problem, ink(dim, " Since "+s.clock(f.Since)+"."))
		}
		if rows = append(rows, problem); f.Detail != "" {
			rows = append(rows, ink(dim, "  "+shorten(f.Detail, 1000)))
		}
		rows = append(rows, join(ink(accent, "  Try: "), ink(plain, f.Try)))
	}
	return rows
}

func section(title string, rows []line, otherwise string) []line {
	if len(rows) == 0 {
		rows = []line{ink(dim, otherwise)}
	}
	return slices.Concat([]line{nil, ink(accent, title)}, rows)
}

// minionDetail is the diagnosis and the links. On the full screen it is the minion's page.
func (s screen) minionDetail(m *fleet.Minion, width int) detail {
	d := detail{title: ink(strong, m.ID), status: ink(dim, "sends no link reports"), rows: s.diagnosisRows(m)}
	if m.Report != nil {
		d.status = ink(dim, mode(m)+" · reported "+age(s.Now.Sub(m.Heard))+" ago")
	}
	story := s.Story(m)
	d.rows = append(d.rows, section("Links", s.linkLines(m, width), "No master is known.")...)
	if !s.Expanded {
		d.rows = append(d.rows, section("Lately", s.momentRows(story.Moments), nothingHappened)...)
		return d
	}
	const latest = 8
	axis := newAxis(s.Now, s.window(), width)
	moments := s.momentRows(story.Moments[max(0, len(story.Moments)-latest):])
	d.rows = slices.Concat(d.rows,
		section("Timeline", append([]line{axis.labels(s.Zone), axis.minionLane(story.Spans)}, moments...), ""),
		section("Jobs", s.jobLines(m, width), "None since the console began to listen."),
		section("Pillar", s.pillarLines(m), ""),
		section("Grains", grainLines(m.Grains(), width), "? No source has its grains."))
	return d
}

func (s screen) jobLines(m *fleet.Minion, width int) (rows []line) {
	const latest = 5
	if run := m.LastStateRun(); run != nil {
		rows = append(rows, join(ink(dim, "Last state run "+s.clock(run.Time)+" "), runWords(run)))
	}
	for _, o := range s.OutcomesOf(m.ID, latest) {
		row := join(ink(dim, s.clock(o.Job.Time)+" "), outcomeBadge(o).fit(outcomeWidth), ink(plain, s.call(o.Job)))
		for _, column := range o.Job.Columns {
			row = join(row, blank(1), ink(masterStyle(column), s.Masters[column].Name))
		}
		rows = append(rows, row.clip(width))
	}
	return rows
}

func (s screen) pillarLines(m *fleet.Minion) []line {
	rows := append([]line{join(ink(dim, "Status "), pillarLabel(m.Pillar))}, s.held(m)...)
	for column := range s.Masters {
		if g, served := m.Latest(column, m.Holding().Held.Env); served {
			rows = append(rows, join(ink(dim, "Served "), s.generation(g)))
		}
	}
	return rows
}

// grainLines run down as many columns as fit.
func grainLines(grains []fleet.Grain, width int) []line {
	const leastColumn, nameWidth = 60, 22
	columns := max(1, width/leastColumn)
	rows := make([]line, (len(grains)+columns-1)/columns)
	for i, grain := range grains {
		cell := join(ink(dim, grain.Name).fit(nameWidth), blank(1), ink(plain, grain.Text))
		rows[i%len(rows)] = join(rows[i%len(rows)].fit(i/len(rows)*(width/columns)), cell.clip(width/columns-2))
	}
	return rows
}
