package views

import (
	"fmt"
	"strings"

	"brine/backend/fleet"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/yaml"
)

const outcomeWidth = 18

func outcomeBadge(o fleet.Outcome) line {
	glyph := [...]string{"✕", "~", "?", "?", "◐", "·", "✓"}[o.State]
	return ink(jobStyle(o.State), glyph+" "+o.State.String())
}

func (s screen) outcomeRow(o fleet.Outcome, idWidth int) line {
	return join(fitEnds(plain, o.Minion, idWidth), blank(2), outcomeBadge(o).fit(outcomeWidth), s.outcomeGist(o))
}

func (s screen) outcomeGist(o fleet.Outcome) line {
	switch {
	case !o.Returned():
		return ink(dim, s.jobEvidence(o))
	case o.Run != nil:
		return runWords(o.Run)
	case o.Return.Data == nil:
		return ink(dim, "its return is no longer kept")
	}
	returned, _ := s.returned(o)
	return ink(dim, strings.Join(strings.Fields(brief(returned)), " "))
}

func (s screen) returned(o fleet.Outcome) (_ value.Value, masked bool) {
	e := o.Return
	if !s.Reveal {
		e, masked = e.Masked()
	}
	return e.Data.Get("return"), masked
}

// jobEvidence says what is known of a minion that has not returned.
func (s screen) jobEvidence(o fleet.Outcome) string {
	at := s.clock(o.Time)
	if o.State == fleet.JobRunning && o.Job.Orchestration != nil {
		return "begun at " + at
	}
	switch o.Evidence {
	case fleet.ByAbsence:
		_, why := fleet.Explain(o.Link.Reason)
		return strings.TrimSuffix(fmt.Sprintf("link %s when it was sent, %s", o.Link.State, why), ", ")
	case fleet.ByDenial:
		return "asked at " + at + ", it was not running it"
	case fleet.ByEnding:
		return "it had ended by " + at + ", and no return came"
	case fleet.ByPoll:
		return "at work when asked at " + at
	case fleet.ByIgnoredPoll:
		return "silent also when asked at " + at
	case fleet.ByGap:
		return "its return may be in the gap from " + at
	}
	return "silent for " + age(s.Now.Sub(o.Time)) + "; nobody has asked it"
}

func runWords(run *fleet.StateRun) line {
	if run == nil {
		return ink(dim, "? none seen")
	}
	if run.Refused {
		return ink(bad, "no state ran")
	}
	var parts []line
	if run.Failed > 0 {
		parts = append(parts, ink(bad, fmt.Sprintf("%d failed", run.Failed)))
	}
	if run.Changed > 0 && run.Test {
		parts = append(parts, ink(warn, fmt.Sprintf("%d would change", run.Changed)))
	} else if run.Changed > 0 {
		parts = append(parts, ink(accent, fmt.Sprintf("%d changed", run.Changed)))
	}
	if same := run.States - run.Failed - run.Changed; same > 0 || len(parts) == 0 {
		parts = append(parts, ink(dim, fmt.Sprintf("%d unchanged", same)))
	}
	if run.Test {
		parts = append(parts, ink(dim, "a test"))
	}
	return spaced(", ", parts...)
}

func notKept(jid string) string {
	if !wire.ValidJobID(jid) { // on a stock master a minion can make one up
		jid = "JID"
	}
	return "The return is no longer kept here. salt-run jobs.lookup_jid " + jid + " may have it."
}

func (s screen) outcomeDetail(o fleet.Outcome) detail {
	d := detail{title: ink(strong, o.Minion), status: ink(dim, shorten(s.call(o.Job), 60))}
	if !o.Returned() {
		d.rows = []line{join(outcomeBadge(o), ink(plain, ": "+s.jobEvidence(o)+".")), s.jobOrigin(o.Job)}
		return d
	}
	head := join(outcomeBadge(o), ink(dim, " at "+s.clock(o.Time)+" on "), ink(masterStyle(o.Column), s.Masters[o.Column].Name))
	if o.Job.Published {
		head = join(head, ink(dim, ", after "+lasting(o.Time.Sub(o.Job.Time))))
	}
	if code := o.Return.Data.Int("retcode"); code != 0 {
		head = join(head, ink(dim, fmt.Sprintf(", retcode %d", code)))
	}
	returned, masked := s.returned(o)
	if masked {
		head = join(head, ink(warn, " · masked"))
	}
	switch d.rows = []line{head}; {
	case o.Return.Data == nil:
		d.rows = append(d.rows, ink(dim, notKept(o.Job.JID)))
	case o.Run != nil && o.Run.States > 0:
		results := fleet.StateResults(returned)
		if d.rows = append(d.rows, s.stateRows(results)...); len(results) < o.Run.States {
			d.rows = append(d.rows, ink(dim, count(o.Run.States-len(results), "state")+" made no change"))
		}
	default:
		d.rows = append(d.rows, valueRows(returned, 0)...)
	}
	return d
}

// stateRows puts the failures first, then the changes, each in the order in which they ran.
func (s screen) stateRows(results []fleet.StateResult) []line {
	var failed, changed, same []line
	for _, r := range results {
		switch {
		case r.Failed:
			failed = append(failed, stateResultRows(r, ink(bad, "✕ "))...)
		case s.JobsView.Failures || len(changed)+len(same) > maxDetailRows:
		case r.Pending:
			changed = append(changed, stateResultRows(r, ink(warn, "would change "))...)
		case r.Changed:
			changed = append(changed, stateResultRows(r, ink(accent, "± "))...)
		default:
			same = append(same, join(ink(good, "✓ "), ink(dim, r.ID+"  "+r.Function)))
		}
	}
	return append(append(failed, changed...), same...)
}

func stateResultRows(r fleet.StateResult, mark line) []line {
	about := []line{ink(plain, r.Function), nil, ink(dim, r.SLS), ink(dim, lasting(r.Duration))}
	if r.Name != r.ID {
		about[1] = ink(plain, shorten(r.Name, 200))
	}
	rows := []line{join(mark, ink(strong, shorten(r.ID, 200)), blank(2), spaced(" · ", about...))}
	if r.Comment != "" {
		rows = append(rows, valueRows(value.Str(r.Comment), 4)...)
	}
	if minions := stepResultRows(r); minions != nil {
		return append(rows, minions...)
	}
	changes, isMap := r.Changes.(*value.Dict)
	if !isMap && value.Truthy(r.Changes) {
		return append(rows, valueRows(r.Changes, 4)...)
	}
	for key, item := range changes.All() {
		label := join(blank(4), ink(dim, value.Text(key)+":"))
		if under := valueRows(item, 6); len(under) == 1 {
			rows = append(rows, join(label, blank(1), under[0][1:]))
		} else {
			rows = append(append(rows, label), under...)
		}
	}
	return rows
}

// valueRows draws text as it is, with a diff's colours if it is one, and anything else as YAML.
func valueRows(v value.Value, indent int) (rows []line) {
	const maxLineBytes = 4000
	text, isText := value.AsString(abridged(v))
	if !isText {
		text = strings.TrimSuffix(yaml.Dump(abridged(v), yaml.DumpOptions{Width: -1}), "...\n")
	}
	isDiff := isText && strings.HasPrefix(text, "---")
	for row := range strings.Lines(text) {
		row = strings.ReplaceAll(shorten(strings.TrimRight(row, "\r\n"), maxLineBytes), "\t", "    ")
		drawn := ink(plain, row)
		switch {
		case !isText:
			drawn = yamlRow(row)
		case isDiff && strings.HasPrefix(row, "+"):
			drawn = ink(good, row)
		case isDiff && strings.HasPrefix(row, "-"):
			drawn = ink(bad, row)
		}
		rows = append(rows, join(blank(indent), drawn))
	}
	return rows
}
