package state

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"brine/agent/state/compile"
	"brine/agent/state/execute"
	"brine/internal/function"
	"brine/internal/onmaster"
	"brine/internal/target"
	"brine/internal/value"
)

// Report is a run that took place.
type Report struct {
	// States holds each state's result under its tag.
	States    *value.Dict
	Succeeded bool
}

// Apply runs high data. An error other than the end of ctx means that nothing was run.
func (s *Session) Apply(ctx context.Context, high *value.Dict) (Report, error) {
	plan, err := s.Plan(high)
	if err != nil {
		return Report{}, err
	}
	return s.execute(ctx, plan, plan, (*execute.Runner).All)
}

// ApplyID runs the states of one ID, and those that they need. Its report is empty if there are none.
func (s *Session) ApplyID(ctx context.Context, high *value.Dict, id string) (Report, error) {
	plan, err := s.Plan(high)
	if err != nil {
		return Report{}, err
	}
	wanted := slices.DeleteFunc(slices.Clone(plan), func(chunk *compile.Chunk) bool { return chunk.ID() != id })
	needed, seen := slices.Clone(wanted), map[*compile.Chunk]bool{}
	for i := 0; i < len(needed); i++ {
		for _, need := range needed[i].Needs {
			if !seen[need.On] {
				needed, seen[need.On] = append(needed, need.On), true
			}
		}
	}
	return s.execute(ctx, wanted, needed, (*execute.Runner).Some)
}

// ApplyOne runs one low state. Its requisites are passed over.
func (s *Session) ApplyOne(ctx context.Context, low *value.Dict) (Report, error) {
	plan := []*compile.Chunk{compile.NewChunk(low)}
	if faults := execute.Faults(plan[0], s.functions[plan[0].Function()]); len(faults) > 0 {
		return Report{}, &Refusal{Reasons: faults}
	}
	return s.execute(ctx, plan, plan, (*execute.Runner).Some)
}

// Plan returns the low state of high data, with extend, exclude, use and the _in requisites applied.
func (s *Session) Plan(high *value.Dict) ([]*compile.Chunk, error) {
	high, problems := compile.Resolve(high, s.rules())
	if err := s.refuse(problems, false); err != nil {
		return nil, err
	}
	return s.Order(high)
}

// execute runs wanted, once brine is known to have all that needed takes.
func (s *Session) execute(ctx context.Context, wanted, needed []*compile.Chunk, run func(*execute.Runner, context.Context, []*compile.Chunk)) (Report, error) {
	needed = distinct(needed)
	for _, chunk := range needed {
		s.run.Lowstate = append(s.run.Lowstate, chunk.Low)
	}
	if err := s.refuse(s.preflight(ctx, needed, false), true); err != nil {
		return Report{}, err
	}
	runner := execute.New(execute.Options{
		Run: s.run, Functions: s.functions, Test: s.run.Opts.Bool("test"), Mock: s.request.Mock, JID: s.request.JID,
		Reload: s.reload, SendEvent: s.sendEvent, Now: time.Now, Random: rand.IntN,
	})
	for _, glob := range value.Strings(s.run.Grains.Get("state_runs_disabled")) {
		for _, chunk := range needed {
			if target.Glob(glob, chunk.Function()) {
				runner.Refuse(ctx, chunk, fmt.Sprintf(`The state function "%s" is currently disabled by "%[2]s", to re-enable, run state.enable %[2]s.`, chunk.Function(), glob))
			}
		}
	}
	run(runner, ctx, wanted)
	states, succeeded := runner.Results()
	if ctx.Err() != nil {
		return Report{}, function.Errorf(function.Failed, "the state run was interrupted after %d of %d states: %w", states.Len(), len(needed), context.Cause(ctx))
	}
	return Report{states, succeeded}, nil
}

func distinct(chunks []*compile.Chunk) (unique []*compile.Chunk) {
	seen := make(map[*compile.Chunk]bool, len(chunks))
	for _, chunk := range chunks {
		if !seen[chunk] {
			unique, seen[chunk] = append(unique, chunk), true
		}
	}
	return unique
}

func (s *Session) sendEvent(ctx context.Context, tag string, data value.Value) {
	// An orchestration has its tree at hand too, and its master's bus.
	if _, err := onmaster.From(ctx); err != nil && s.masterless {
		return
	}
	if err := s.engine.Host.SendEvent(ctx, tag, data); err != nil {
		s.run.Log.Warn("a state's event was not sent", "tag", tag, "error", err)
	}
}
