package event

import (
	"time"

	"brine/internal/value"
)

// ClusterKey is the field of an event that happened on another member of a cluster.
// A master removes it from whatever else it is sent.
const ClusterKey = "brine_cluster"

// The tags of a member's reports on its cluster.
const (
	ClusterPrefix    = "brine/cluster/"
	ClusterStatusTag = ClusterPrefix + "status"
)

// Attribute marks data as that of an event which happened on a member some time before now. It changes data.
func Attribute(data *value.Dict, member string, delay time.Duration, now time.Time) {
	from := value.NewDict().SetStr("master", member).Set("stamp", data.Get(stampKey)).Set("delay", value.Float(delay.Round(time.Microsecond).Seconds()))
	data.Set(ClusterKey, from).SetStr(stampKey, FormatTime(now))
}

// Attribution undoes Attribute, on a copy. The member is empty for a master's own event.
func Attribution(e Event) (original Event, member string, delay time.Duration) {
	from := e.Data.Dict(ClusterKey)
	if member = from.Str("master"); member == "" {
		return e, "", 0
	}
	data := e.Data.Copy()
	data.Delete(ClusterKey)
	if from.Bool("stamp") {
		data.Set(stampKey, from.Get("stamp"))
	}
	seconds, _ := value.AsFloat(from.Get("delay"))
	return Event{e.Tag, data}, member, max(0, time.Duration(seconds*float64(time.Second)))
}

// MemberState is how one member of a cluster sees another.
type MemberState string

// The member states.
const (
	MemberUp      MemberState = "up"
	MemberSilent  MemberState = "silent" // it is down, or cannot reach the database
	MemberStopped MemberState = "stopped"
)

// Member is another master of a cluster.
type Member struct {
	ID, Address string
	State       MemberState
}

// ClusterStatus is the data of a ClusterStatusTag event.
type ClusterStatus struct {
	Master  string
	Problem string   // why this master is cut off, if it is
	Members []Member // the others, as last seen
}

// Data returns the status as an event's data.
func (s ClusterStatus) Data() *value.Dict {
	members := value.NewList()
	for _, m := range s.Members {
		members.Append(value.NewDict().SetStr("master", m.ID).SetStr("address", m.Address).SetStr("state", string(m.State)))
	}
	return value.NewDict().SetStr("master", s.Master).Set("degraded", value.Bool(s.Problem != "")).SetStr("problem", s.Problem).Set("members", members)
}

// ParseClusterStatus reads a status. A minion that imitates the tag on a stock master gets its id added, which gives it away.
func ParseClusterStatus(e Event) (s ClusterStatus, ok bool) {
	if e.Tag != ClusterStatusTag || e.Data.Has("id") {
		return s, false
	}
	s = ClusterStatus{Master: e.Data.Str("master"), Problem: e.Data.Str("problem")}
	for _, item := range e.Data.Items("members") {
		if m, _ := item.(*value.Dict); m.Str("master") != "" {
			s.Members = append(s.Members, Member{m.Str("master"), m.Str("address"), MemberState(m.Str("state"))})
		}
	}
	return s, s.Master != ""
}
