package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"brine/agent/beacon"
	"brine/agent/roster"
	"brine/agent/state/turn"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/schedule"
	"brine/internal/value"
)

const (
	mineJob             = "__mine_interval"
	maxBeaconsInRequest = 1000
	// A change may be noticed this long after the state run that made it.
	stateRunEcho = time.Second
)

// routines is the minion's one scheduler and its beacons.
type routines struct {
	scheduler *schedule.Scheduler

	mu       sync.Mutex // guards what follows
	settings config.Routines
	beacons  *beacon.Set
	stopped  bool
	mined    *value.Dict // pillar's mine_functions as last seen; nil before the first pillar
}

func newRosters(configured *config.Minion) map[roster.Section]*roster.Roster {
	return map[roster.Section]*roster.Roster{
		roster.Schedule: roster.New(roster.Schedule, configured.Opts, configured.Routines.Schedule),
		roster.Beacons:  roster.New(roster.Beacons, configured.Opts, configured.Routines.Beacons),
	}
}

func (a *Agent) startRoutines() {
	a.mine, a.routines = newHeldMine(a.peers), &routines{settings: a.config.Routines, scheduler: schedule.NewScheduler(a.Log(), a.startScheduled)}
	a.routines.beacons = beacon.NewSet(beacon.Env{
		ID: a.config.ID, Log: a.Log(), Send: a.sendBeacons,
		InStateRun: func() bool { return turn.Recent(a.config.CacheDir, stateRunEcho) },
		Call: func(ctx context.Context, fun string, args ...value.Value) (value.Value, error) {
			result := a.modules.Run(ctx, nil, fun, args)
			return result.Return, result.Err
		},
	})
	a.openBus()
	a.applyRoutines()
	a.tasks.Go(func() {
		a.routines.scheduler.Run(a.ctx)
		a.routines.mu.Lock()
		a.routines.stopped = true
		a.routines.mu.Unlock()
		a.routines.beacons.Wait()
	})
	if a.config.Routines.StartupFun != "" {
		a.tasks.Go(a.runStartupStates)
	}
}

// setRoutines takes up a configuration that was read again. If its schedule or beacons
// differ, what functions changed there and did not save is lost.
func (a *Agent) setRoutines(settings config.Routines) {
	a.routines.mu.Lock()
	if !value.Equal(settings.Schedule, a.routines.settings.Schedule) {
		a.rosters[roster.Schedule].Replace(settings.Schedule)
	}
	if !value.Equal(settings.Beacons, a.routines.settings.Beacons) {
		a.rosters[roster.Beacons].Replace(settings.Beacons)
	}
	a.routines.settings = settings
	a.routines.mu.Unlock()
	a.applyRoutines()
}

// applyRoutines brings the scheduler and the beacons in line with the rosters and pillar.
// Unless told otherwise, both wait for the first pillar.
func (a *Agent) applyRoutines() {
	r := a.routines
	r.mu.Lock()
	defer r.mu.Unlock()
	pillar, connected := a.Pillar(), a.pillar.wasAsked()
	entries := func(section roster.Section) *value.Dict {
		return section.Of(pillar).Update(a.rosters[section].Entries())
	}
	if connected || r.settings.SchedulerBeforeConnect {
		jobs := entries(roster.Schedule)
		if every := r.settings.MineInterval; every > 0 && connected {
			jobs.Set(mineJob, value.NewDict().SetStr("function", "mine.update").Set("seconds", value.Int(every/time.Second)).
				Set("maxrunning", value.Int(2)).Set("return_job", value.Bool(r.settings.MineReturnJob)))
		}
		r.scheduler.Set(schedule.Schedule{Entries: jobs, Whens: a.Grains().Dict("whens").Copy().Update(pillar.Dict("whens"))})
	}
	if (connected || r.settings.BeaconsBeforeConnect) && !r.stopped {
		r.beacons.Apply(a.ctx, entries(roster.Beacons), r.settings.LoopInterval)
	}
}

func (a *Agent) followPillar() {
	a.applyRoutines()
	r := a.routines
	r.mu.Lock()
	before, now := r.mined, a.Pillar().Dict("mine_functions").Copy()
	r.mined = now
	r.mu.Unlock()
	if before != nil && !value.Equal(before, now) {
		_ = r.scheduler.Force(mineJob) // the mine may be off
	}
	a.fire("/salt/minion/minion_pillar_refresh_complete", value.NewDict().Set("complete", value.Bool(true)))
}

// sendBeacons gives each event an origin id of its own, since a master fires only the data of these.
func (a *Agent) sendBeacons(events []*value.Dict) {
	for batch := range slices.Chunk(events, maxBeaconsInRequest) {
		list := value.NewList()
		for _, e := range batch {
			e.Dict("data").SetStr(event.OriginKey, a.box.NewOrigin())
			list.Append(e)
		}
		a.fire("__beacons_return", value.NewDict().Set("beacons", list))
		if err := a.queueEvent(value.NewDict().SetStr("cmd", "_minion_event").Set("events", list).Set("pretag", nil)); err != nil {
			a.Log().Warn("a beacon's events were not sent", "tag", batch[0].Str("tag"), "error", err)
		}
	}
}

// Roster implements modules.Host.
func (a *Agent) Roster(_ context.Context, section roster.Section) (*value.Dict, error) {
	return a.rosters[section].Entries(), nil
}

// ChangeRoster implements modules.Host.
func (a *Agent) ChangeRoster(_ context.Context, section roster.Section, change roster.Change) error {
	defer a.applyRoutines()
	return a.rosters[section].Apply(change)
}

// ScheduledStatus implements modules.Host.
func (a *Agent) ScheduledStatus(_ context.Context, name string) (schedule.Status, error) {
	return a.routines.scheduler.Status(name), nil
}

// RunScheduled implements modules.Host.
func (a *Agent) RunScheduled(_ context.Context, name string) error {
	return a.routines.scheduler.Force(name)
}
