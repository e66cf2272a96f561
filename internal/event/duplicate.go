package event

import (
	"time"

	"brine/internal/value"
)

// ProbableWindow is how soon the same content must come again to be a probable duplicate.
const ProbableWindow = 10 * time.Second

// NamesItsJob reports whether an event says which job sent it, in the plain or the batched form.
func (e Event) NamesItsJob() bool {
	return e.Data.Dict("data").Bool("__pub_jid") || e.Data.Bool("__pub_jid")
}

// DuplicateTag is the event by which a brine master shows one that it dropped
// as a duplicate. Its data holds the dropped event, so that listeners to the
// original tag hear it once and the console can still count it.
const DuplicateTag = "brine/duplicate"

// WrapDuplicate returns the data of a DuplicateTag event for a dropped event.
func WrapDuplicate(dropped Event) *value.Dict {
	return value.NewDict().SetStr("tag", dropped.Tag).Set("data", dropped.Data)
}

// UnwrapDuplicate returns the event that a master dropped. A minion that
// imitates the tag on a stock master gets its id added, which gives it away.
func UnwrapDuplicate(e Event) (Event, bool) {
	if e.Tag != DuplicateTag || e.Data.Has("id") || e.Data.Dict("data") == nil {
		return Event{}, false
	}
	return Event{Tag: e.Data.Str("tag"), Data: e.Data.Dict("data")}, true
}
