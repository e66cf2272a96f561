package fleet

import (
	"slices"
	"time"

	"brine/backend/source"
)

func (f *Fleet) applyKeys(from int, keys source.Keys) {
	f.sources[from].keysKnown = true
	for _, m := range f.byID {
		if _, listed := keys[m.id]; !listed && element(m.keys, from) != "" {
			f.setKey(m.id, from, "")
		}
	}
	for id, state := range keys {
		f.setKey(id, from, state)
	}
	f.forgetKeyless()
}

func (f *Fleet) applyKeyEvent(from int, at time.Time, e source.Event) {
	id := e.Minion()
	switch act := e.Data.Str("act"); act {
	case "accept", "accepted":
		if m := f.setKey(id, from, source.KeyAccepted); m != nil && e.Tag == source.AuthTag {
			f.sight(m, from, at, bySignIn)
		}
	case "pend":
		f.setKey(id, from, source.KeyPending)
	case "reject", "rejected":
		f.setKey(id, from, source.KeyRejected)
	case "denied":
		// Another machine may have claimed the id of one that is accepted and well.
		if m := f.minions[id]; m == nil || element(m.keys, from) == "" {
			f.setKey(id, from, source.KeyDenied)
		}
	case "delete":
		f.setKey(id, from, "")
	}
}

func (f *Fleet) setKey(id string, from int, state source.KeyState) *minion {
	m := f.change(id)
	if m != nil {
		m.keys = grown(m.keys, from)
		m.keys[from] = state
	}
	return m
}

// forgetKeyless drops the minions that were known only by a key that is now gone.
func (f *Fleet) forgetKeyless() {
	f.byID = slices.DeleteFunc(f.byID, func(m *minion) bool {
		keyed := slices.ContainsFunc(m.keys, func(state source.KeyState) bool { return state != "" })
		if keyed || m.run != nil || len(m.stays)+len(m.generations) > 0 {
			return false
		}
		delete(f.minions, m.id)
		return true
	})
}
