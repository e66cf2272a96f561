package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Minions that are affected alike, each this soon after the last, share an incident.
const incidentWithin = time.Minute

// IncidentKind is what an incident is about.
type IncidentKind string

// The kinds of incident.
const (
	MasterLost  IncidentKind = "master-lost"  // minions lost Master, or left it
	SourceGap   IncidentKind = "source-gap"   // Master's events stopped, and no minion is known to have lost it
	MinionsGone IncidentKind = "minions-gone" // from Master, or from all if that is empty
	Failback    IncidentKind = "failback"     // to Master
)

// Incident is related transitions, folded into one.
type Incident struct {
	Kind      IncidentKind
	Master    string
	Start     time.Time
	End       time.Time   // of the last that is known to belong to it
	Ongoing   bool        // the master's bus is not back, or a minion is known not to be
	Certainty Certainty   // of the best evidence for it
	Gap       Gap         // in the master's own events; zero if there was none
	Affected  []*Affected // those still without a master first, then the longest deaf

	tallies map[Fate]tally
}

// tally sums up the minions with one fate.
type tally struct {
	count   int
	last    time.Time
	deaf    time.Duration
	weakest Certainty
}

// Incidents are oldest first.
func (s *Snapshot) Incidents() []Incident { return s.history.incidents }

// Count is how many minions the incident ended this way for.
func (i *Incident) Count(fate Fate) int { return i.tallies[fate].count }

// Deaf is the longest that a minion that is back can have been without a master.
func (i *Incident) Deaf() time.Duration { return max(i.tallies[Moved].deaf, i.tallies[Returned].deaf) }

// forming is an incident that may still grow.
type forming struct {
	Incident
	last    time.Time
	minions map[string]bool
}

func (f *forming) admits(o *outage) bool {
	if o.Minion == "" && !f.Gap.From.IsZero() || f.minions[o.Minion] {
		return false
	}
	return o.At.Sub(f.last) <= incidentWithin
}

func (s *Snapshot) incidentsOf(outages []*outage) []Incident {
	gaps := map[*outage]Gap{}
	for _, master := range s.Masters {
		for _, gap := range master.Gaps {
			o := &outage{Affected{At: gap.From}, MasterLost, master.Name}
			gaps[o], outages = gap, slices.Insert(outages, 0, o) // before the minions that it cut off
		}
	}
	sortByTime(outages, func(o *outage) time.Time { return o.At })
	var all []*forming
	open := map[[2]string]*forming{}
	for _, o := range outages {
		key := [2]string{string(o.kind), o.master}
		f := open[key]
		if f == nil || !f.admits(o) {
			minions := map[string]bool{}
			if f != nil {
				minions = f.minions // the one before is closed, and a large map is dear
				clear(minions)
			}
			f = &forming{Incident: Incident{Kind: o.kind, Master: o.master, Start: o.At, End: o.At}, minions: minions}
			open[key], all = f, append(all, f)
		}
		if f.last = o.At; o.Minion == "" {
			f.Gap = gaps[o]
		} else {
			f.minions[o.Minion], f.Affected = true, append(f.Affected, &o.Affected)
		}
	}
	incidents := make([]Incident, len(all))
	for i, f := range all {
		f.sumUp()
		incidents[i] = f.Incident
	}
	return incidents
}

func (i *Incident) sumUp() {
	i.tallies = map[Fate]tally{}
	gapped := !i.Gap.From.IsZero()
	i.End, i.Ongoing = later(i.End, i.Gap.To), gapped && i.Gap.To.IsZero()
	for _, a := range i.Affected {
		t, seen := i.tallies[a.Fate]
		if !seen {
			t.weakest = Reported
		}
		i.tallies[a.Fate] = tally{t.count + 1, later(t.last, a.Back), max(t.deaf, a.Deaf), min(t.weakest, a.Certainty)}
		i.End, i.Ongoing = later(i.End, later(a.At, a.Back)), i.Ongoing || a.Fate == Stranded
		if a.Certainty == Reported || a.Fate != Kept {
			i.Certainty = max(i.Certainty, a.Certainty)
		}
	}
	if gapped && i.Certainty == Unknown {
		i.Kind, i.Certainty = SourceGap, Reported
	}
	rank := func(a *Affected) int { return -slices.Index([]Fate{NotHeard, Stranded}, a.Fate) }
	slices.SortFunc(i.Affected, func(a, b *Affected) int {
		if order := cmp.Or(rank(a)-rank(b), cmp.Compare(b.Deaf, a.Deaf)); order != 0 {
			return order
		}
		return strings.Compare(a.Minion, b.Minion)
	})
}

// Headline tells the incident in a line, with clock to write its start. Names in it are as the fleet gave them.
func (i *Incident) Headline(clock func(time.Time) string) string {
	at := " at " + clock(i.Start)
	var lead string
	switch {
	case i.Kind == Failback:
		return minionCount(len(i.Affected)) + " failed back to " + i.Master + at
	case i.Kind == MinionsGone && i.Master == "":
		lead = minionCount(len(i.Affected)) + " vanished" + at
	case i.Kind == MinionsGone:
		lead = minionCount(len(i.Affected)) + " vanished from " + i.Master + at
	case i.Kind == SourceGap && i.Gap.Restart:
		lead = i.Master + " restarted at " + clock(i.Gap.To)
	case i.Kind == SourceGap:
		lead = "events from " + i.Master + " stopped" + at
	case i.Certainty != Reported:
		lead = i.Master + " lost by " + clock(i.Start)
	case len(i.Affected) == 1 && i.Gap.From.IsZero():
		lead = i.Affected[0].Minion + " lost " + i.Master + at // the master itself may be well
	default:
		lead = i.Master + " lost" + at
	}
	return strings.Join(append([]string{lead}, i.fates()...), "; ")
}

func (i *Incident) fates() (parts []string) {
	for _, fate := range []Fate{Moved, Returned, Kept, Stranded, NotHeard} {
		t := i.tallies[fate]
		if t.count == 0 {
			continue
		}
		who := fmt.Sprint(t.count)
		if parts == nil && i.Kind != MinionsGone {
			who = minionCount(t.count)
		}
		parts = append(parts, who+" "+t.verb(fate, t.last.Sub(i.Start), i.Count(Moved) > 0))
	}
	return parts
}

// verb gives a time taken only where the minions reported it.
func (t tally) verb(fate Fate, took time.Duration, othersMoved bool) string {
	switch {
	case fate == Moved && t.weakest == Reported:
		return "moved in " + Lasting(took)
	case fate == Moved && t.weakest == Inferred:
		return "moved, by inference"
	case fate == Moved:
		return "turned up elsewhere within " + Lasting(took)
	case fate == Returned && t.weakest == Reported:
		return "came back in " + Lasting(took)
	case fate == Returned:
		return "heard again within " + Lasting(took)
	case fate == Kept:
		return "kept another master"
	case fate == NotHeard:
		return "not heard since"
	case othersMoved:
		return "did not"
	}
	return "not back"
}
