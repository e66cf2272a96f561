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

// Past these the oldest jobs go, or for the last, only what their minions returned.
const (
	maxJobs        = 500
	maxJobParts    = 100_000
	maxReturnBytes = 16 << 20
)

// FindJob is the function with which Salt asks minions whether they are at work on a job.
const FindJob = "saltutil.find_job"

// Job is one job id, on however many masters it was published.
type Job struct {
	JID, Fun, User     string // Fun is empty if only polls for the job were seen
	Target, TargetType string
	Args               []value.Value // not masked
	Time               time.Time     // when it was first seen
	Published          bool          // that was seen; otherwise only those who answered are known
	Columns            []int         // of the masters that it was seen on
	Polls              int

	parts        []*part // by minion; each is replaced, never changed
	done, failed int
	weight       int
	shared       bool // with a snapshot
}

// part is all that was seen of one minion in one job.
type part struct {
	minion string
	away   *Cell     // its link when the job went out, if it held none of the job's masters
	asked  time.Time // the first poll that it has not answered
	busy   time.Time // it last said that it was at work
	idle   time.Time // it first said, after that, that it was not
	answer *answer
}

type answer struct {
	time   time.Time
	column int
	failed bool
	run    *StateRun
	data   *value.Dict // nil once let go
}

type jobLog struct {
	order         []*Job         // oldest first
	serials       map[string]int // by job id; a job's index is its serial less gone
	gone          int
	lightened     int // the serial before which no job holds returns
	parts, weight int
}

// change returns the job for changing, and makes it if it is new.
func (l *jobLog) change(jid string, at time.Time, from int) *Job {
	serial, known := l.serials[jid]
	if !known {
		if l.serials == nil {
			l.serials = map[string]int{}
		}
		serial = l.gone + len(l.order)
		jid = strings.Clone(jid)
		l.serials[jid], l.order = serial, append(l.order, &Job{JID: jid, Time: at})
	}
	l.lightened = min(l.lightened, serial)
	job := l.own(serial)
	if !slices.Contains(job.Columns, from) {
		job.Columns = append(slices.Clip(job.Columns), from)
	}
	return job
}

func (l *jobLog) own(serial int) *Job {
	job := l.order[serial-l.gone]
	if job.shared {
		own := *job
		own.parts, own.shared = slices.Clone(job.parts), false
		job, l.order[serial-l.gone] = &own, &own
	}
	return job
}

func (j *Job) find(minion string) (int, bool) {
	return slices.BinarySearchFunc(j.parts, minion, func(p *part, id string) int { return cmp.Compare(p.minion, id) })
}

// edit returns the minion's part for changing. Past MaxMinions it belongs to no job.
func (l *jobLog) edit(job *Job, minion string) (_ *part, kept bool) {
	edited := &part{minion: minion}
	switch i, found := job.find(minion); {
	case found:
		*edited = *job.parts[i]
		job.parts[i] = edited
	case len(job.parts) >= MaxMinions:
		return edited, false
	default:
		job.parts, l.parts = slices.Insert(job.parts, i, edited), l.parts+1
	}
	return edited, true
}

func (l *jobLog) trim() {
	for len(l.order) > maxJobs || l.parts > maxJobParts && len(l.order) > 1 {
		oldest := l.order[0]
		delete(l.serials, oldest.JID)
		l.parts, l.weight = l.parts-len(oldest.parts), l.weight-oldest.weight
		l.order[0] = nil
		l.order, l.gone = l.order[1:], l.gone+1
	}
	for l.lightened = max(l.lightened, l.gone); l.weight > maxReturnBytes; l.lightened++ {
		if l.order[l.lightened-l.gone].weight > 0 {
			l.lighten(l.own(l.lightened))
		}
	}
}

// lighten lets go of a job's arguments and returns, and keeps how each minion fared.
func (l *jobLog) lighten(job *Job) {
	for i, p := range job.parts {
		if p.answer != nil && p.answer.data != nil {
			light, bare := *p, *p.answer
			bare.data, light.answer = nil, &bare
			job.parts[i] = &light
		}
	}
	l.weight, job.weight, job.Args = l.weight-job.weight, 0, nil
}

// snapshot returns the jobs, newest first.
func (l *jobLog) snapshot() []*Job {
	jobs := slices.Clone(l.order)
	for _, job := range jobs {
		if !job.shared {
			job.shared = true
		}
	}
	slices.Reverse(jobs)
	return jobs
}

func (f *Fleet) applyJobEvent(from int, at time.Time, e source.Event) {
	rest, isJob := strings.CutPrefix(e.Tag, "salt/job/")
	if !isJob {
		return
	}
	jid, kind, _ := strings.Cut(rest, "/")
	minion, returned := strings.CutPrefix(kind, "ret/")
	switch {
	case kind == "new" && !e.ByMinion():
		f.applyPublication(jid, from, at, e)
	case returned && minion == e.Minion() && e.Data.Has("return"):
		f.applyReturn(jid, minion, from, at, e)
	case strings.HasPrefix(kind, "prog/") && e.Minion() != "":
		p, _ := f.jobs.edit(f.jobs.change(jid, at, from), e.Minion())
		p.busy, p.asked, p.idle = at, time.Time{}, time.Time{}
	}
	f.jobs.trim()
}

// polled is the job that a find_job asks about.
func polled(data *value.Dict, argsKey string) (string, bool) {
	args := data.Items(argsKey)
	if data.Str("fun") != FindJob || len(args) != 1 {
		return "", false
	}
	if named, ok := args[0].(*value.Dict); ok {
		return value.Text(named.Get("jid")), named.Has("jid")
	}
	return value.Text(args[0]), true
}

func (f *Fleet) applyPublication(jid string, from int, at time.Time, e source.Event) {
	minions := value.Strings(e.Data.Get("minions"))
	if about, isPoll := polled(e.Data, "arg"); isPoll {
		f.applyPoll(f.jobs.change(about, at, from), at, minions)
		return
	}
	job := f.jobs.change(jid, at, from)
	if !job.Published {
		job.Published, job.TargetType = true, e.Data.Str("tgt_type")
		job.Target = listed(e.Data.Get("tgt"))
		f.jobs.describe(job, e.Data, "arg")
	}
	slices.Sort(minions)
	awayFrom := f.absences(from, at)
	for _, id := range minions {
		m := f.minions[id]
		if m != nil {
			id = m.id // one copy of the text for all jobs
		}
		_, again := job.find(id)
		p, _ := f.jobs.edit(job, id)
		if away := awayFrom(m); !again || away == nil {
			p.away = away
		}
	}
}

func (l *jobLog) describe(job *Job, data *value.Dict, argsKey string) {
	job.Fun, job.User, job.Args = listed(data.Get("fun")), data.Str("user"), data.Items(argsKey)
	if len(job.Args) > 0 {
		l.charge(job, source.NewEvent(event.Event{Data: value.NewDict().Set("arg", data.Get(argsKey))}).Weight)
	}
}

func (l *jobLog) charge(job *Job, weight int) {
	job.weight, l.weight = job.weight+weight, l.weight+weight
}

// listed is a text, or the start of a list of them.
func listed(v value.Value) string {
	const maxItems, maxBytes = 20, 1000
	text, _ := value.AsString(v)
	if items, ok := value.AsItems(v); ok {
		text = strings.Join(value.Strings(value.NewList(items[:min(len(items), maxItems)]...)), ",")
		if len(items) > maxItems {
			text += ",…"
		}
	}
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return text
}

// absences returns a way to get a minion's link to a master, if it is known to take no jobs from there.
func (f *Fleet) absences(column int, at time.Time) func(*minion) *Cell {
	s := &Snapshot{Now: at}
	for _, master := range f.sources {
		s.Masters = append(s.Masters, *master)
	}
	var cells []Cell
	return func(record *minion) *Cell {
		if record == nil {
			return nil
		}
		m := Minion{record: record}
		if record.run != nil {
			m.columns = f.place(s, record.run)
		}
		cells = grown(cells, len(s.Masters)-1)
		m.Cells = cells
		s.fillCells(&m)
		cell := cells[column]
		if !cell.Faulty() && cell.State != event.LinkStandby && cell.State != event.LinkStopped && cell.State != StateLeft {
			return nil
		}
		return &Cell{State: cell.State, Reason: cell.Reason, Since: cell.Since, Certainty: cell.Certainty}
	}
}

func (f *Fleet) applyPoll(job *Job, at time.Time, minions []string) {
	job.Polls++
	for _, id := range minions {
		if _, found := job.find(id); found {
			if p, _ := f.jobs.edit(job, id); p.asked.IsZero() {
				p.asked = at
			}
		}
	}
}

func (f *Fleet) applyPollAnswer(job *Job, minion string, at time.Time, data *value.Dict) {
	running, understood := data.Get("return").(*value.Dict)
	if _, found := job.find(minion); !understood || !found && running.Len() == 0 {
		return
	}
	p, _ := f.jobs.edit(job, minion)
	switch p.asked = (time.Time{}); {
	case running.Len() > 0:
		p.busy, p.idle = at, time.Time{}
		if job.Fun == "" {
			f.jobs.describe(job, running, "arg")
		}
	case p.idle.IsZero():
		p.idle = at
	}
}

func (f *Fleet) applyReturn(jid, minion string, from int, at time.Time, e source.Event) {
	if about, isPoll := polled(e.Data, "fun_args"); isPoll {
		f.applyPollAnswer(f.jobs.change(about, at, from), minion, at, e.Data)
		return
	}
	job := f.jobs.change(jid, at, from)
	if job.Fun == "" {
		f.jobs.describe(job, e.Data, "fun_args")
	}
	p, kept := f.jobs.edit(job, minion)
	if !kept || p.answer != nil {
		return
	}
	p.answer = &answer{time: at, column: from, failed: returnFailed(e.Data), run: summarizeRun(job.JID, at, e.Data)}
	if run := p.answer.run; run != nil {
		p.answer.failed = p.answer.failed || run.Bad()
		if m := f.change(minion); m != nil {
			m.lastRun = run
		}
	}
	if p.answer.failed {
		job.failed++
	} else {
		job.done++
	}
	// Half of the room is kept for other jobs, and a quarter for this one's failures.
	if room := maxReturnBytes / 4; job.weight+e.Weight <= room || p.answer.failed && job.weight+e.Weight <= 2*room {
		p.answer.data = e.Data
		f.jobs.charge(job, e.Weight)
	}
}

// returnFailed also reads a compound job's return, which has a success and a retcode for each function.
func returnFailed(data *value.Dict) bool {
	each := func(v value.Value, bad func(value.Value) bool) bool {
		if byFunction, ok := v.(*value.Dict); ok {
			for _, item := range byFunction.All() {
				if bad(item) {
					return true
				}
			}
			return false
		}
		if items, ok := value.AsItems(v); ok {
			return slices.ContainsFunc(items, bad)
		}
		return v != nil && bad(v)
	}
	return each(data.Get("retcode"), value.Truthy) || each(data.Get("success"), func(v value.Value) bool { return !value.Truthy(v) })
}
