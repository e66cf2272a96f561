package act

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/client"
	"brine/internal/value"
	"brine/internal/wire"
)

// Order is a function to run.
type Order struct {
	Whom
	Fun  string // or several, joined by commas, which then take no arguments
	Args []value.Value
	// Apart makes it a job of its own on each master, to test each one's way to the minions.
	// Otherwise all publish it under one id, which a minion runs once however many masters it holds.
	Apart bool
}

// JobPlan is a plan that needs a job id.
type JobPlan struct {
	Plan
	order  Order
	actors []source.Actor // by leg
}

// PlanJob asks each master whom the order names.
func (ms Masters) PlanJob(ctx context.Context, snapshot *fleet.Snapshot, order Order) JobPlan {
	predictions := make([]source.Prediction, len(ms))
	problems := atOnce(ctx, len(ms), func(ctx context.Context, i int) (err error) {
		if column := columnOf(snapshot, ms[i].Name); ms[i].Unable == nil && column >= 0 {
			if gap, down := snapshot.Masters[column].Down(); down {
				return fmt.Errorf("it is down: %s", gap.Reason)
			}
		}
		if ms[i].Unable == nil {
			predictions[i], err = ms[i].Actor.Predict(ctx, order.asked())
		}
		return err
	})
	p := JobPlan{order: order}
	var sure, missing []string
	for i, m := range ms {
		prediction := predictions[i]
		leg := Leg{Master: m.Name, Minions: union(prediction.Minions, prediction.Unsure)}
		if problems[i] == nil && order.dependsOnData() {
			problems[i] = listable(leg.Minions)
		}
		switch {
		case m.Unable != nil:
			p.Skipped = append(p.Skipped, m.Unable)
		case problems[i] != nil:
			p.Skipped = append(p.Skipped, fmt.Errorf("%s: %w", m.Name, problems[i]))
		default:
			sure, missing = union(sure, prediction.Minions), union(missing, prediction.Missing)
			if p.add(leg); len(leg.Minions) > 0 {
				p.actors = append(p.actors, m.Actor)
			}
		}
	}
	p.Unsure, p.Missing = without(p.Minions, sure), without(missing, p.Minions)
	return p
}

// Numbered returns the plan ready to be carried out, and its job id, or the first of them.
func (p JobPlan) Numbered(now time.Time) (_ Plan, jid string) {
	plan := p.Plan
	plan.Legs = slices.Clone(p.Legs)
	for i := range plan.Legs {
		job := p.order.confinedTo(plan.Legs[i].Minions)
		if job.JID = wire.JobID(now); p.order.Apart {
			job.JID = wire.JobID(now.Add(time.Duration(i) * time.Microsecond))
		}
		plan.Legs[i].do = func(ctx context.Context) error {
			_, err := p.actors[i].Publish(ctx, job)
			return err
		}
	}
	return plan, wire.JobID(now)
}

func (o Order) asked() client.Job {
	job := client.Job{Fun: value.Str(o.Fun), Arg: o.Args, Target: value.Str(o.Target), TargetType: "compound"}
	if funs := strings.Split(o.Fun, ","); len(funs) > 1 {
		job.Fun, job.Arg = value.FromStrings(funs), slices.Repeat([]value.Value{value.NewList()}, len(funs))
	}
	switch {
	case o.Target == "":
		job.Target, job.TargetType = value.FromStrings(o.Minions), "list"
	case IsGlob(o.Target):
		job.TargetType = "glob"
	}
	return job
}

// IsGlob reports whether a target is one pattern for ids, and not a compound one.
func IsGlob(target string) bool {
	kind, _, typed := strings.Cut(target, "@")
	return !strings.ContainsFunc(target, unicode.IsSpace) && (!typed || len(kind) > 2 || kind == "" || !unicode.IsUpper(rune(kind[0])))
}

func (o Order) dependsOnData() bool { return o.Target != "" && !IsGlob(o.Target) }

// confinedTo is a job that can reach only the minions that were shown. A compound
// target stays in it, since the master's copy of a minion's grains may be old.
func (o Order) confinedTo(minions []string) client.Job {
	job := o.asked()
	if o.dependsOnData() {
		job.Target = value.Str("( " + o.Target + " ) and L@" + strings.Join(minions, ","))
	} else {
		job.Target, job.TargetType = value.FromStrings(minions), "list"
	}
	return job
}

func listable(minions []string) error {
	for _, id := range minions {
		if strings.ContainsFunc(id, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			return fmt.Errorf("the id %q cannot be written in a compound target; use a glob, or mark the minions", id)
		}
	}
	return nil
}
