package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"brine/internal/event"
)

// beatsInSilence is how many times a member shows itself within Timing.Silence.
const beatsInSilence = 10

type memberRow struct {
	ID, Run, Address    string
	Seen                int64
	Stopped             bool
	Published, Presence int64 // its latest job's number; when its minions last changed
}

// member is another master, as last seen. It is replaced, never changed.
type member struct {
	event.Member
	presence int64
	present  []string // each is a minion's id, a slash and its address
}

// beat shows that this master lives, and who is connected to it.
func (s *session) beat(ctx context.Context) error {
	if time.Since(s.heartbeat) < s.Timing.Silence/beatsInSilence {
		return nil
	}
	statement, args := "UPDATE brine_members SET seen = brine_now() WHERE id = $1", []any{s.Config.ID}
	var present []string
	for minion, address := range s.Present() {
		present = append(present, minion+"/"+address)
	}
	if slices.Sort(present); s.heartbeat.IsZero() || !slices.Equal(present, s.present) {
		statement = "UPDATE brine_members SET seen = brine_now(), presence = brine_now(), present = coalesce($2::text[], '{}') WHERE id = $1"
		s.present, args = present, append(args, present)
	}
	s.heartbeat = time.Now()
	rows, err := s.write(ctx, statement, args...)
	if err == nil && rows == 0 {
		return errors.New("this master was removed from brine_members, and joins again")
	}
	return err
}

func (s *session) readPresence(ctx context.Context) error {
	others := map[string]*member{}
	for _, row := range s.members {
		if row.ID == s.Config.ID {
			continue
		}
		m := &member{Member: event.Member{ID: row.ID, Address: row.Address, State: s.stateOf(row)}, presence: row.Presence}
		if known := s.others[row.ID]; known != nil && known.presence == row.Presence {
			m.present = known.present
		} else {
			rows, err := read[struct{ Present []string }](ctx, s, "SELECT present FROM brine_members WHERE id = $1", row.ID)
			if err != nil {
				return err
			}
			for _, row := range rows {
				m.present = row.Present
			}
		}
		others[row.ID] = m
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = others
	return nil
}

func (s *session) stateOf(row memberRow) event.MemberState {
	switch {
	case row.Stopped:
		return event.MemberStopped
	case s.clock.read-row.Seen > s.Timing.Silence.Microseconds():
		return event.MemberSilent
	}
	return event.MemberUp
}

// Connection is where a minion is connected, and from which address.
type Connection struct{ Member, Address string }

// Elsewhere returns the minions that are connected to other members. The error says
// why there may be more: then a minion that is silent here may well be healthy.
func (c *Cluster) Elsewhere() (present map[string]Connection, doubt error) {
	if c == nil {
		return nil, nil
	}
	if err := c.Problem(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	present = map[string]Connection{}
	for _, id := range slices.Sorted(maps.Keys(c.others)) {
		switch m := c.others[id]; m.State {
		case event.MemberUp:
			for _, entry := range m.present {
				minion, address, _ := strings.Cut(entry, "/")
				present[minion] = Connection{id, address}
			}
		case event.MemberSilent:
			doubt = fmt.Errorf("the cluster's member %s is silent", id)
		}
	}
	return present, doubt
}
