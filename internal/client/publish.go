package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/wire"
)

// ErrNoMinions means that the target names no accepted minion, so nothing was published.
var ErrNoMinions = errors.New("no minions matched the target")

// AbsentField is where the reply to a publish holds Published.Absent.
const AbsentField = "brine_absent"

// LookupHint, then a job's id, is what Salt says of minions that may yet return.
const LookupHint = "The minions may not have all finished running and any remaining minions will return upon completion. " +
	"To look up the return data for this job later, run the following command:\n\nsalt-run jobs.lookup_jid "

// Job is a job to publish.
type Job struct {
	Target     value.Value // text, or a list for the list type
	TargetType string      // glob if empty
	Delimiter  string
	Fun        value.Value   // a name, or a list of names for a compound job
	Arg        []value.Value // for a compound job, a list for each function
	JID        string        // made if empty
	Metadata   *value.Dict
	Returner   string // for stock minions
	Once       string // a key that brine minions run only once

	// Run waits Timeout before it asks silent minions whether they are at work,
	// and GatherTimeout for that answer. Zero takes the master's setting.
	Timeout, GatherTimeout time.Duration
}

// Published is a job that the master has sent out.
type Published struct {
	JID     string
	Minions []string // the master's prediction of who will answer
	Missing []string // listed in the target, but without an accepted key
	Absent  []string // of Minions, those that a brine master has no connection from
}

// Publish sends a job out and does not wait for returns. A request whose reply is
// lost is repeated with the same ids, so it never becomes a second job.
func (c *Client) Publish(ctx context.Context, job Job) (Published, error) {
	const tries = 3
	load, err := c.publishLoad(job)
	if err != nil {
		return Published{}, err
	}
	reply, sent, err := c.send(ctx, load, requestTimeout)
	for try := 1; err != nil && sent && try < tries && ctx.Err() == nil; try++ {
		reply, sent, err = c.send(ctx, load, requestTimeout)
	}
	if err != nil {
		return Published{}, err
	}
	result := reply.Dict("load")
	if result.Str("jid") == "" {
		return Published{}, ErrNoMinions
	}
	return Published{
		JID: result.Str("jid"), Minions: value.Strings(result.Get("minions")), Missing: value.Strings(result.Get("missing")), Absent: value.Strings(result.Get(AbsentField)),
	}, nil
}

func (c *Client) publishLoad(job Job) (*value.Dict, error) {
	expression, kind, err := target.ExpandNodegroup(job.Target, cmp.Or(job.TargetType, "glob"), c.config.Current().Nodegroups)
	if err != nil {
		return nil, err
	}
	// A stock master would answer a bad target with "no minions matched".
	if _, err := target.Compile(expression, kind, target.Options{Delimiter: job.Delimiter}); err != nil {
		return nil, err
	}
	options := value.NewDict()
	if job.Delimiter != "" {
		options.SetStr("delimiter", job.Delimiter)
	}
	if job.Once != "" {
		job.Metadata = job.Metadata.Copy().SetStr(wire.OnceField, job.Once)
	}
	if job.Metadata != nil {
		options.Set("metadata", job.Metadata)
	}
	// An id that the caller gave names the job by itself, and the master must not choose another.
	request := ""
	if job.JID == "" {
		job.JID, request = wire.JobID(time.Now()), wire.NewNonce()
	}
	return value.NewDict().SetStr("cmd", "publish").Set("tgt", expression).SetStr("tgt_type", kind).
		Set("fun", job.Fun).Set("arg", value.NewList(job.Arg...)).SetStr("ret", job.Returner).Set("kwargs", options).
		SetStr("jid", job.JID).SetStr(wire.RequestField, request), nil
}
