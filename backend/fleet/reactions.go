package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

const (
	// ReactionWindow is how soon after an event a stock master's job must come to be taken for a reaction to it.
	ReactionWindow = 5 * time.Second
	// Of a larger group, such as a beacon's, only the first and those around the chosen event are told.
	maxMembers = 12
)

// Member is one event of a group, and what it set off.
type Member struct {
	*Entry
	Reactions []Reaction
}

// Reaction is a brine reactor's report, or a job that followed on a stock master.
type Reaction struct {
	*Entry
	Certainty Certainty
	Evidence  string // for an inference
}

// Ran is false where the reactor held back or failed.
func (r Reaction) Ran() bool { return r.Certainty == Inferred || r.Tag == source.ReactorPrefix+"fired" }

// Group is the Number of the first of the events that are the same as this one.
func (e *Entry) Group() uint64 { return cmp.Or(e.Verdict.First, e.Verdict.Number) }

// Members returns the events among all that are the same as e, oldest first, and how many there are.
func (s *Snapshot) Members(e *Entry, all []*Entry) (members []Member, total int) {
	same := slices.DeleteFunc(slices.Clone(all), func(other *Entry) bool { return other.Note != "" || other.Group() != e.Group() })
	if total = len(same); total > maxMembers {
		from := max(1, min(slices.Index(same, e)-maxMembers/2, total-maxMembers+1))
		same = append(same[:1], same[from:from+maxMembers-1]...)
	}
	for _, entry := range same {
		members = append(members, Member{Entry: entry})
	}
	for i := range s.Masters {
		if master := &s.Masters[i]; !e.IsLinkReport() && !strings.HasPrefix(e.Tag, source.ReactorPrefix) {
			reported := attachReports(members, master.Name, e, all)
			if !reported && !master.native {
				attachJobs(members, master.Name, all)
			}
		}
	}
	return members, total
}

// attachReports gives each report to the oldest event that can have caused it and has had no such report yet.
// Events that only share the tag take their turn too, since a report names a stock minion's event by no more.
func attachReports(members []Member, master string, like *Entry, all []*Entry) (found bool) {
	origin := like.Data.Str(event.OriginKey)
	var causes []*Entry
	next := map[string]int{} // by file and action: the first cause that is still free
	for _, e := range all {
		switch {
		case e.Source != master || e.Minion != like.Minion:
		case e.Tag == like.Tag && !e.Dropped && e.Data.Str(event.OriginKey) == origin:
			causes = append(causes, e)
		case len(causes) > 0 && e.ByMaster() && e.Data.Str("tag") == like.Tag && e.Data.Str("origin") == origin:
			kind := e.Data.Str("file") + " " + e.Data.Str("action")
			i := min(next[kind], len(causes)-1)
			held := e.Tag == source.ReactorPrefix+"held"
			for i < len(causes)-1 && (e.Time.Sub(causes[i].Time) > ReactionWindow || causes[i].Verdict.Class.IsDuplicate() != held) {
				i++
			}
			next[kind], found = i+1, true
			if at := slices.IndexFunc(members, func(m Member) bool { return m.Entry == causes[i] }); at >= 0 {
				members[at].Reactions = append(members[at].Reactions, Reaction{Entry: e, Certainty: Reported})
			}
		}
	}
	return found
}

// attachJobs infers reactions on a stock master, which reports none. Each job that follows soon goes
// to the oldest member that has had no such job yet, and stays only if more than timing speaks for it.
func attachJobs(members []Member, master string, all []*Entry) {
	var open []*Member
	followed := map[string][]*Member{}
	type pair struct {
		member *Member
		job    *Entry
	}
	var pairs []pair
	for _, e := range all {
		if e.Source != master {
			continue
		}
		if i := slices.IndexFunc(members, func(m Member) bool { return m.Entry == e }); i >= 0 {
			open = append(open, &members[i])
		} else if e.Gap {
			open = nil
		} else if len(open) > 0 && mayBeReaction(e) {
			kind := jobKind(e)
			if i := slices.IndexFunc(open, func(m *Member) bool {
				return e.Time.Sub(m.Time) <= ReactionWindow && !slices.Contains(followed[kind], m)
			}); i >= 0 {
				followed[kind], pairs = append(followed[kind], open[i]), append(pairs, pair{open[i], e})
			}
		}
	}
	for _, p := range pairs {
		if evidence := reactionEvidence(p.member.Entry, p.job, len(followed[jobKind(p.job)])); evidence != "" {
			p.member.Reactions = append(p.member.Reactions, Reaction{p.job, Inferred, evidence})
		}
	}
}

func jobKind(e *Entry) string {
	return value.Text(e.Data.Get("fun")) + " " + value.Text(e.Data.Get("tgt"))
}

func mayBeReaction(e *Entry) bool {
	published := strings.HasSuffix(e.Tag, "/new") &&
		(strings.HasPrefix(e.Tag, "salt/job/") || strings.HasPrefix(e.Tag, "salt/run/") || strings.HasPrefix(e.Tag, "salt/wheel/"))
	return published && !e.ByMinion() && e.Data.Str("fun") != FindJob && !strings.HasPrefix(e.Data.Str("user"), "sudo_")
}

func reactionEvidence(cause, job *Entry, times int) string {
	_, _, returned := cause.Return()
	switch {
	case times > 1:
		return "the same job followed each time"
	case returned || !cause.ByMinion() || cause.Tag == source.LegacyStartTag:
		return "" // these come before nearly every job
	case job.Data.Str("user") == "Reactor":
		return "the reactor started it"
	case cause.Minion != "" && job.Data.Str("tgt") == cause.Minion && job.Data.Str("fun") != "test.ping":
		return "it targets the sender"
	}
	return ""
}
