package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/value"
)

// Job is one entry of a schedule.
type Job struct {
	Name     string
	Function string
	Args     []value.Value
	Kwargs   *value.Dict // may be nil
	Metadata *value.Dict // may be nil
	// Returns is false with return_job: False. Uncached is for return_job: nocache.
	Returns, Uncached bool
	// Notices name what has no effect, or is probably a slip.
	Notices []string

	enabled, dryRun   bool
	maxRunning        int // 0 for no limit
	every             time.Duration
	calendar          calendar // nil for an interval
	onStart, insisted bool     // insisted: run_on_start was written out
	splayFrom         int
	splayTo           int

	within, except *window
	after, until   *when
	afterSkip      bool
	skipFunction   string
	skips, extras  whens
}

// IsOption reports whether a name in a schedule is a setting of the whole schedule, and not a job.
func IsOption(name string) bool {
	return slices.Contains([]string{"enabled", "splay", "skip_function", "skip_during_range"}, name)
}

// IsHousekeeping reports whether a job is one that a stock minion adds to its own
// schedule, and saves. Such a job follows from other settings, and is never read back.
func IsHousekeeping(name string) bool {
	return slices.ContainsFunc([]string{"__mine_interval", "__master_alive", "__master_failback", "__update_grains", "__proxy_keepalive"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

const knownOptions = `name function func fun args kwargs metadata return_job enabled dry_run maxrunning jid_include
	seconds minutes hours days cron when once once_fmt run_on_start splay range after until
	skip_during_range run_after_skip_range skip_explicit run_explicit run saved persist`

// Schedule is the entries of Salt's schedule setting.
type Schedule struct {
	Entries *value.Dict
	// Whens names times, for a job's when. It may be nil.
	Whens *value.Dict
}

// Parse reads one job of the schedule.
func (s Schedule) Parse(name string) (*Job, error) {
	fields, ok := s.Entries.Get(name).(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("expected 'name: value' lines, but found %.60s", value.Repr(s.Entries.Get(name)))
	}
	p := &parser{Schedule: s, fields: fields, job: &Job{Name: name}}
	p.call()
	p.timing()
	p.limits()
	for key, v := range fields.All() {
		switch option := value.Text(key); {
		case v == nil || strings.HasPrefix(option, "_") || slices.Contains(strings.Fields(knownOptions), option):
		case option == "returner" || option == "return_config" || option == "return_kwargs":
			p.job.Notices = append(p.job.Notices, "brine lacks returners, so "+option+" has no effect")
		default:
			p.job.Notices = append(p.job.Notices, option+" is not an option of a scheduled job")
		}
	}
	return p.job, p.err
}

// parser keeps the first fault that it finds.
type parser struct {
	Schedule
	fields *value.Dict
	job    *Job
	err    error
}

func (p *parser) check(option string, err error) {
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("%s: %w", option, err)
	}
}

func (p *parser) expected(option, what string) {
	p.check(option, fmt.Errorf("expected %s, but found %.60s", what, value.Repr(p.fields.Get(option))))
}

func (p *parser) has(option string) bool { return p.fields.Get(option) != nil }

func flag(fields *value.Dict, option string, usual bool) bool {
	if !fields.Has(option) {
		return usual
	}
	return fields.Bool(option) && !strings.EqualFold(fields.Str(option), "false")
}

// inherited returns a job's option, or else the schedule's.
func (p *parser) inherited(option string) value.Value {
	if v, ok := p.fields.Lookup(option); ok {
		return v
	}
	return p.Entries.Get(option)
}

func (p *parser) count(option string, v value.Value) int {
	const most = 1 << 31
	n, ok := value.AsFloat(v)
	if text, isText := value.AsString(v); isText {
		parsed, err := strconv.Atoi(strings.TrimSpace(text))
		n, ok = float64(parsed), err == nil
	}
	if v != nil && (!ok || n < 0 || n >= most || n != float64(int(n))) {
		p.check(option, fmt.Errorf("expected a whole number, 0 or more, but found %.60s", value.Repr(v)))
		return 0
	}
	return int(n)
}

func (p *parser) call() {
	job, fields := p.job, p.fields
	if job.Function = cmp.Or(fields.Str("function"), fields.Str("func"), fields.Str("fun")); job.Function == "" {
		p.expected("function", "the name of a function")
	}
	var isList bool
	if job.Args, isList = value.AsItems(fields.Get("args")); !isList && p.has("args") {
		p.expected("args", "a list")
	}
	if job.Kwargs = fields.Dict("kwargs"); job.Kwargs == nil && fields.Bool("kwargs") {
		p.expected("kwargs", "'name: value' lines")
	}
	if job.Metadata = fields.Dict("metadata"); job.Metadata == nil && p.has("metadata") {
		job.Notices = append(job.Notices, "metadata is left out, since it is not 'name: value' lines")
	}
	job.Returns, job.Uncached = flag(fields, "return_job", true), fields.Str("return_job") == "nocache"
	job.enabled, job.dryRun = flag(fields, "enabled", true) && flag(p.Entries, "enabled", true), flag(fields, "dry_run", false)
	if flag(fields, "jid_include", true) {
		job.maxRunning = max(1, p.count("maxrunning", fields.Get("maxrunning")))
	}
}

func (p *parser) timing() {
	var kinds []string
	var seconds int64
	units := []int64{1, 60, 3600, 86400}
	for i, unit := range []string{"seconds", "minutes", "hours", "days"} {
		if p.has(unit) {
			kinds, seconds = []string{unit}, seconds+units[i]*int64(p.count(unit, p.fields.Get(unit)))
		}
	}
	if len(kinds) > 0 {
		const century = 100 * 365 * 86400
		p.job.every = time.Duration(max(1, min(seconds, century))) * time.Second
	} else {
		p.job.calendar = whens{}
	}
	for _, kind := range []string{"cron", "when", "once"} {
		if p.has(kind) {
			kinds = append(kinds, kind)
			p.check(kind, p.readCalendar(kind))
		}
	}
	if len(kinds) > 1 {
		p.check(kinds[1], errors.New("it cannot be used together with "+kinds[0]))
	}
	p.job.onStart, p.job.insisted = flag(p.fields, "run_on_start", p.job.every > 0), p.fields.Has("run_on_start")
	if len(kinds) == 0 && !p.job.onStart {
		p.job.Notices = append(p.job.Notices, "it has no time, so it runs only when schedule.run_job asks")
	}
	p.splay()
}

func (p *parser) readCalendar(kind string) (err error) {
	v := p.fields.Get(kind)
	switch kind {
	case "cron":
		p.job.calendar, err = parseCron(value.Text(v))
	case "once":
		reading, isTime := value.AsDateTime(v)
		if !isTime {
			reading, err = ParseTime(value.Text(v), p.fields.Str("once_fmt"))
		}
		p.job.calendar = whens{at(reading)}
	default:
		items, isList := value.AsItems(v)
		if !isList {
			items = []value.Value{v}
		}
		list := make(whens, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			item := items[i]
			if named, ok := p.Whens.Lookup(value.Text(item)); ok {
				item = named
			}
			list[i], err = parseWhen(item)
		}
		p.job.calendar = list
	}
	return err
}

func (p *parser) splay() {
	v := p.inherited("splay")
	if ends, ok := v.(*value.Dict); ok {
		p.job.splayFrom, p.job.splayTo = p.count("splay", ends.Get("start")), p.count("splay", ends.Get("end"))
	} else if value.Truthy(v) {
		p.job.splayTo = p.count("splay", v)
		p.job.splayFrom = min(1, p.job.splayTo)
	}
	if p.job.splayTo < p.job.splayFrom {
		p.check("splay", errors.New("the end must not be before the start"))
	}
}

func (p *parser) limits() {
	job := p.job
	job.within, job.except = p.window("range", p.fields.Get("range")), p.window("skip_during_range", p.inherited("skip_during_range"))
	job.after, job.until = p.bound("after"), p.bound("until")
	job.afterSkip, job.skipFunction = flag(p.fields, "run_after_skip_range", false), p.Entries.Str("skip_function")
	job.skips, job.extras = p.explicit("skip_explicit"), p.explicit("run_explicit")
}

func (p *parser) window(option string, v value.Value) *window {
	if !value.Truthy(v) {
		return nil
	}
	w, err := parseWindow(v)
	p.check(option, err)
	return w
}

func (p *parser) bound(option string) *when {
	if !p.has(option) {
		return nil
	}
	w, err := parseWhen(p.fields.Get(option))
	p.check(option, err)
	return &w
}

func (p *parser) explicit(option string) (list whens) {
	for _, item := range p.fields.Items(option) {
		fields, _ := item.(*value.Dict)
		reading, err := ParseTime(fields.Str("time"), fields.Str("time_fmt"))
		p.check(option, err)
		list = append(list, at(reading))
	}
	return list
}

// barred returns Salt's word for why the job may not run at a reading of the clock, or "".
func (j *Job) barred(reading time.Time) string {
	switch {
	case j.after != nil && !reading.After(j.after.on(reading)):
		return "after_not_passed"
	case j.until != nil && !reading.Before(j.until.on(reading)):
		return "until_passed"
	case j.except != nil && j.except.holds(reading), j.within != nil && j.within.invert && j.within.holds(reading):
		return inSkipRange
	case j.within != nil && !j.within.invert && !j.within.holds(reading):
		return notInRange
	}
	return ""
}
