package event

import (
	"strings"
	"time"

	"brine/internal/value"
)

// LinkTagPrefix, then the minion id, is the tag of a link report.
const LinkTagPrefix = "brine/link/"

const linkReportVersion = 1

// LinkState is how a minion stands with one configured master.
type LinkState string

// The link states. A failure stays on display until a retry succeeds.
const (
	LinkStandby    LinkState = "standby"    // not needed now, so not tried; this is not a fault
	LinkConnecting LinkState = "connecting" // the first attempt is under way
	LinkProbing    LinkState = "probing"    // signed in to the primary, which must stay healthy before failback
	LinkUp         LinkState = "up"         // signed in, subscribed and taking jobs
	LinkDown       LinkState = "down"       // lost or unreachable
	LinkPending    LinkState = "pending"    // the master has not accepted the key yet
	LinkRejected   LinkState = "rejected"   // the master rejected or denied the key
	LinkUntrusted  LinkState = "untrusted"  // the master's key or signature is not the expected one
	LinkStopped    LinkState = "stopped"    // the minion is shutting down
)

// Failing reports whether the state stands for a failure.
func (s LinkState) Failing() bool {
	return s == LinkDown || s == LinkPending || s == LinkRejected || s == LinkUntrusted
}

// Reason is a stable code for why a link is in its state.
type Reason string

// The reasons.
const (
	ReasonStart         Reason = "start"              // the minion started
	ReasonReconnect     Reason = "reconnect"          // the same master came back
	ReasonFailover      Reason = "failover"           // another master was lost
	ReasonFailback      Reason = "failback"           // the minion went home to its primary
	ReasonOtherActive   Reason = "other-active"       // another master is in use
	ReasonShutdown      Reason = "shutdown"           // the minion was asked to stop
	ReasonResolve       Reason = "name-not-resolved"  // the master's name has no address
	ReasonUnreachable   Reason = "unreachable"        // no address took the connection
	ReasonClosed        Reason = "connection-closed"  // the master or the network closed a channel
	ReasonPublishSilent Reason = "publish-silent"     // the publish channel stopped answering heartbeats
	ReasonRequestSilent Reason = "request-silent"     // the request channel stopped answering heartbeats
	ReasonUnanswered    Reason = "request-unanswered" // heartbeats are answered but requests are not
	ReasonProtocol      Reason = "protocol-error"     // the peer's answer made no sense
	ReasonMasterFull    Reason = "master-full"        // the master is at max_minions
	ReasonKeyPending    Reason = "key-pending"
	ReasonKeyRejected   Reason = "key-rejected" // or denied: a stock master does not say which
	ReasonKeyDenied     Reason = "key-denied"   // the master holds another key for this id
	ReasonMasterChanged Reason = "master-key-changed"
	ReasonBadSignature  Reason = "bad-signature"
	ReasonFingerprint   Reason = "fingerprint-mismatch"
)

// Link is one row of a minion's link table.
type Link struct {
	Master    string // as written in the minion's configuration
	State     LinkState
	Since     time.Time
	Reason    Reason
	LastError string // stays after the link has recovered
	Address   string // ip:port of the request channel, once the name has resolved
	RoundTrip time.Duration
}

// Transition is one change of a link's state.
type Transition struct {
	Sequence int64 // rises within an epoch, so reports can be merged
	Time     time.Time
	Master   string
	From, To LinkState
	Reason   Reason
	// LastHeard is set on leaving LinkUp by a fault: the minion may have been deaf since then.
	LastHeard time.Time
}

// PillarStatus describes the pillar that a minion holds.
type PillarStatus struct {
	Digest   string // value.Digest of the data; empty until there is one
	Master   string
	Time     time.Time
	Revision string
	Stale    bool // the last refresh failed, with Error
	Error    string
}

// OutboxStatus counts what waits for a master, and what was given up since the minion started.
type OutboxStatus struct {
	Waiting, Dropped int64
	Unsaved          bool // the outbox cannot be written, and is held in memory
}

// LinkReport is a minion's whole link table. All its times are by the minion's clock.
type LinkReport struct {
	Minion      string
	Epoch       string // random for each run of the minion
	Sequence    int64  // rises within an epoch; copies sent to several masters share it
	Time        time.Time
	TTL         time.Duration // without a newer report in this time, the links are unknown
	Failover    bool          // one master at a time; otherwise all are hot
	Via         string        // the Master of the link that carried this copy
	Links       []Link        // in configured order, so the primary is first
	Transitions []Transition  // the most recent, oldest first
	Pillar      PillarStatus
	Outbox      OutboxStatus
}

// Tag is the report's event tag.
func (r LinkReport) Tag() string { return LinkTagPrefix + r.Minion }

// Data is the report as a minion sends it. A master puts it under "data" in the event.
func (r LinkReport) Data() *value.Dict {
	links, transitions := value.NewList(), value.NewList()
	for _, l := range r.Links {
		links.Append(value.NewDict().SetStr("master", l.Master).SetStr("state", string(l.State)).
			Set("since", timeValue(l.Since)).SetStr("reason", string(l.Reason)).SetStr("last_error", l.LastError).
			SetStr("address", l.Address).Set("round_trip", value.Float(l.RoundTrip.Seconds())))
	}
	for _, t := range r.Transitions {
		transitions.Append(value.NewDict().Set("sequence", value.Int(t.Sequence)).Set("time", timeValue(t.Time)).
			SetStr("master", t.Master).SetStr("from", string(t.From)).SetStr("to", string(t.To)).
			SetStr("reason", string(t.Reason)).Set("last_heard", timeValue(t.LastHeard)))
	}
	pillar := value.NewDict().SetStr("digest", r.Pillar.Digest).SetStr("master", r.Pillar.Master).
		Set("time", timeValue(r.Pillar.Time)).SetStr("revision", r.Pillar.Revision).
		Set("stale", value.Bool(r.Pillar.Stale)).SetStr("error", r.Pillar.Error)
	outbox := value.NewDict().Set("waiting", value.Int(r.Outbox.Waiting)).Set("dropped", value.Int(r.Outbox.Dropped))
	if r.Outbox.Unsaved {
		outbox.Set("unsaved", value.Bool(true))
	}
	return value.NewDict().Set("version", value.Int(linkReportVersion)).SetStr("epoch", r.Epoch).
		Set("sequence", value.Int(r.Sequence)).Set("time", timeValue(r.Time)).Set("ttl", value.Float(r.TTL.Seconds())).
		Set("failover", value.Bool(r.Failover)).SetStr("via", r.Via).Set("links", links).
		Set("transitions", transitions).Set("pillar", pillar).Set("outbox", outbox)
}

// ParseLinkReport reads a link report from a master's bus. A stock master lets
// any minion use any tag, so the sender must be the minion that the tag names.
func ParseLinkReport(e Event) (LinkReport, bool) {
	minion, tagged := strings.CutPrefix(e.Tag, LinkTagPrefix)
	data := e.Data.Dict("data")
	if !tagged || e.Data.Str("id") != minion || data.Int("version") != linkReportVersion {
		return LinkReport{}, false
	}
	pillar, outbox := data.Dict("pillar"), data.Dict("outbox")
	r := LinkReport{
		Minion: minion, Epoch: data.Str("epoch"), Sequence: data.Int("sequence"), Time: timeField(data, "time"),
		TTL: secondsField(data, "ttl"), Failover: data.Bool("failover"), Via: data.Str("via"),
		Pillar: PillarStatus{
			Digest: pillar.Str("digest"), Master: pillar.Str("master"), Time: timeField(pillar, "time"),
			Revision: pillar.Str("revision"), Stale: pillar.Bool("stale"), Error: pillar.Str("error"),
		},
		Outbox: OutboxStatus{Waiting: outbox.Int("waiting"), Dropped: outbox.Int("dropped"), Unsaved: outbox.Bool("unsaved")},
	}
	for _, item := range data.Items("links") {
		if l, ok := item.(*value.Dict); ok {
			r.Links = append(r.Links, Link{
				Master: l.Str("master"), State: LinkState(l.Str("state")), Since: timeField(l, "since"),
				Reason: Reason(l.Str("reason")), LastError: l.Str("last_error"), Address: l.Str("address"),
				RoundTrip: secondsField(l, "round_trip"),
			})
		}
	}
	for _, item := range data.Items("transitions") {
		if t, ok := item.(*value.Dict); ok {
			r.Transitions = append(r.Transitions, Transition{
				Sequence: t.Int("sequence"), Time: timeField(t, "time"), Master: t.Str("master"),
				From: LinkState(t.Str("from")), To: LinkState(t.Str("to")), Reason: Reason(t.Str("reason")),
				LastHeard: timeField(t, "last_heard"),
			})
		}
	}
	return r, true
}

func timeValue(t time.Time) value.Value {
	if t.IsZero() {
		return nil
	}
	return value.Str(FormatTime(t))
}

func timeField(d *value.Dict, key string) time.Time {
	t, _ := ParseTime(d.Str(key))
	return t
}

func secondsField(d *value.Dict, key string) time.Duration {
	seconds, _ := value.AsFloat(d.Get(key))
	return time.Duration(seconds*1e6+0.5) * time.Microsecond
}
