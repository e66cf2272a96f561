package modules

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"brine/internal/function"
	"brine/internal/platform"
	"brine/internal/process"
	"brine/internal/target"
	"brine/internal/value"
)

const maxSignal = 64

func (m *Modules) saltutilFunctions() []function.Function {
	refresh := function.Function{
		Name: "saltutil.refresh_pillar", Doc: "Compiles pillar afresh. It always waits until the new pillar is in use, and always passes by a stock master's cache.",
		Params: function.Params(function.Optional("wait", function.Bool, no), function.Optional("timeout", function.Number, nil), function.Optional("clean_cache", function.Bool, yes)),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
			if timeout := c.Seconds("timeout"); timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			return yes, m.host.RefreshPillar(ctx)
		},
	}
	return slices.Concat(m.jobFunctions(), m.signalFunctions("term", syscall.SIGTERM), m.signalFunctions("kill", syscall.SIGKILL), []function.Function{
		refresh, refresh.Alias("saltutil.pillar_refresh"), {
			Name: "saltutil.refresh_grains", Doc: "Collects grains afresh, and then pillar.",
			Params: function.Params(function.ByName(), function.Optional("refresh_pillar", function.Bool, yes), function.Optional("clean_pillar_cache", function.Bool, no)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				if err := m.host.ReloadGrains(ctx); err != nil || !c.Bool("refresh_pillar") {
					return yes, err
				}
				return yes, m.host.RefreshPillar(ctx)
			},
		},
	})
}

func (m *Modules) jobFunctions() []function.Function {
	jid := function.Required("jid", function.Text)
	return []function.Function{{
		Name: "saltutil.running", Doc: "Lists the other jobs that are running.",
		Run: func(_ context.Context, c *function.Call) (value.Value, error) { return m.jobsCalling(c, "*"), nil },
	}, {
		Name: "saltutil.is_running", Doc: "Lists the running jobs whose function matches a glob.",
		Params: function.Params(function.Required("fun", function.Text)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return m.jobsCalling(c, c.Text("fun")), nil
		},
	}, {
		Name: "saltutil.find_job", Doc: "Returns a running job's fields, or an empty map.", Params: function.Params(jid),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) { return m.findJob(c).Clone(), nil },
	}, {
		Name: "saltutil.signal_job", Doc: "Sends a signal, by number, to a job's processes.",
		Params: function.Params(jid, function.Required("sig", function.Int)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			if sig := c.Int("sig"); sig < 0 || sig > maxSignal {
				return nil, function.Errorf(function.Invalid, "%d is not a signal", sig)
			}
			if !process.Delivers(syscall.Signal(c.Int("sig"))) {
				return nil, function.Errorf(function.Invalid, "there is no signal %d on %s; 2, 9 and 15 end a job", c.Int("sig"), platform.This)
			}
			return m.signal(m.findJob(c), syscall.Signal(c.Int("sig"))), nil
		},
	}}
}

func (m *Modules) signalFunctions(verb string, sig syscall.Signal) []function.Function {
	return []function.Function{{
		Name: "saltutil." + verb + "_job", Doc: fmt.Sprintf("Ends a job and its processes with signal %d.", sig),
		Params: function.Params(function.Required("jid", function.Text)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return m.signal(m.findJob(c), sig), nil
		},
	}, {
		Name: "saltutil." + verb + "_all_jobs", Doc: fmt.Sprintf("Ends every other job with signal %d.", sig),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			reports := value.NewList()
			for _, job := range m.otherJobs(c) {
				reports.Append(m.signal(job, sig))
			}
			return reports, nil
		},
	}}
}

func (m *Modules) otherJobs(c *function.Call) []*value.Dict {
	return slices.DeleteFunc(slices.Clone(m.host.RunningJobs()), func(job *value.Dict) bool { return job.Str("jid") == c.Job.Str("jid") })
}

func (m *Modules) jobsCalling(c *function.Call, glob string) value.Value {
	jobs := value.NewList()
	for _, job := range m.otherJobs(c) {
		if target.Glob(glob, value.Text(job.Get("fun"))) {
			jobs.Append(job.Clone())
		}
	}
	return jobs
}

// findJob returns the job that the argument jid names, or nil.
func (m *Modules) findJob(c *function.Call) *value.Dict {
	for _, job := range m.otherJobs(c) {
		if job.Str("jid") == c.Text("jid") {
			return job
		}
	}
	return nil
}

func (m *Modules) signal(job *value.Dict, sig syscall.Signal) value.Value {
	if job == nil || !m.host.SignalJob(job.Str("jid"), sig) {
		return value.Str("")
	}
	return value.Str(fmt.Sprintf("Signal %d sent to job %s at pid %d", sig, job.Str("jid"), job.Int("pid")))
}
