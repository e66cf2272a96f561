package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

const (
	// Beyond this much in waiting jobs, a new one reaches only this master's minions.
	maxOutboxBytes = 128 << 20
	jobsInBatch    = 500
	maxListedJobs  = 100
)

// outbox holds jobs on their way to the database. It is only in memory: after a restart they would be too old.
type outbox struct {
	mu     sync.Mutex
	jobs   []outgoingJob
	bytes  int
	number int64
}

type outgoingJob struct {
	number  int64
	at      time.Time
	jid     string
	payload []byte
}

func (o *outbox) add(jid string, payload []byte) (added bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes > maxOutboxBytes {
		return false
	}
	o.number++
	o.jobs, o.bytes = append(o.jobs, outgoingJob{o.number, time.Now(), jid, payload}), o.bytes+len(payload)
	return true
}

func (o *outbox) waiting() []outgoingJob {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.jobs[:min(len(o.jobs), jobsInBatch)])
}

// removeWhile removes the oldest jobs, and returns their ids.
func (o *outbox) removeWhile(done func(outgoingJob) bool) (jids []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(jids) < len(o.jobs) && done(o.jobs[len(jids)]) {
		job := o.jobs[len(jids)]
		jids, o.bytes = append(jids, job.jid), o.bytes-len(job.payload)
	}
	o.jobs = slices.Delete(o.jobs, 0, len(jids))
	return jids
}

func (o *outbox) expire(life time.Duration) []string {
	return o.removeWhile(func(job outgoingJob) bool { return elapsed(job.at) > life })
}

// Relay has the other members publish a job too, soon or never. It does not wait.
func (c *Cluster) Relay(job *value.Dict, listed []string) {
	if c == nil {
		return
	}
	payload, err := value.Pack(value.NewDict().Set("job", job).Set("listed", value.FromStrings(listed)))
	if err != nil || !c.outbox.add(job.Str("jid"), payload) {
		c.reportUnsent([]string{job.Str("jid")})
	}
	c.Wake()
}

func (s *session) sendJobs(ctx context.Context, jobs []outgoingJob) error {
	if len(jobs) == 0 {
		return nil
	}
	if expired := s.outbox.expire(s.Timing.JobLife); len(expired) > 0 || s.keyFeed.unsent {
		s.reportUnsent(expired)
		s.more = true
		return nil
	}
	var numbers, times []int64
	var jids []string
	var payloads [][]byte
	for _, job := range jobs {
		numbers, times = append(numbers, job.number), append(times, s.clock.earliest()-elapsed(job.at).Microseconds())
		jids, payloads = append(jids, job.jid), append(payloads, job.payload)
	}
	last := numbers[len(numbers)-1]
	if _, err := s.write(ctx, `WITH
		added AS (INSERT INTO brine_jobs SELECT $1, * FROM unnest($2::bigint[], $3::bigint[], $4::text[], $5::bytea[]) ON CONFLICT DO NOTHING),
		noted AS (UPDATE brine_members SET published = $6 WHERE run = $1)
		SELECT pg_notify('brine', $1)`, s.run, numbers, times, jids, payloads, last); err != nil {
		return err
	}
	s.outbox.removeWhile(func(job outgoingJob) bool { return job.number <= last })
	s.more = s.more || len(jobs) == jobsInBatch
	return nil
}

type jobRow struct {
	Number, At int64
	JID        string
	Payload    []byte // nil if it is too old
}

// relayJobs publishes the other members' jobs here.
func (s *session) relayJobs(ctx context.Context) error {
	for _, from := range s.members {
		if from.ID == s.Config.ID || from.Published <= s.relayed[from.Run] {
			continue
		}
		// What came before this process is neither run nor missed.
		started := s.clock.earliest() - time.Since(s.began).Microseconds()
		jobs, err := read[jobRow](ctx, s, `SELECT number, at, jid, CASE WHEN at > brine_now() - $5 THEN payload END FROM brine_jobs
			WHERE run = $1 AND number > $2 AND number <= $3 AND at > $4 ORDER BY number LIMIT $6`,
			from.Run, s.relayed[from.Run], from.Published, started, s.Timing.JobLife.Microseconds(), jobsInBatch)
		if err != nil {
			return err
		}
		if s.relayed[from.Run] = from.Published; len(jobs) == jobsInBatch {
			s.relayed[from.Run], s.more = jobs[len(jobs)-1].Number, true
		}
		var missed []string
		for _, job := range jobs {
			if !s.publish(job) {
				missed = append(missed, job.JID)
			}
		}
		s.reportMissed("jobs of another member came too late, and did not reach this master's minions", from.ID, missed)
	}
	return nil
}

func (s *session) publish(row jobRow) (published bool) {
	if row.Payload == nil || s.clock.latest()-row.At > s.Timing.JobLife.Microseconds() {
		return false
	}
	payload, err := value.UnpackDict(row.Payload)
	if err == nil {
		var listed []string // nil is everyone
		err = s.Publish(payload.Dict("job"), append(listed, value.Strings(payload.Get("listed"))...))
	}
	if err != nil {
		s.Log.Error("cannot publish another member's job", "jid", row.JID, "error", err)
	}
	return err == nil
}

func (c *Cluster) reportUnsent(jids []string) {
	c.reportMissed("jobs could not be sent to the cluster in time, and may have reached only this master's minions", c.Config.ID, jids)
}

func (c *Cluster) reportMissed(what, publisher string, jids []string) {
	if len(jids) > 0 {
		c.counts.missed.Add(len(jids))
		c.Log.Warn(what, "publisher", publisher, "count", len(jids), "first", jids[0])
		c.Fire(event.ClusterPrefix+"missed", value.NewDict().SetStr("publisher", publisher).Set("count", value.Int(len(jids))).
			Set("jids", value.FromStrings(jids[:min(len(jids), maxListedJobs)])))
	}
}
