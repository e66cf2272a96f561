package master

import (
	"cmp"
	"context"
	"time"

	"brine/internal/event"
	"brine/internal/schedule"
	"brine/internal/value"
	"brine/master/cluster"
	"brine/master/reactor"
)

// A scheduled job waits this long for the cluster's database, and is then skipped.
const scheduleClaimLimit = 30 * time.Second

func (m *Master) openCluster(ctx context.Context) (err error) {
	m.cluster, err = cluster.Open(ctx, cluster.Env{
		Config: m.config, Store: m.store, Log: m.log, Metrics: m.metrics, Timing: cluster.DefaultTiming(), Now: time.Now,
		Fire: m.fire, Announce: m.tellListeners, Present: m.presence.addresses,
		Publish: func(job *value.Dict, listed []string) error {
			m.guardKeys(time.Now())
			return m.publisher.publish(job, listed)
		},
	})
	return err
}

// joinCluster comes before minions are served, so that a key deleted while this master was down signs nobody in.
func (m *Master) joinCluster() {
	if m.cluster != nil {
		m.tasks.Go(func() { m.cluster.Run(m.ctx) })
		m.cluster.AwaitStart()
	}
}

func (m *Master) reactionClaims() reactor.Claim {
	if m.cluster == nil {
		return nil
	}
	return m.cluster.Claim
}

// claimScheduled reports whether this master is the one to run a job that is due.
func (m *Master) claimScheduled(run schedule.Run) bool {
	ctx, cancel := context.WithTimeout(m.ctx, scheduleClaimLimit)
	defer cancel()
	key := value.Digest(value.Tuple{value.Str("schedule"), value.Str(run.Name), value.Str(run.Function), value.Int(run.Planned.UnixMicro())})
	won, err := m.cluster.Claim(ctx, key, time.Now(), 0)
	if err != nil && m.ctx.Err() == nil {
		m.log.Error("skipped a scheduled job, which another member may run", "job", run.Name, "error", err)
		m.fire(event.ClusterPrefix+"skipped", value.NewDict().SetStr("job", run.Name).SetStr("fun", run.Function).SetStr("error", err.Error()))
	}
	return won
}

// presentAnywhere returns the address of each minion that is known to be connected to the cluster.
func (m *Master) presentAnywhere() map[string]string {
	present := m.presence.addresses()
	elsewhere, _ := m.cluster.Elsewhere() // runners learn of any doubt from heldElsewhere
	for id, connection := range elsewhere {
		present[id] = cmp.Or(present[id], connection.Address)
	}
	return present
}

// heldElsewhere returns the other member that each minion is connected to.
func (m *Master) heldElsewhere(context.Context) (map[string]string, error) {
	elsewhere, doubt := m.cluster.Elsewhere()
	members := make(map[string]string, len(elsewhere))
	for id, connection := range elsewhere {
		members[id] = connection.Member
	}
	return members, doubt
}
