package master

import (
	"time"

	"brine/internal/client"
	"brine/internal/function"
	"brine/internal/schedule"
	"brine/internal/value"
	"brine/master/runners"
)

// SetSchedule replaces the master's schedule. A job whose timing is unchanged keeps its next time.
func (m *Master) SetSchedule(jobs *value.Dict) { m.scheduler.Set(schedule.Schedule{Entries: jobs}) }

func (m *Master) newScheduler() *schedule.Scheduler {
	return schedule.NewScheduler(m.log, func(run schedule.Run, done func()) {
		m.tasks.Go(func() {
			defer done()
			m.runScheduled(run)
		})
	})
}

// runScheduled is where every due job starts. Masters with the same job give it the same Name and Planned.
func (m *Master) runScheduled(run schedule.Run) {
	if m.stopping.Load() || !m.claimScheduled(run) {
		return
	}
	started := time.Now()
	ended := m.runReaction(m.ctx, runners.Runner, run.Function, function.JoinArgs(run.Args, run.Kwargs), client.UserName())
	if !ended.Bool("success") && m.ctx.Err() == nil {
		m.log.Error("a scheduled job failed", "job", run.Name, "fun", run.Function, "jid", ended.Str("jid"))
	}
	if run.Returns {
		m.fire("__schedule_return", run.Fields(m.config.ID, ended.Str("jid"), started).SetStr("cmd", "_return").
			Set("return", ended.Get("return")).Set("success", ended.Get("success")))
	}
}
