package fleet

import (
	"fmt"
	"time"

	"brine/internal/event"
)

// Lasting is a duration to two or three figures.
func Lasting(d time.Duration) string {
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

// Explain gives a reason as a few words for a table, and as a clause. A reason
// from a newer minion is shown as it came.
func Explain(reason event.Reason) (brief, clause string) {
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
	case ReasonNotConfigured:
		return "", "not one of this minion's masters"
	case ReasonNoKey:
		return "no key", "this master has no key for it"
	case ReasonNotHeard:
		return "not heard", "not heard here since the console began to listen"
	case ReasonExpired:
		return "expired", "its last link report has expired"
	case ReasonSourceGap:
		return "source gap", "not heard since a gap in its master's events"
	case ReasonOutOfTouch:
		return "no word", "no word since its connection closed"
	case ReasonPresence:
		return "", "as the master sees its connection"
	case ReasonPresenceGuess:
		return "presence", "by the master's presence check, which goes by address"
	case ReasonTraffic:
		return "", "when it was last heard on this bus"
	case ReasonNoPong:
		return "no answer", "a ping went unanswered"
	case ReasonMaybeStandby:
		return "standby?", "a ping went unanswered, as it also would from a standby master"
	case ReasonMoved:
		return "moved", "it turned up on another master and is silent here"
	}
	return string(reason), string(reason)
}

func minionCount(n int) string {
	if n == 1 {
		return "1 minion"
	}
	return fmt.Sprintf("%d minions", n)
}
