package outbox

import (
	"fmt"
	"slices"
	"time"

	"brine/internal/value"
)

// How much the ledger remembers. It counts, since a clock can be stepped.
const (
	rememberedJobs  = 10000
	rememberedKeys  = 10000
	rememberedBytes = 2 << 20 // of the results of once keys; a key outlasts its result
)

// Interrupted is the return of a job that was running when the minion stopped.
const Interrupted = "interrupted, outcome unknown: the minion stopped while this job was running"

// Job is a job that the minion has taken on.
type Job struct {
	ID     string
	Master string      // that asked
	Once   string      // a key that is run only once; may be empty
	Fields *value.Dict // as published
}

// Echo returns the fields of a job that its return repeats.
func Echo(job *value.Dict) *value.Dict {
	echo := value.NewDict().Set("fun", job.Get("fun")).Set("fun_args", value.NewList(job.Items("arg")...))
	for _, field := range []string{"user", "metadata", "master_id"} {
		if job.Bool(field) {
			echo.Set(field, job.Get(field))
		}
	}
	return echo
}

// Failure is the outcome of a job that gave no result of its own.
func Failure(message string) *value.Dict {
	return value.NewDict().SetStr("return", message).Set("retcode", value.Int(1)).Set("success", value.Bool(false))
}

type ledger struct {
	running  []Job
	ran      recent[struct{}]
	outcomes recent[[]byte] // by once key, packed; nil when no longer kept
	bytes    int
	oldest   int // outcomes before this place in the order are nil
}

// recent is a map that knows the order in which its keys came.
type recent[V any] struct {
	values map[string]V
	order  []string
}

// add returns the value that had to go to keep limit.
func (r *recent[V]) add(key string, v V, limit int) (evicted V, full bool) {
	if r.values == nil {
		r.values = map[string]V{}
	}
	if _, known := r.values[key]; !known {
		r.order = append(r.order, key)
	}
	r.values[key] = v
	if len(r.order) <= limit {
		return evicted, false
	}
	evicted = r.values[r.order[0]]
	delete(r.values, r.order[0])
	r.order = r.order[1:]
	return evicted, true
}

func (l *ledger) start(job Job) {
	l.ran.add(job.ID, struct{}{}, rememberedJobs)
	l.running = append(l.running, job)
}

func (l *ledger) end(jid string) {
	l.running = slices.DeleteFunc(l.running, func(job Job) bool { return job.ID == jid })
}

func (l *ledger) keepOutcome(key string, outcome []byte) {
	if _, known := l.outcomes.values[key]; known {
		return
	}
	if len(outcome) > rememberedBytes {
		outcome = nil // it would push out all others, and then itself
	}
	evicted, full := l.outcomes.add(key, outcome, rememberedKeys)
	if l.bytes += len(outcome) - len(evicted); full {
		l.oldest = max(0, l.oldest-1)
	}
	for ; l.bytes > rememberedBytes; l.oldest++ {
		key := l.outcomes.order[l.oldest]
		l.bytes -= len(l.outcomes.values[key])
		l.outcomes.values[key] = nil
	}
}

// Begin records a job on disk and reports whether to run it. A known job id is
// passed over. A job whose once key is known gets that key's result, now or when it comes.
func (b *Box) Begin(job Job, now time.Time) (run bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, known := b.ledger.ran.values[job.ID]; known || b.ledger.find(job.ID) >= 0 {
		return false
	}
	following := job.Once != "" && slices.ContainsFunc(b.ledger.running, func(other Job) bool { return other.Once == job.Once })
	b.ledger.start(job)
	b.record(urgent, job.record())
	if outcome, known := b.ledger.outcomeOf(job.Once); known {
		b.finish(job.ID, outcome, now)
		return false
	}
	return !following
}

func (l *ledger) outcomeOf(key string) (outcome *value.Dict, known bool) {
	packed, known := l.outcomes.values[key]
	if !known {
		return nil, false
	}
	outcome, err := value.UnpackDict(packed)
	if err != nil {
		outcome = Failure("a job with this once key has run already, and its result is no longer kept")
	}
	return outcome, true
}

func (l *ledger) find(jid string) int {
	return slices.IndexFunc(l.running, func(job Job) bool { return job.ID == jid })
}

// Finish queues a job's return, unless it has one. outcome holds return, retcode, success and perhaps out.
func (b *Box) Finish(jid string, outcome *value.Dict, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finish(jid, outcome, now)
}

// Interrupt finishes every running job as Interrupted.
func (b *Box) Interrupt(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.ledger.running) > 0 {
		job := b.ledger.running[0]
		// A crash may have come between a once key's result and this job's return.
		outcome, known := b.ledger.outcomeOf(job.Once)
		if !known {
			outcome = Failure(Interrupted)
		}
		b.finish(job.ID, outcome, now)
	}
}

// Running returns the jobs that have no return yet.
func (b *Box) Running() []Job {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ledger.running)
}

func (b *Box) finish(jid string, outcome *value.Dict, now time.Time) {
	i := b.ledger.find(jid)
	if i < 0 {
		return
	}
	key := b.ledger.running[i].Once
	var records []*value.Dict
	if _, known := b.ledger.outcomes.values[key]; key != "" && !known {
		packed, _ := value.Pack(outcome) // what cannot be packed is not kept
		b.ledger.keepOutcome(key, packed)
		records = append(records, onceRecord(key, b.ledger.outcomes.values[key]))
	}
	for _, job := range slices.Clone(b.ledger.running) {
		if job.ID == jid || key != "" && job.Once == key {
			e := &entry{Message: b.packReturn(job, outcome), isReturn: true, asker: job.Master, added: now}
			b.ledger.end(job.ID)
			b.add(e)
			records = append(records, e.record().SetStr("jid", job.ID))
		}
	}
	b.record(urgent, records...)
	b.shed(now)
}

func (b *Box) packReturn(job Job, outcome *value.Dict) Message {
	head := value.NewDict().SetStr("cmd", "_return").SetStr("jid", job.ID)
	message, err := b.pack(head.Copy().Update(Echo(job.Fields)).Update(outcome))
	if err != nil {
		failure := Failure(fmt.Sprintf("the job ran, but its return cannot be sent: %v", err))
		message, _ = b.pack(head.Set("fun", job.Fields.Get("fun")).Update(failure)) // this much always packs
	}
	return message
}
