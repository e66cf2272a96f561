package modules

import (
	"context"

	"brine/agent/roster"
	"brine/internal/function"
	"brine/internal/schedule"
	"brine/internal/value"
	"brine/internal/yaml"
)

// Routines is the part of a Host that works without being asked: its schedule, beacons and mine.
// A salt-call passes these on to the running minion, if there is one.
type Routines interface {
	// Roster returns the entries of a section that do not come from pillar.
	Roster(ctx context.Context, section roster.Section) (*value.Dict, error)
	// ChangeRoster returns once the change is in effect.
	ChangeRoster(ctx context.Context, section roster.Section, change roster.Change) error
	// ScheduledStatus says how a scheduled job stands.
	ScheduledStatus(ctx context.Context, name string) (schedule.Status, error)
	// RunScheduled starts a scheduled job now.
	RunScheduled(ctx context.Context, name string) error
	// ChangeMine sends every master a _mine, _mine_delete or _mine_flush. With no master it returns ErrNoMaster.
	ChangeMine(ctx context.Context, load *value.Dict) error
}

// rosterView is a section as one call finds it.
type rosterView struct {
	own, pillar *value.Dict
	change      func(roster.Change) error
}

func (v rosterView) all() *value.Dict { return v.pillar.Copy().Update(v.own) }

// onRoster makes a function of one that works on a section. With offline=True it sees only the saved file.
func (m *Modules) onRoster(section roster.Section, run func(*function.Call, rosterView) (value.Value, error)) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		view, err := m.viewRoster(ctx, section, c.Declares("offline") && c.Bool("offline"))
		if err != nil {
			return nil, err
		}
		return run(c, view)
	}
}

func (m *Modules) viewRoster(ctx context.Context, section roster.Section, offline bool) (rosterView, error) {
	if offline {
		saved, err := section.Read(section.Path(m.host.Opts()))
		return rosterView{own: saved, change: func(change roster.Change) error {
			change.Save = true
			return roster.New(section, m.host.Opts(), saved).Apply(change)
		}}, err
	}
	own, err := m.host.Roster(ctx, section)
	return rosterView{own: own, pillar: section.Of(m.host.Pillar()), change: func(change roster.Change) error {
		return m.host.ChangeRoster(ctx, section, change)
	}}, err
}

func rosterAnswer(succeeded bool, comment string) *value.Dict {
	return value.NewDict().SetStr("comment", comment).Set("result", value.Bool(succeeded))
}

func rosterYAML(section roster.Section, entries value.Value) value.Value {
	return value.Str(yaml.Dump(value.NewDict().Set(string(section), entries), yaml.DumpOptions{SortKeys: true}))
}

func rosterEntry(name string, entry value.Value) *value.Dict { return value.NewDict().Set(name, entry) }
