package source

import (
	"strings"

	"brine/internal/event"
)

// Tags, and prefixes that a minion id completes.
const (
	AuthTag           = "salt/auth"
	KeyTag            = "salt/key"
	LegacyStartTag    = "minion_start"
	MasterStartTag    = "brine/master/start"
	ReactorErrorTag   = "brine/reactor/error"
	ReactorPrefix     = "brine/reactor/"
	PresencePrefix    = "brine/presence/"
	RefreshPrefix     = "minion/refresh/"
	StockPresentTag   = "salt/presence/present"
	StockChangeTag    = "salt/presence/change"
	OutboxDropsPrefix = "brine/outbox/dropped/"
)

// Minion is the minion that the event is from or about, if any.
func (e Event) Minion() string {
	switch {
	case e.relayed():
		return e.Data.Str("id")
	case e.Tag == MasterStartTag:
		return ""
	case strings.HasPrefix(e.Tag, ReactorPrefix):
		return e.Data.Str("minion")
	}
	if id := e.Data.Str("id"); id != "" {
		return id
	}
	if _, id, ok := e.Return(); ok {
		return id
	}
	for _, prefix := range [...]string{RefreshPrefix, "resource/refresh/", "salt/beacon/", "salt/minion/"} {
		if rest, ok := strings.CutPrefix(e.Tag, prefix); ok {
			id, _, _ := strings.Cut(rest, "/")
			return id
		}
	}
	return ""
}

// Return gives the job and minion of a job's return.
func (e Event) Return() (jid, minion string, ok bool) {
	rest, ok := strings.CutPrefix(e.Tag, "salt/job/")
	if !ok {
		return "", "", false
	}
	jid, rest, _ = strings.Cut(rest, "/")
	minion, ok = strings.CutPrefix(rest, "ret/")
	return jid, minion, ok
}

// IsStart reports whether this is a minion's start event, under either tag.
func (e Event) IsStart() bool {
	return e.Tag == LegacyStartTag || strings.HasPrefix(e.Tag, "salt/minion/") && strings.HasSuffix(e.Tag, "/start")
}

// IsLinkReport reports whether the event has a link report's tag.
func (e Event) IsLinkReport() bool { return strings.HasPrefix(e.Tag, event.LinkTagPrefix) }

// ByMaster reports whether the master made the event itself. Two masters never share such an event.
func (e Event) ByMaster() bool {
	if e.relayed() {
		return false
	}
	for _, prefix := range [...]string{RefreshPrefix, "resource/refresh/", PresencePrefix, ReactorPrefix, event.ClusterPrefix, "salt/presence/"} {
		if strings.HasPrefix(e.Tag, prefix) {
			return true
		}
	}
	return e.Tag == AuthTag || e.Tag == KeyTag || e.Tag == "key" || e.Tag == MasterStartTag || e.Tag == event.OverloadTag
}

// ByMinion reports whether the event shows that a minion sent it.
func (e Event) ByMinion() bool {
	_, _, returned := e.Return()
	return returned || e.relayed() || e.IsStart() || strings.HasPrefix(e.Tag, "salt/beacon/")
}

// relayed events may carry any tag that their minion chose.
func (e Event) relayed() bool { return e.Data.Str("cmd") == "_minion_event" }
