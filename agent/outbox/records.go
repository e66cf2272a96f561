package outbox

import (
	"errors"
	"time"

	"brine/internal/value"
)

// The journal is rewritten once its churn is this much, and half of what it held.
const rewriteAfter = 1 << 20

// care is how hard a record must try to reach the disk.
type care int

const (
	lazy   care = iota // a crash may lose it
	synced             // on disk at once, unless the journal is behind and large
	urgent             // on disk at once, even if that takes a whole rewrite
)

// A journal that is behind is rewritten for an event only if that costs at most this many times the churn.
const catchUpFactor = 16

// Journal is where a Box keeps its records.
type Journal interface {
	// Append adds records. With sync they are on disk when it returns.
	Append(records [][]byte, sync bool) error
	// Rewrite replaces all records, or none.
	Rewrite(records [][]byte) error
}

// Recovered is what a journal held when it was opened.
type Recovered struct {
	Records [][]byte
	Damaged int // stretches that could not be read
}

// Open returns the Box that a journal describes. Jobs that were running become Interrupted.
func Open(config Config, journal Journal, found Recovered, now time.Time) *Box {
	b := &Box{config: config, journal: journal, routes: map[string]*route{}, held: newHoldings()}
	damaged := int64(found.Damaged)
	for _, packed := range found.Records {
		if record, err := value.UnpackDict(packed); err == nil {
			b.replay(record, now)
		} else {
			damaged++
		}
	}
	b.untold.Damaged += damaged
	b.dropped = b.untold
	b.noteWrite(b.journal.Rewrite(b.snapshot()))
	b.Interrupt(now)
	b.shed(now)
	return b
}

func (b *Box) replay(record *value.Dict, now time.Time) {
	switch origin := record.Str("origin"); record.Str("is") {
	case "message":
		age := max(0, now.Sub(time.UnixMicro(record.Int("added"))))
		if b.held.byOrigin[origin] == nil {
			b.add(&entry{
				Message:  Message{Origin: origin, Load: []byte(record.Str("load"))},
				isReturn: record.Bool("return"), asker: record.Str("master"), tells: droppedOf(record.Dict("tells")), added: now.Add(-age),
			})
		}
		if jid := record.Str("jid"); record.Has("jid") {
			b.ledger.end(jid)
			b.ledger.ran.add(jid, struct{}{}, rememberedJobs) // the job's own record may be damaged
		}
	case "done":
		if e := b.held.byOrigin[origin]; e != nil {
			b.remove(e)
		}
	case "dropped":
		if e := b.held.byOrigin[origin]; e != nil {
			b.giveUp(e)
		}
	case "untold":
		b.untold = droppedOf(record)
	case "job":
		fields, _ := value.UnpackDict([]byte(record.Str("fields"))) // without them, the return only echoes less
		b.ledger.start(Job{ID: record.Str("jid"), Master: record.Str("master"), Once: record.Str("once"), Fields: fields})
	case "ran":
		for _, jid := range value.Strings(record.Get("jids")) {
			b.ledger.ran.add(jid, struct{}{}, rememberedJobs)
		}
	case "once":
		b.ledger.keepOutcome(record.Str("key"), []byte(record.Str("outcome")))
	}
}

func newRecord(kind string) *value.Dict { return value.NewDict().SetStr("is", kind) }

func (e *entry) record() *value.Dict {
	record := newRecord("message").SetStr("origin", e.Origin).Set("load", value.Bytes(e.Load)).
		Set("return", value.Bool(e.isReturn)).SetStr("master", e.asker).Set("added", value.Int(e.added.UnixMicro()))
	if e.tells.Total() > 0 {
		record.Set("tells", e.tells.Data())
	}
	return record
}

func (j Job) record() *value.Dict {
	fields := j.Fields.Copy()
	fields.Delete("tgt") // it can list a whole fleet, and no return repeats it
	// Packed apart, so that fields which are nested too deeply cannot cost the record.
	packed, _ := value.Pack(fields)
	return newRecord("job").SetStr("jid", j.ID).SetStr("master", j.Master).SetStr("once", j.Once).Set("fields", value.Bytes(packed))
}

func doneRecord(origin string) *value.Dict { return newRecord("done").SetStr("origin", origin) }

func onceRecord(key string, outcome []byte) *value.Dict {
	return newRecord("once").SetStr("key", key).Set("outcome", value.Bytes(outcome))
}

// record journals a change that has been made in memory. If the disk is full the
// minion works on from memory, because a job may be what frees the disk.
func (b *Box) record(care care, records ...*value.Dict) {
	packed, size := packAll(records)
	b.churn += size
	if b.unsaved {
		if care == urgent || care == synced && b.churn*catchUpFactor >= b.kept {
			b.rewrite()
		}
		return
	}
	err := b.journal.Append(packed, care != lazy)
	if b.noteWrite(err); errors.Is(err, errDisplaced) || b.churn > max(rewriteAfter, b.kept/2) {
		b.rewrite()
	}
}

// rewrite may fail for want of room for a second copy. A journal that was not behind is then still good.
func (b *Box) rewrite() {
	if err := b.journal.Rewrite(b.snapshot()); b.unsaved {
		b.noteWrite(err)
	}
}

func (b *Box) snapshot() [][]byte {
	records := []*value.Dict{newRecord("ran").Set("jids", value.FromStrings(b.ledger.ran.order))}
	for _, key := range b.ledger.outcomes.order {
		records = append(records, onceRecord(key, b.ledger.outcomes.values[key]))
	}
	for _, job := range b.ledger.running {
		records = append(records, job.record())
	}
	for _, e := range b.held.all {
		if !e.safe && !e.gone {
			records = append(records, e.record())
		}
	}
	// Last, since replaying a report takes its counts off.
	packed, size := packAll(append(records, newRecord("untold").Update(b.untold.Data())))
	b.churn, b.kept = 0, size
	return packed
}

// Unsaved reports whether the journal lacks some of what the Box holds.
func (b *Box) Unsaved() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unsaved
}

func (b *Box) noteWrite(err error) {
	switch {
	case err != nil && !b.unsaved:
		b.config.Log.Error("cannot write the outbox; until that is mended, what waits there would not survive a restart", "error", err)
	case err == nil && b.unsaved:
		b.config.Log.Warn("the outbox is on disk again")
	}
	b.turned = b.turned || b.unsaved != (err != nil)
	b.unsaved = err != nil
}

func packAll(records []*value.Dict) (packed [][]byte, size int) {
	for _, record := range records {
		data, _ := value.Pack(record) // records are flat
		packed, size = append(packed, data), size+len(data)
	}
	return packed, size
}
