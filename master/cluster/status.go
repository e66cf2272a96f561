package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"brine/internal/event"
	"brine/internal/metrics"
)

const (
	notYetJoined = "it has not reached the database yet"
	// While anything is amiss the status is repeated this often, for listeners that come later.
	remindEvery = time.Minute
	whatSuffers = "it serves its own minions; jobs do not cross to other members, and reactions to minions' events wait"
)

// Problem says why this master is cut off from its cluster, if it is.
func (c *Cluster) Problem() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status.Problem == "" {
		return nil
	}
	return fmt.Errorf("this master is cut off from its cluster: %s", c.status.Problem)
}

// report takes a round's outcome, and tells of any change.
func (c *Cluster) report(failure error) {
	now := event.ClusterStatus{Master: c.Config.ID, Problem: c.describe(failure)}
	amiss := failure != nil
	for _, id := range slices.Sorted(maps.Keys(c.others)) {
		now.Members, amiss = append(now.Members, c.others[id].Member), amiss || c.others[id].State != event.MemberUp
	}
	c.mu.Lock()
	before := c.status
	c.status = now
	c.mu.Unlock()
	first := c.reported.IsZero()
	if first {
		close(c.tried)
	}
	turned := first || (now.Problem == "") != (before.Problem == "")
	reworded := now.Problem != c.reportedProblem && time.Since(c.reported) > c.Timing.Silence/2
	if !turned && !reworded && slices.Equal(now.Members, before.Members) && (!amiss || time.Since(c.reported) < remindEvery) {
		return
	}
	c.reported, c.reportedProblem = time.Now(), now.Problem
	if failure != nil {
		c.Log.Error("this master is cut off from its cluster: "+whatSuffers, "error", now.Problem)
	} else if turned {
		c.Log.Info("joined the cluster", "others", len(now.Members))
	}
	for _, m := range now.Members {
		if m.State == event.MemberSilent && !slices.Contains(before.Members, m) {
			c.Log.Warn("a member of the cluster is silent, so jobs do not reach its minions", "member", m.ID)
		}
	}
	c.Fire(event.ClusterStatusTag, now.Data())
}

// describe puts a failure on one line, without the password even if that is also the name of the user or the database.
func (c *Cluster) describe(failure error) string {
	if failure == nil {
		return ""
	}
	text := strings.Join(strings.Fields(failure.Error()), " ")
	if errors.Is(failure, context.DeadlineExceeded) {
		text = "the database does not answer: " + text
	}
	if password := c.database.Password; password != "" {
		text = strings.ReplaceAll(text, password, "<hidden>")
	}
	return text
}

type counts struct {
	sent, taken, gaps, missed, conflicts *metrics.Counter
	dealtWith                            atomic.Int64 // no event up to this id is left to send
}

func (c *Cluster) register() {
	r := c.Metrics
	const events, eventsHelp = "brine_cluster_events_total", "Events exchanged with the cluster."
	c.counts.sent, c.counts.taken = r.Counter(events, eventsHelp, "direction", "sent"), r.Counter(events, eventsHelp, "direction", "taken")
	c.counts.gaps = r.Counter("brine_cluster_gaps_total", "Stretches of history that were gone before they could be exchanged.")
	c.counts.missed = r.Counter("brine_cluster_missed_jobs_total", "Jobs that did not cross between members in time.")
	c.counts.conflicts = r.Counter("brine_cluster_key_conflicts_total", "Changes to keys here that the cluster overruled.")
	r.Check("cluster", func(context.Context) error { return c.Problem() })
	r.Gauge("brine_cluster_connected", "1 while this master takes part in its cluster.", func() float64 {
		if c.Problem() != nil {
			return 0
		}
		return 1
	})
	r.Gauge("brine_cluster_unsent_events", "Stored events that have yet to be sent to the cluster, at most.", func() float64 {
		last, _ := c.Store.LastEvent(context.Background()) // a file that cannot be read shows in the health route
		return float64(max(0, last-c.counts.dealtWith.Load()))
	})
	r.Collect(metrics.KindGauge, "brine_cluster_members", "The other members, as last seen.", func(emit metrics.Emit) {
		c.mu.Lock()
		defer c.mu.Unlock()
		members := map[event.MemberState]float64{}
		for _, m := range c.others {
			members[m.State]++
		}
		for _, state := range []event.MemberState{event.MemberUp, event.MemberSilent, event.MemberStopped} {
			emit(members[state], "state", string(state))
		}
	})
}
