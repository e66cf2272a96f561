package views

import (
	"fmt"
	"strings"
	"time"

	"brine/backend/fleet"
	"brine/internal/event"
)

// age is a duration in its largest unit.
func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// lasting is a duration to two or three figures.
func lasting(d time.Duration) string {
	switch d = max(0, d); {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// explain gives a reason as a few words for a table, and as a clause. A reason
// from a newer minion is shown as it came.
func explain(reason event.Reason) (brief, clause string) {
	switch reason {
	case event.ReasonStart:
		return "", "since the minion started"
	case event.ReasonReconnect:
		return "reconnect", "after reconnecting"
	case event.ReasonFailover:
		return "failover", "after a failover"
	case event.ReasonFailback:
		return "failback", "by failback"
	case event.ReasonOtherActive:
		return "", "another master is in use"
	case event.ReasonShutdown:
		return "", "the minion was asked to stop"
	case event.ReasonResolve:
		return "no address", "its name does not resolve"
	case event.ReasonUnreachable:
		return "unreachable", "no address took the connection"
	case event.ReasonClosed:
		return "closed", "the connection closed"
	case event.ReasonPublishSilent:
		return "pub silent", "the publish channel went silent"
	case event.ReasonRequestSilent:
		return "req silent", "the request channel went silent"
	case event.ReasonUnanswered:
		return "no answer", "it answers heartbeats but not requests"
	case event.ReasonProtocol:
		return "bad answer", "its answer made no sense"
	case event.ReasonMasterFull:
		return "full", "it is at max_minions"
	case event.ReasonKeyPending:
		return "key", "the key is waiting to be accepted"
	case event.ReasonKeyRejected:
		return "key", "the key is rejected or denied"
	case event.ReasonKeyDenied:
		return "key denied", "the master holds another key for this id"
	case event.ReasonMasterChanged:
		return "master key", "the master's key is not the pinned one"
	case event.ReasonBadSignature:
		return "signature", "the master's signature is wrong"
	case event.ReasonFingerprint:
		return "fingerprint", "the master's key does not match master_finger"
	}
	return explainConclusion(reason)
}

func explainConclusion(reason event.Reason) (brief, clause string) {
	switch reason {
	case fleet.ReasonNotConfigured:
		return "", "not one of this minion's masters"
	case fleet.ReasonNoKey:
		return "no key", "this master has no key for it"
	case fleet.ReasonNotHeard:
		return "not heard", "not heard here since the console began to listen"
	case fleet.ReasonExpired:
		return "expired", "its last link report has expired"
	case fleet.ReasonSourceGap:
		return "source gap", "not heard since a gap in its master's events"
	case fleet.ReasonOutOfTouch:
		return "no word", "no word since its connection closed"
	case fleet.ReasonPresence:
		return "", "as the master sees its connection"
	case fleet.ReasonPresenceGuess:
		return "presence", "by the master's presence check, which goes by address"
	case fleet.ReasonTraffic:
		return "", "when it was last heard on this bus"
	case fleet.ReasonMoved:
		return "moved", "it turned up on another master and is silent here"
	}
	return string(reason), string(reason)
}

func conditionStyle(c fleet.Condition) style {
	switch c {
	case fleet.Deaf, fleet.Gone:
		return bad
	case fleet.Degraded:
		return warn
	case fleet.Connected:
		return good
	}
	return dim
}

func certaintyMark(c fleet.Certainty) string { return [...]string{"?", "~", "●"}[c] }

// Sentence says what happened at a moment, without its time and its minion.
func Sentence(m fleet.Moment) string {
	text, _ := tell(m)
	return Clean(text)
}

func tell(m fleet.Moment) (string, style) {
	_, why := explain(m.Reason)
	from, deaf := "", ""
	if m.From != "" {
		from = " from " + m.From
	}
	if m.Deaf > 0 {
		deaf = ", deaf up to " + lasting(m.Deaf)
	}
	switch m.Kind {
	case fleet.Joined:
		return "connected to " + m.Master + deaf, good
	case fleet.Reconnected:
		return "reconnected to " + m.Master + deaf, good
	case fleet.FailedOver:
		if m.From == "" {
			return "connected to " + m.Master + " as a fallback" + deaf, warn
		}
		return "failed over" + from + " to " + m.Master + deaf, warn
	case fleet.FailedBack:
		return "failed back" + from + " to " + m.Master + deaf, good
	case fleet.Probing:
		return "began testing " + m.Master + " before failing back", plain
	case fleet.Lost:
		return "lost " + m.Master + ": " + why, bad
	case fleet.Failed:
		return "could not use " + m.Master + ": " + why, plain
	case fleet.ShutDown:
		return "stopped cleanly", plain
	case fleet.Vanished:
		if m.Master != "" {
			return "vanished from " + m.Master, bad
		}
		return "vanished, with no clean stop", bad
	case fleet.Replaced:
		return "ended after this, with no word of a clean stop", warn
	case fleet.TurnedUp:
		return "turned up on " + m.Master + ", perhaps by failover" + from, warn
	case fleet.Lapsed:
		return "became unknown: " + why, dim
	case fleet.BusLost:
		return "gap in its events", bad
	case fleet.BusBack:
		return "came back after " + lasting(m.Time.Sub(m.Earliest)), good
	case fleet.Restarted:
		return "restarted", warn
	}
	return strings.ReplaceAll(string(m.Kind), "-", " "), plain
}
