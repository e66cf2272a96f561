package agent

import (
	"context"
	"errors"
	"fmt"

	"brine/agent/roster"
	"brine/internal/event"
	"brine/internal/schedule"
	"brine/internal/value"
)

// What a salt-call asks about the daemon's schedule, beacons and mine.
const (
	opRoster          = "roster"
	opChangeRoster    = "change-roster"
	opScheduledStatus = "scheduled-status"
	opRunScheduled    = "run-scheduled"
	opChangeMine      = "change-mine"
)

func (a *Agent) controlRoutines(request event.Event) (value.Value, error) {
	section, name := roster.Section(request.Data.Str("section")), request.Data.Str("name")
	switch {
	case request.Tag == opChangeMine:
		return nil, a.changeMine(a.ctx, request.Data)
	case request.Tag == opRunScheduled:
		return nil, a.RunScheduled(a.ctx, name)
	case request.Tag == opScheduledStatus:
		status := a.routines.scheduler.Status(name)
		return value.NewDict().SetStr("next", event.FormatTime(status.Next)).SetStr("last", event.FormatTime(status.LastRun)).
			SetStr("skipped", event.FormatTime(status.Skipped)).SetStr("reason", status.SkipReason).SetStr("fault", status.Fault), nil
	case a.rosters[section] == nil:
		return nil, fmt.Errorf("the running minion has no %q; restart it", section)
	case request.Tag == opRoster:
		return a.rosters[section].Entries(), nil
	}
	return nil, a.ChangeRoster(a.ctx, section, roster.ChangeOf(request.Data))
}

// Roster is the daemon's or, without one, what is configured.
func (c *caller) Roster(ctx context.Context, section roster.Section) (*value.Dict, error) {
	entries, err := c.askDaemon(ctx, opRoster, value.NewDict().SetStr("section", string(section)))
	if errors.Is(err, errNoDaemon) {
		return c.rosters[section].Entries(), nil
	}
	return value.RequireDict(entries, err)
}

func (c *caller) ChangeRoster(ctx context.Context, section roster.Section, change roster.Change) error {
	_, err := c.askDaemon(ctx, opChangeRoster, change.Data().SetStr("section", string(section)))
	if !errors.Is(err, errNoDaemon) {
		return err
	}
	if !change.Save {
		c.Log().Warn("the minion is not running, so this change ends with the call unless it is saved", "of", section)
	}
	return c.rosters[section].Apply(change)
}

func (c *caller) ScheduledStatus(ctx context.Context, name string) (status schedule.Status, _ error) {
	fields, err := value.RequireDict(c.askDaemon(ctx, opScheduledStatus, value.NewDict().SetStr("name", name)))
	next, _ := event.ParseTime(fields.Str("next"))
	last, _ := event.ParseTime(fields.Str("last"))
	skipped, _ := event.ParseTime(fields.Str("skipped"))
	return schedule.Status{Next: next.Local(), LastRun: last.Local(), Skipped: skipped.Local(), SkipReason: fields.Str("reason"), Fault: fields.Str("fault")}, err
}

func (c *caller) RunScheduled(ctx context.Context, name string) error {
	_, err := c.askDaemon(ctx, opRunScheduled, value.NewDict().SetStr("name", name))
	return err
}
