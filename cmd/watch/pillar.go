package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/value"
)

type pillarDiff struct {
	script
	against, pillarenv string
	reveal             bool
}

func pillarCommand() *cobra.Command {
	var p pillarDiff
	diff := &cobra.Command{
		Use: "diff [MINION]", Short: "Show what changed in a minion's pillar, or what a change would do to it", Args: minionArgs(true),
		Long: `Without --against, it compares what the minion holds with what it should, its masters with
one another, and each master's last two generations. With --against, MINION may be a glob, or left
out for all, and the exit status is 1 if any pillar would change.

` + aboutVerdicts,
		Example: "  brine pillar diff web1\n  brine pillar diff --against ~/work/pillar\n  brine pillar diff 'web*' --against my-branch --reveal",
	}
	diff.Flags().StringVar(&p.against, "against", "", "compile with this `FOLDER` or git ref in place of the master's pillar")
	diff.Flags().StringVar(&p.pillarenv, "pillarenv", "", "the pillar environment to compare")
	diff.Flags().BoolVar(&p.reveal, "reveal", false, "print pillar values, which are otherwise masked")
	parent := &cobra.Command{Use: "pillar", Short: "Compare pillar", Args: cli.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		return cli.Usagef("name a command: %s diff", command.CommandPath())
	}}
	parent.AddCommand(p.attach(diff, func(args []string) error {
		switch previewing := diff.Flags().Changed("against"); {
		case previewing && p.against == "":
			return cli.Usagef("--against needs a folder or a git ref")
		case previewing:
			return p.preview(args)
		case len(args) == 0:
			return cli.Usagef("name a minion, or give --against (see %s --help)", diff.CommandPath())
		}
		return p.history(args[0])
	}))
	return parent
}

// comparison is two generations, and why they are compared: "held", "masters" or "time".
type comparison struct {
	kind     string
	old, new fleet.Generation
}

func (p *pillarDiff) history(id string) error {
	snapshot, err := p.survey(time.Time{}, id)
	if err != nil {
		return err
	}
	m, err := p.find(snapshot, id)
	if err != nil {
		return err
	}
	p.row(m.ID + ": pillar " + m.Pillar.String())
	sources, v := p.sources(snapshot, false)
	newest, known := p.newest(m)
	problems := newest.Errors
	if m.Report != nil && m.Report.Pillar.Stale {
		problems = append(slices.Clip(problems), m.Report.Pillar.Error)
	}
	for _, problem := range problems {
		p.row("error: " + problem)
	}
	compared := comparisons(m, newest.Env)
	switch {
	case !known:
		p.row("No source has seen a pillar compiled for it.")
		v, compared = cannotTell, nil
	case len(compared) == 0:
		p.row("One generation is known, so there is nothing to compare: " + label(snapshot, newest))
	}
	if m.Pillar.NeedsAttention() {
		v = attention
	}
	diffs := listOf(compared, func(c comparison) *value.Dict { return p.compare(snapshot, c) })
	return p.finish(v, snapshot.Now, value.NewDict().SetStr("minion", m.ID).SetStr("pillar", m.Pillar.String()).
		Set("errors", value.FromStrings(problems)).Set("diffs", diffs).Set("sources", sources))
}

func (p *pillarDiff) newest(m *fleet.Minion) (fleet.Generation, bool) {
	for _, g := range slices.Backward(m.Generations) {
		if g.Env == p.pillarenv || !p.command.Flags().Changed("pillarenv") {
			return g, true
		}
	}
	return fleet.Generation{}, false
}

func comparisons(m *fleet.Minion, env string) (all []comparison) {
	var latest []fleet.Generation
	var overTime []comparison
	for i, g := range m.Generations {
		if last, _ := m.Latest(g.Column, env); last.Serial != g.Serial {
			continue
		}
		latest = append(latest, g)
		if before, found := m.Before(i); found && before.Column == g.Column {
			overTime = append(overTime, comparison{"time", before, g})
		}
	}
	if m.Report != nil {
		held := slices.IndexFunc(m.Generations, func(g fleet.Generation) bool { return g.Digest == m.Report.Pillar.Digest })
		if due, found := m.Latest(m.Column(m.Report.Pillar.Master), env); found && held >= 0 && due.Digest != m.Report.Pillar.Digest {
			all = append(all, comparison{"held", m.Generations[held], due})
		}
	}
	slices.SortFunc(latest, func(a, b fleet.Generation) int { return a.Column - b.Column })
	for i := 1; i < len(latest); i++ {
		all = append(all, comparison{"masters", latest[0], latest[i]})
	}
	return append(all, overTime...)
}

func label(snapshot *fleet.Snapshot, g fleet.Generation) string {
	text := snapshot.Masters[g.Column].Name + " at " + localTime(g.Time)
	if g.Revision != "" {
		text += " (" + g.Revision + ")"
	}
	return text
}

func (p *pillarDiff) compare(snapshot *fleet.Snapshot, c comparison) *value.Dict {
	side := func(g fleet.Generation) *value.Dict {
		return value.NewDict().SetStr("master", snapshot.Masters[g.Column].Name).Set("time", moment(g.Time)).SetStr("revision", g.Revision).SetStr("env", g.Env)
	}
	fields := value.NewDict().SetStr("kind", c.kind).Set("old", side(c.old)).Set("new", side(c.new))
	why := map[string]string{"held": "What it holds and what it should", "masters": "Between masters", "time": "The last change"}[c.kind]
	p.row()
	p.row(fmt.Sprintf("%s: %s -> %s", why, label(snapshot, c.old), label(snapshot, c.new)))
	before, heldBefore := c.old.Data()
	after, heldAfter := c.new.Data()
	if !heldBefore || !heldAfter || c.old.Masked != c.new.Masked {
		p.row("  These cannot be compared: the values of one are not known.")
		return fields.Set("changes", nil)
	}
	changes := changesOf(before, after)
	if len(changes) == 0 {
		p.row("  No difference.")
	}
	return fields.Set("changes", p.changeRows(changes, p.reveal && !c.new.Masked))
}

// changesOf takes the errors out of both pillars.
func changesOf(before, after *value.Dict) []fleet.Change {
	before.Delete("_errors")
	after.Delete("_errors")
	return slices.DeleteFunc(fleet.Diff(before, after), func(c fleet.Change) bool { return c.Edit == fleet.Unchanged })
}

func (p *pillarDiff) changeRows(changes []fleet.Change, reveal bool) *value.List {
	return listOf(changes, func(c fleet.Change) *value.Dict {
		before, after := source.Mask, source.Mask
		if reveal {
			before, after = value.JSON(c.Old), value.JSON(c.New)
		} else {
			c.Old, c.New = value.Str(source.Mask), value.Str(source.Mask)
		}
		fields := value.NewDict().SetStr("path", c.Path)
		switch c.Edit {
		case fleet.Added:
			p.row("  + "+c.Path, after)
			return fields.SetStr("edit", "added").Set("new", c.New)
		case fleet.Removed:
			p.row("  - "+c.Path, before)
			return fields.SetStr("edit", "removed").Set("old", c.Old)
		}
		p.row("  ~ "+c.Path, before+" -> "+after)
		return fields.SetStr("edit", "changed").Set("old", c.Old).Set("new", c.New)
	})
}
