package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"brine/backend/fleet"
	"brine/cmd/cli"
	"brine/internal/value"
	"brine/views"
)

type timeline struct {
	script
	since   string
	minions []string
}

func timelineCommand() *cobra.Command {
	var t timeline
	command := &cobra.Command{Use: "timeline", Short: "Tell what happened, who was affected and for how long", Args: cli.NoArgs}
	command.Flags().StringVar(&t.since, "since", "", "from this `TIME`: an age such as 10m, or an RFC 3339 time (default: 24h, or all of a recording)")
	command.Flags().StringArrayVar(&t.minions, "minion", nil, "only minions that match this `GLOB` (repeatable)")
	return t.attach(command, func([]string) error { return t.run() })
}

func (t *timeline) run() (err error) {
	var since time.Time
	if t.command.Flags().Changed("since") {
		if since, err = parseSince(t.since, time.Now()); err != nil {
			return cli.Usagef("%w", err)
		}
	}
	snapshot, err := t.survey(since, "")
	if err != nil {
		return err
	}
	incidents := slices.DeleteFunc(slices.Clone(snapshot.Incidents()), func(i fleet.Incident) bool {
		return !i.Ongoing && i.End.Before(since) || len(i.Affected) > 0 && len(t.affected(i)) == 0
	})
	sources, v := t.sources(snapshot, false)
	if v == allWell {
		v = t.checkHistory()
	}
	for _, incident := range incidents {
		if t.incidentRows(incident); slices.ContainsFunc(t.affected(incident), func(a *fleet.Affected) bool { return a.Fate == fleet.Stranded }) {
			v = attention
		} else if incident.Ongoing {
			v = v.and(cannotTell)
		}
	}
	moments := t.moments(snapshot, since)
	for _, m := range moments {
		t.momentRow(m, true)
	}
	if len(incidents)+len(moments) == 0 {
		t.row("Nothing is known to have happened.")
	}
	return t.finish(v, snapshot.Now, value.NewDict().Set("sources", sources).
		Set("incidents", listOf(incidents, t.incidentFields)).Set("moments", listOf(moments, momentFields)))
}

// checkHistory keeps a source with no past from looking like one where nothing happened.
func (t *timeline) checkHistory() (v verdict) {
	for _, s := range t.opened {
		if err := s.ProbeHistory(t.command.Context()); err != nil && !s.IsMinion() {
			_, _ = fmt.Fprintln(t.command.ErrOrStderr(), "brine:", err)
			v = cannotTell
		}
	}
	return v
}

func (t *timeline) affected(i fleet.Incident) []*fleet.Affected {
	return slices.DeleteFunc(slices.Clone(i.Affected), func(a *fleet.Affected) bool { return !matches(t.minions, a.Minion) })
}

// moments are those of the masters and the chosen minions, oldest first.
func (t *timeline) moments(snapshot *fleet.Snapshot, since time.Time) (moments []fleet.Moment) {
	for _, episode := range snapshot.Episodes() {
		if moment := episode.Moment(); moment.Minion == "" {
			moments = append(moments, moment)
		}
	}
	for i := range snapshot.Minions {
		if m := &snapshot.Minions[i]; matches(t.minions, m.ID) {
			moments = append(moments, snapshot.Story(m).Moments...)
		}
	}
	moments = slices.DeleteFunc(moments, func(m fleet.Moment) bool { return m.Time.Before(since) })
	slices.SortStableFunc(moments, func(a, b fleet.Moment) int { return a.Time.Compare(b.Time) })
	return moments
}

func (t *timeline) incidentRows(i fleet.Incident) {
	headline := i.Headline(localTime) + " (" + i.Certainty.String()
	if i.Ongoing {
		headline += ", not over"
	}
	t.row(headline + ")")
	for _, a := range t.affected(i) {
		deaf := ""
		if a.Deaf > 0 {
			deaf = "deaf up to " + fleet.Lasting(a.Deaf)
		}
		t.row("  "+a.Minion, marked(string(a.Fate), a.Certainty), a.To, deaf)
	}
	t.row()
}

func (t *timeline) incidentFields(i fleet.Incident) *value.Dict {
	affected := listOf(t.affected(i), func(a *fleet.Affected) *value.Dict {
		return value.NewDict().SetStr("minion", a.Minion).SetStr("fate", string(a.Fate)).SetStr("to", a.To).Set("time", moment(a.At)).
			Set("back", moment(a.Back)).Set("deaf", value.Float(a.Deaf.Seconds())).SetStr("certainty", a.Certainty.String())
	})
	return value.NewDict().SetStr("kind", string(i.Kind)).SetStr("master", i.Master).Set("start", moment(i.Start)).Set("end", moment(i.End)).
		Set("ongoing", value.Bool(i.Ongoing)).SetStr("certainty", i.Certainty.String()).
		SetStr("summary", i.Headline(func(at time.Time) string { return at.UTC().Format(time.RFC3339) })).Set("affected", affected)
}

func (s *script) momentRow(m fleet.Moment, named bool) {
	sentence := views.Sentence(m)
	if m.Certainty != fleet.Reported {
		sentence += " (" + m.Certainty.String() + ")"
	}
	if named {
		s.row(localTime(m.Time), m.Minion, sentence)
	} else {
		s.row(localTime(m.Time), sentence)
	}
}

func momentFields(m fleet.Moment) *value.Dict {
	return value.NewDict().Set("time", moment(m.Time)).Set("earliest", moment(m.Earliest)).SetStr("kind", string(m.Kind)).SetStr("minion", m.Minion).
		SetStr("master", m.Master).SetStr("from", m.From).SetStr("reason", string(m.Reason)).Set("deaf", value.Float(m.Deaf.Seconds())).
		SetStr("certainty", m.Certainty.String()).SetStr("evidence", m.Evidence).SetStr("summary", views.Sentence(m))
}
