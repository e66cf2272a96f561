package outbox

import (
	"time"

	"brine/internal/value"
)

// The journal is rewritten once this much, and as much as it held, has been appended.
const rewriteAfter = 1 << 20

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
	b := &Box{config: config, journal: journal, roles: map[string]Role{}}
	b.dropped.Damaged = int64(found.Damaged)
	waiting := map[string]bool{}
	for _, packed := range found.Records {
		if record, err := value.UnpackDict(packed); err == nil {
			b.replay(record, waiting, now)
		} else {
			b.dropped.Damaged++
		}
	}
	b.remove(func(e *entry) bool { return !waiting[e.Origin] })
	b.rewrite()
	b.Interrupt(now)
	b.Maintain(now)
	return b
}

func (b *Box) replay(record *value.Dict, waiting map[string]bool, now time.Time) {
	switch origin := record.Str("origin"); record.Str("is") {
	case "message":
		age := max(0, now.Sub(time.UnixMicro(record.Int("added"))))
		b.add(&entry{
			Message:  Message{Origin: origin, Load: []byte(record.Str("load"))},
			isReturn: record.Bool("return"), asker: record.Str("master"), added: now.Add(-age),
		})
		waiting[origin] = true
		b.ledger.end(record.Str("jid"))
	case "done":
		delete(waiting, origin)
	case "job":
		b.ledger.start(Job{ID: record.Str("jid"), Master: record.Str("master"), Once: record.Str("once"), Fields: record.Dict("fields")})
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
	return newRecord("message").SetStr("origin", e.Origin).Set("load", value.Bytes(e.Load)).
		Set("return", value.Bool(e.isReturn)).SetStr("master", e.asker).Set("added", value.Int(e.added.UnixMicro()))
}

func (j Job) record() *value.Dict {
	return newRecord("job").SetStr("jid", j.ID).SetStr("master", j.Master).SetStr("once", j.Once).Set("fields", j.Fields)
}

func doneRecord(origin string) *value.Dict { return newRecord("done").SetStr("origin", origin) }

func onceRecord(key string, outcome []byte) *value.Dict {
	return newRecord("once").SetStr("key", key).Set("outcome", value.Bytes(outcome))
}

// record journals a change that has been made in memory. If the disk is full the
// minion works on from memory, because a job may be what frees the disk.
func (b *Box) record(sync bool, records ...*value.Dict) {
	if b.unsaved {
		if sync {
			b.rewrite()
		}
		return
	}
	packed, size := packAll(records)
	b.noteWrite(b.journal.Append(packed, sync))
	if b.written += size; b.written > max(rewriteAfter, b.kept) {
		b.rewrite()
	}
}

func (b *Box) rewrite() {
	records := []*value.Dict{newRecord("ran").Set("jids", value.FromStrings(b.ledger.ran.order))}
	for _, key := range b.ledger.outcomes.order {
		records = append(records, onceRecord(key, b.ledger.outcomes.values[key]))
	}
	for _, job := range b.ledger.running {
		records = append(records, job.record())
	}
	for _, e := range b.entries {
		if !e.safe {
			records = append(records, e.record())
		}
	}
	packed, size := packAll(records)
	b.noteWrite(b.journal.Rewrite(packed))
	b.written, b.kept = 0, size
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
	b.unsaved = err != nil
}

func packAll(records []*value.Dict) (packed [][]byte, size int) {
	for _, record := range records {
		data, _ := value.Pack(record) // all of it came from msgpack, or is packed already
		packed, size = append(packed, data), size+len(data)
	}
	return packed, size
}
