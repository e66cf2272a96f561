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

func (f *Fleet) applyJobEvent(from int, at time.Time, e source.Event) {
	rest, isJob := strings.CutPrefix(e.Tag, "salt/job/")
	if !isJob {
		return
	}
	jid, kind, _ := strings.Cut(rest, "/")
	minion, returned := strings.CutPrefix(kind, "ret/")
	switch {
	case len(rest) > maxJobTagBytes:
	case kind == "new" && !e.ByMinion():
		f.applyPublication(jid, from, at, e)
	case returned && minion == e.Minion() && e.Data.Has("return"):
		f.applyReturn(jid, minion, from, at, e)
	case strings.HasPrefix(kind, "prog/") && e.Minion() != "":
		p, _ := f.jobs.edit(f.jobs.change(jid, at, from), e.Minion())
		p.polls = &polls{busy: at}
	}
	f.jobs.trim()
}

// polled is the job that a find_job asks about.
func polled(data *value.Dict, argsKey string) (string, bool) {
	args := data.Items(argsKey)
	if data.Str("fun") != FindJob || len(args) != 1 {
		return "", false
	}
	about := args[0]
	if named, ok := about.(*value.Dict); ok {
		about = named.Get("jid")
	}
	jid := value.Text(about)
	return jid, about != nil && len(jid) <= maxJobTagBytes
}

func (f *Fleet) applyPublication(jid string, from int, at time.Time, e source.Event) {
	minions := value.Strings(e.Data.Get("minions"))
	if about, isPoll := polled(e.Data, "arg"); isPoll {
		f.applyPoll(f.jobs.change(about, at, from), jid, at, minions)
		return
	}
	job := f.jobs.change(jid, at, from)
	again := job.Published
	if job.seenOn(from); !again {
		job.Published, job.TargetType, job.Target = true, listed(e.Data.Get("tgt_type")), unconfined(listed(e.Data.Get("tgt")))
		f.jobs.describe(job, e.Data, "arg")
	}
	slices.Sort(minions)
	awayFrom := f.absences(from, at)
	for _, id := range minions {
		m := f.minions[id]
		if m != nil {
			id = m.id // one copy of the text for all jobs
		}
		_, known := job.find(id)
		p, _ := f.jobs.edit(job, id)
		if away := awayFrom(m); !known || away == nil {
			p.away = away
		}
	}
	if again && job.TargetType == "list" { // each master may have been given a part of it
		ids := value.NewList()
		for _, p := range job.parts[:min(len(job.parts), maxListed+1)] {
			ids.Append(value.Str(p.minion))
		}
		job.Target = listed(ids)
	}
}

// unconfined takes off the list of ids to which a console confines a compound target.
func unconfined(target string) string {
	if inner, _, confined := strings.Cut(target, " ) and L@"); confined && strings.HasPrefix(inner, "( ") && !strings.Contains(target[len(inner)+len(" ) and "):], " ") {
		return inner[len("( "):]
	}
	return target
}

func (l *jobLog) describe(job *Job, data *value.Dict, argsKey string) {
	job.Fun, job.User, job.Args = listed(data.Get("fun")), listed(data.Get("user")), data.Items(argsKey)
	if len(job.Args) > 0 {
		l.charge(job, weightOf(data.Get(argsKey)))
	}
}

func (l *jobLog) charge(job *Job, weight int) {
	job.weight, l.weight = job.weight+weight, l.weight+weight
}

const maxListed = 20

// listed is a text, or the start of a list of them.
func listed(v value.Value) string {
	const maxBytes = 1000
	text, _ := value.AsString(v)
	if items, ok := value.AsItems(v); ok {
		text = strings.Join(value.Strings(value.NewList(items[:min(len(items), maxListed)]...)), ",")
		if len(items) > maxListed {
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
		if !cell.Faulty() && cell.State != event.LinkStandby && cell.State != event.LinkStopped && cell.State != StateLeft || s.heldInCluster(&m, column) {
			return nil
		}
		return &Cell{State: cell.State, Reason: cell.Reason, Since: cell.Since, Certainty: cell.Certainty}
	}
}

func (f *Fleet) applyPoll(job *Job, jid string, at time.Time, minions []string) {
	if jid != job.lastPoll {
		job.Polls, job.lastPoll = job.Polls+1, jid
	}
	for _, id := range minions {
		if i, found := job.find(id); found && job.parts[i].polled().asked.IsZero() {
			p, _ := f.jobs.edit(job, id)
			marks := p.polled()
			marks.asked, p.polls = at, &marks
		}
	}
}

func (f *Fleet) applyPollAnswer(job *Job, minion string, at time.Time, data *value.Dict) {
	running, understood := data.Get("return").(*value.Dict)
	if _, found := job.find(minion); !understood || !found && running.Len() == 0 {
		return
	}
	p, _ := f.jobs.edit(job, minion)
	if running.Len() == 0 {
		before := p.polled()
		p.polls = &polls{busy: before.busy, idle: cmp.Or(before.idle, at)}
		return
	}
	if p.polls = (&polls{busy: at}); job.Fun == "" {
		f.jobs.describe(job, running, "arg")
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
	if m := f.minions[minion]; m != nil {
		minion = m.id // and not a piece of the tag, which would keep all of that
	}
	p, kept := f.jobs.edit(job, minion)
	if !kept || p.answer != nil {
		return
	}
	p.answer = &answer{at: instantOf(at), column: int32(from), failed: returnFailed(e.Data)}
	p.answer.run = summarizeRun(job.JID, at, e.Data)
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
	f.jobs.keep(job, p.answer, e.Data)
}

// keep leaves half of the room to other jobs, and a quarter to this one's failures.
// In a large fleet one job may take more, so that a ping of 10,000 minions is kept whole.
func (l *jobLog) keep(job *Job, a *answer, data *value.Dict) {
	const longRun, pingOfAll = 16 << 10, 3 << 19
	room, returned := max(Budget(maxReturnBytes, l.minions)/4, pingOfAll), data.Get("return")
	weight := weightOf(returned)
	if a.run != nil && !a.run.Refused && weight > longRun {
		returned = withoutUnchanged(returned)
		weight = weightOf(returned)
	}
	if job.weight+weight <= room || a.failed && job.weight+weight <= 2*room {
		a.kept = &payload{data.Get("fun"), returned, data.Int("retcode")}
		l.charge(job, weight)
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

func weightOf(v value.Value) int {
	return source.NewEvent(event.Event{Data: value.NewDict().Set("", v)}).Weight
}
