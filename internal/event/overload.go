package event

// OverloadTag is a brine master's report that it has slowed or refused something to protect itself.
const OverloadTag = "brine/master/overload"

// OverloadKind says what gave way.
type OverloadKind string

// The kinds of overload.
const (
	MinionSlowed     OverloadKind = "minion_slowed"
	MinionPostponed  OverloadKind = "minion_postponed"
	SignInQueued     OverloadKind = "sign_in_queued"
	SignInRefused    OverloadKind = "sign_in_refused"
	SubscriberBehind OverloadKind = "subscriber_behind"
	ListenerBehind   OverloadKind = "listener_behind"
)

// OverloadKinds lists every kind.
func OverloadKinds() []OverloadKind {
	return []OverloadKind{MinionSlowed, MinionPostponed, SignInQueued, SignInRefused, SubscriberBehind, ListenerBehind}
}

// Describe says what happened, for people.
func (k OverloadKind) Describe() string {
	return map[OverloadKind]string{
		MinionSlowed:     "requests waited, since one minion sent too much",
		MinionPostponed:  "requests were put off, since one minion sent far too much",
		SignInQueued:     "sign-ins waited over a second for their turn",
		SignInRefused:    "sign-ins were turned away, as too many came at once",
		SubscriberBehind: "minions were disconnected, for falling pub_hwm jobs behind",
		ListenerBehind:   "event listeners were disconnected, for falling behind",
	}[k]
}
