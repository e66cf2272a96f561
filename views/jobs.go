package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

// JobsState is what the operator has chosen in the Jobs view.
type JobsState struct {
	Open     string // the id of the job whose minions are listed
	LastRuns bool   // list each minion's last state run instead of the jobs
	Failures bool   // leave out what went well
}

func (s screen) jobsPage() page {
	switch {
	case s.JobsView.Open != "":
		return s.jobMinionsPage(s.Job(s.JobsView.Open))
	case s.JobsView.LastRuns:
		return s.lastRunsPage()
	}
	jobs := slices.DeleteFunc(slices.Clone(s.Jobs), func(job *fleet.Job) bool {
		return s.JobsView.Failures && s.Tally(job).Bad() == 0 ||
			!s.filter.matches(func() []string {
				return []string{job.JID, s.call(job), job.Target, job.User, tallyWords(s.Tally(job)).String()}
			})
	})
	s.liftOrchestrations(jobs)
	return page{
		name: "Jobs", total: len(s.Jobs), rows: len(jobs), minShare: 40, maxShare: 55, status: s.failuresBadge(),
		empty: s.noFailures(len(s.Jobs), "No jobs yet. They appear as they are published or return."),
		key:   func(row int) string { return jobs[row].JID },
		draw: func(width, _ int) (line, func(int) line) {
			table := s.newJobTable(width, jobs)
			return table.heading(), func(row int) line { return table.row(jobs[row]) }
		},
		detail: func(row, width int, frame *Frame) detail {
			frame.Job = jobs[row]
			return s.jobDetail(jobs[row], width)
		},
	}
}

func (s screen) failuresBadge() line {
	if s.JobsView.Failures {
		return ink(warn, "failures only")
	}
	return nil
}

func (s screen) noFailures(total int, quiet string) []line {
	if total > 0 {
		return []line{ink(dim, "Nothing has failed or gone unanswered. Press f to see the rest.")}
	}
	return s.nothing(quiet)
}

type jobTable struct {
	screen
	time, id, call, target, bar int // widths
}

func (s screen) newJobTable(width int, jobs []*fleet.Job) jobTable {
	t := jobTable{screen: s, time: len(s.clock(jobs[len(jobs)-1].Time)) + 1, call: width * 27 / 100, target: width * 16 / 100}
	if width >= 70 {
		t.bar = min(width/10, 16)
	}
	if width >= 140 {
		t.id = 22
	}
	return t
}

func (t jobTable) heading() line {
	return join(ink(dim, "TIME").fit(t.time), ink(dim, "JOB").fit(t.id), ink(dim, "FUNCTION").fit(t.call), ink(dim, "TARGET").fit(t.target), ink(dim, "MINIONS"))
}

func (t jobTable) row(job *fleet.Job) line {
	tally := t.Tally(job)
	fun, args, _ := strings.Cut(t.screen.call(job), " ")
	return join(ink(dim, t.clock(job.Time)).fit(t.time), ink(dim, job.JID).clip(t.id-2).fit(t.id),
		spaced(" ", ink(plain, fun), ink(dim, args)).clip(t.call-1).fit(t.call), ink(plain, cmp.Or(job.Target, "?")).clip(t.target-1).fit(t.target),
		spaced(" ", progress(tally, t.bar), t.jobWords(job, tally)))
}

// call is a job's function and arguments.
func (s screen) call(job *fleet.Job) string {
	words := []string{cmp.Or(job.Fun, "?")}
	args := source.Event{Event: event.Event{Data: value.NewDict().SetStr("fun", job.Fun).Set("arg", value.NewList(job.Args[:min(len(job.Args), 20)]...))}}
	if !s.Reveal {
		args, _ = args.Masked()
	}
	for _, arg := range args.Data.Items("arg") {
		if named, ok := arg.(*value.Dict); ok && named.Has(kwargMarker) {
			words = append(words, keywords(named, brief)...)
		} else {
			words = append(words, brief(arg))
		}
	}
	return strings.Join(words, " ")
}

const kwargMarker = "__kwarg__"

func keywords(named *value.Dict, write func(value.Value) string) (words []string) {
	for key, item := range named.All() {
		if name := value.Text(key); name != kwargMarker {
			words = append(words, name+"="+write(item))
		}
	}
	return words
}

func jobStyle(state fleet.JobState) style {
	return [...]style{bad, warn, warn, dim, accent, dim, good}[state]
}

// progress gives each state that occurs at least one cell, so that one failure in thousands shows.
func progress(tally fleet.Tally, width int) (bar line) {
	total, kinds := 0, 0
	for _, n := range tally {
		total, kinds = total+n, kinds+min(n, 1)
	}
	if total == 0 || width < kinds {
		return blank(width)
	}
	counted, drawn := 0, 0
	for _, state := range []fleet.JobState{fleet.JobDone, fleet.JobFailed, fleet.JobRunning, fleet.JobWaiting, fleet.JobUnknown, fleet.JobNoAnswer, fleet.JobNeverReceived} {
		if tally[state] > 0 {
			counted += tally[state]
			share := (width-kinds)*counted/total - drawn
			drawn += share
			bar = join(bar, ink(jobStyle(state), strings.Repeat([...]string{"×", "·", "·", "·", "╌", "·", "━"}[state], 1+share)))
		}
	}
	return bar
}

func tallyWords(tally fleet.Tally) line {
	var parts []line
	for state, n := range tally {
		if n > 0 {
			parts = append(parts, ink(jobStyle(fleet.JobState(state)), fmt.Sprintf("%d %s", n, fleet.JobState(state))))
		}
	}
	return spaced(", ", parts...)
}

func (s screen) jobOrigin(job *fleet.Job) line {
	var masters []line
	for _, column := range slices.Sorted(slices.Values(job.Columns)) {
		masters = append(masters, ink(masterStyle(column), s.Masters[column].Name))
	}
	if !job.Published {
		return join(ink(dim, "Heard of on "), spaced(", ", masters...), ink(dim, ". Its publication was not seen, so only those who answered are known."))
	}
	origin := join(ink(dim, "To "), ink(plain, shorten(job.Target, 80)), ink(dim, " by "+cmp.Or(job.User, "?")+" on "), spaced(", ", masters...))
	if job.Polls > 0 {
		origin = join(origin, ink(dim, " · "+count(job.Polls, "poll")))
	}
	return origin
}

func (s screen) jobDetail(job *fleet.Job, width int) detail {
	const shown = 100
	if job.Orchestration != nil {
		return s.orchestrationDetail(job)
	}
	d := detail{title: ink(strong, s.call(job)), status: ink(dim, job.JID), rows: []line{s.jobOrigin(job)}}
	minions := s.jobMinions(job)
	id := widest(minions[:min(len(minions), shown)], width/3)
	for _, minion := range minions[:min(len(minions), shown)] {
		o, _ := s.Outcome(job, minion)
		d.rows = append(d.rows, s.outcomeRow(o, id).clip(width))
	}
	if len(minions) > shown {
		d.rows = append(d.rows, ink(dim, fmt.Sprintf("… and %d more; enter lists them all", len(minions)-shown)))
	}
	return d
}

func widest(names []string, limit int) int {
	width := len("MINION")
	for i := 0; i < len(names) && width < limit; i++ {
		width = max(width, cells(Clean(names[i])))
	}
	return min(width, limit)
}

func (s screen) jobMinions(job *fleet.Job) []string {
	byState := s.Ranked(job)
	if s.JobsView.Failures {
		return slices.Concat(byState[:fleet.JobNoAnswer+1]...)
	}
	return slices.Concat(byState[:]...)
}

func (s screen) jobMinionsPage(job *fleet.Job) page {
	if job == nil {
		return page{name: "Job " + s.JobsView.Open, empty: s.nothing("No master has told of this job yet, or it is too old to be kept. Press esc for the others.")}
	}
	minions := slices.DeleteFunc(s.jobMinions(job), func(minion string) bool {
		return !s.filter.matches(func() []string {
			o, _ := s.Outcome(job, minion)
			return []string{minion, o.State.String()}
		})
	})
	tally := s.Tally(job)
	return page{
		name: "Jobs › " + shorten(cmp.Or(job.Fun, job.JID), 30), total: job.Size(), rows: len(minions), maxShare: 45,
		status: spaced(" · ", s.failuresBadge(), tallyWords(tally)),
		legend: func([]line) line { return ink(dim, job.JID+"  ~ inferred  ? unknown") },
		empty:  s.noFailures(job.Size(), "No minion is known to have a part in it."),
		key:    func(row int) string { return minions[row] },
		draw: func(width, _ int) (line, func(int) line) {
			id := widest(minions, width/3)
			return join(ink(dim, "MINION").fit(id+2), ink(dim, "STATE").fit(outcomeWidth), ink(dim, "RESULT")), func(row int) line {
				o, _ := s.Outcome(job, minions[row])
				return s.outcomeRow(o, id)
			}
		},
		detail: func(row, _ int, frame *Frame) detail {
			frame.Job, frame.Minion = job, s.Minion(minions[row])
			o, _ := s.Outcome(job, minions[row])
			return s.outcomeDetail(o)
		},
	}
}

func (s screen) lastRunsPage() page {
	minions := s.minions(func(m *fleet.Minion) []string { return []string{runWords(m.LastStateRun()).String()} })
	if s.JobsView.Failures {
		minions = slices.DeleteFunc(minions, func(m *fleet.Minion) bool { return runRank(m) > 0 })
	}
	minions = byRank(minions, runRank)
	return page{
		name: "Last state runs", total: len(s.Minions), rows: len(minions), maxShare: 45, status: s.failuresBadge(),
		empty: s.noFailures(len(s.Minions), "No minions yet."),
		key:   func(row int) string { return minions[row].ID },
		draw: func(width, _ int) (line, func(int) line) {
			const ageWidth, funWidth = 9, 17
			id := s.idWidth(width / 4)
			return join(ink(dim, "MINION").fit(id+2), ink(dim, "WHEN").fit(ageWidth), ink(dim, "FUNCTION").fit(funWidth), ink(dim, "STATES")), func(row int) line {
				run, when, fun := minions[row].LastStateRun(), "-", "-"
				if run != nil {
					when, fun = age(s.Now.Sub(run.Time))+" ago", run.Fun
				}
				return join(fitEnds(plain, minions[row].ID, id), blank(2), ink(dim, when).fit(ageWidth), ink(plain, fun).fit(funWidth), runWords(run))
			}
		},
		detail: func(row, _ int, frame *Frame) detail {
			frame.Minion = minions[row]
			return s.lastRunDetail(minions[row])
		},
	}
}

func runRank(m *fleet.Minion) int {
	switch run := m.LastStateRun(); {
	case run == nil:
		return 3
	case run.Bad():
		return 0
	case run.Changed > 0:
		return 1
	}
	return 2
}

func (s screen) lastRunDetail(m *fleet.Minion) detail {
	d, run := detail{title: ink(strong, m.ID)}, m.LastStateRun()
	if run == nil {
		d.rows = []line{ink(dim, "No state run of this minion's is among the events that the console has read.")}
		return d
	}
	if job := s.Job(run.JID); job != nil {
		if o, found := s.Outcome(job, m.ID); found {
			return s.outcomeDetail(o)
		}
	}
	d.rows = []line{runWords(run), ink(dim, notKept(run.JID))}
	return d
}
