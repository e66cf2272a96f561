package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"brine/backend/preview"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/target"
	"brine/internal/value"
)

// previewed gathers what a change would do, on every master.
type previewed struct {
	minions, replaces *value.List
	counts            map[string]int
}

func (p *pillarDiff) preview(globs []string) error {
	if p.command.Flags().Changed("timeout") {
		return cli.Usagef("--timeout is for reading sources, and does not apply with --against")
	}
	sources, err := p.open()
	if err != nil {
		return err
	}
	all := previewed{value.NewList(), value.NewList(), map[string]int{}}
	for _, s := range sources {
		if s.Settings() == nil {
			return cli.Usagef("--against compiles pillar, so it needs a master's config folder on this machine, and %s is none", s.Names()[0])
		}
		if err := p.previewOn(p.command.Context(), s, globs, &all); err != nil {
			return p.unknown(fmt.Errorf("%s: %w", s.Names()[0], err))
		}
	}
	if len(all.minions.Items) == 0 {
		return p.unknown(fmt.Errorf("no accepted minion matches %s", cmp.Or(append(globs, "*")...)))
	}
	v := allWell
	if all.counts["changed"]+all.counts["error"] > 0 {
		v = attention
	} else if all.counts["unknown"] > 0 {
		v = cannotTell
	}
	p.headline(fmt.Sprintf("%d would change, %d would fail to render, %d the same, %d unknown",
		all.counts["changed"], all.counts["error"], all.counts["same"], all.counts["unknown"]))
	return p.finish(v, time.Now(), value.NewDict().SetStr("against", p.against).Set("sources", all.replaces).Set("minions", all.minions))
}

func (p *pillarDiff) previewOn(ctx context.Context, s source.Source, globs []string, all *previewed) error {
	grains, err := s.AcceptedGrains(ctx)
	if err != nil {
		return err
	}
	change, err := preview.New(ctx, s.Settings(), preview.Options{Against: p.against, Pillarenv: p.pillarenv, Reveal: p.reveal, Now: time.Now})
	if err != nil {
		return err
	}
	defer change.Close()
	name := s.Names()[0]
	p.row(fmt.Sprintf("On %s, %s stands in for %s", name, p.against, change.Replaces))
	all.replaces.Append(value.NewDict().SetStr("name", name).SetStr("replaces", change.Replaces))
	for _, id := range slices.Sorted(maps.Keys(grains)) {
		if len(globs) > 0 && id != globs[0] && !target.Glob(globs[0], id) {
			continue
		}
		fields := p.previewMinion(ctx, change, id+" on "+name, id, grains[id])
		if ctx.Err() != nil {
			return ctx.Err()
		}
		all.counts[fields.Str("outcome")]++
		all.minions.Append(value.NewDict().SetStr("minion", id).SetStr("master", name).Update(fields))
	}
	return nil
}

func (p *pillarDiff) previewMinion(ctx context.Context, change *preview.Preview, heading, id string, grains *value.Dict) *value.Dict {
	fields := value.NewDict().SetStr("outcome", "unknown").Set("changes", value.NewList()).Set("errors", value.NewList()).Set("errors_before", value.NewList())
	if grains == nil {
		p.row()
		p.row(heading + ": unknown, as the master has no grains of it")
		return fields
	}
	before, after := change.Compile(ctx, id, grains)
	failed, fails := before.Errors(), after.Errors()
	changes, outcome := changesOf(before.Data, after.Data), "changed"
	switch {
	case len(fails) > 0:
		outcome = "error"
	case len(changes)+len(failed) == 0:
		return fields.SetStr("outcome", "same")
	}
	p.row()
	p.row(heading + ":")
	for _, problem := range failed {
		p.row("  fails now: " + problem)
	}
	for _, problem := range fails {
		p.row("  would fail: " + problem)
	}
	return fields.SetStr("outcome", outcome).Set("changes", p.changeRows(changes, p.reveal)).
		Set("errors", value.FromStrings(fails)).Set("errors_before", value.FromStrings(failed))
}
