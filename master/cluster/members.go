package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	present  []string
}

// beat shows that this master lives, and who is connected to it.
func (s *session) beat(ctx context.Context) error {
	if time.Since(s.heartbeat) < s.Timing.Silence/beatsInSilence {
		return nil
	}
	statement, args := "UPDATE brine_members SET seen = brine_now() WHERE id = $1", []any{s.Config.ID}
	if present := s.Present(); s.heartbeat.IsZero() || !slices.Equal(present, s.present) {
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

// Elsewhere returns the minions that are connected to other members, sorted. The error
// says why there may be more: then a minion that is silent here may well be healthy.
func (c *Cluster) Elsewhere() (present []string, doubt error) {
	if c == nil {
		return nil, nil
	}
	if err := c.Problem(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.others {
		switch m.State {
		case event.MemberUp:
			present = append(present, m.present...)
		case event.MemberSilent:
			doubt = errors.Join(doubt, fmt.Errorf("the cluster's member %s is silent", m.ID))
		}
	}
	slices.Sort(present)
	return slices.Compact(present), doubt
}
