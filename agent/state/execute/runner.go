// Package execute runs an ordered plan: it judges each state's requisites and conditions, calls
// its function and gathers the results in Salt's shape.
package execute

import (
	"context"
	"maps"
	"slices"
	"time"

	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/value"
)

// Options are the surroundings of one run.
type Options struct {
	Run       *step.Run
	Functions map[string]*step.Function
	// Test asks for a dry run, and Mock for one that calls no state function at all.
	Test, Mock bool
	JID        string
	// Reload renews Run's grains or pillar. No other state is running meanwhile.
	Reload    func(ctx context.Context, grains, pillar bool) error
	SendEvent func(ctx context.Context, tag string, data value.Value)
	Now       func() time.Time
	// Random returns a number from 0 up to, but not including, n.
	Random func(n int) int
}

// Runner makes one run.
type Runner struct {
	Options
	total   int
	counter int64
	// results and probes are by tag. A probe is the dry run that a prereq asked for.
	results, probes map[string]*outcome
	// stopped is set by a failure under failhard.
	stopped bool

	inFlight int
	finished chan *outcome
	// deferred are states that wait for a parallel one.
	deferred []*compile.Chunk
}

// New returns a Runner.
func New(options Options) *Runner {
	return &Runner{Options: options, results: map[string]*outcome{}, probes: map[string]*outcome{}, finished: make(chan *outcome)}
}

// All runs every state of a plan, and then those that listen.
func (r *Runner) All(ctx context.Context, plan []*compile.Chunk) {
	r.Some(ctx, plan)
	listeners, dangling := r.listeners(plan)
	r.stopped = false
	r.Some(ctx, listeners)
	for _, failure := range dangling {
		r.record(ctx, failure)
	}
}

// Some runs states and whatever they need. It returns when none is left running.
func (r *Runner) Some(ctx context.Context, chunks []*compile.Chunk) {
	r.total = len(chunks)
	for _, chunk := range chunks {
		if r.collectFinished(ctx) {
			r.resume(ctx)
		}
		if r.visit(ctx, chunk) {
			r.deferred = append(r.deferred, chunk)
		}
	}
	for r.resume(ctx); r.inFlight > 0; r.resume(ctx) {
		r.collect(ctx, <-r.finished)
	}
}

// resume tries the deferred states again, until they all wait for something that is still running.
func (r *Runner) resume(ctx context.Context) {
	for again := true; again; again = len(r.deferred) > 0 && r.inFlight == 0 {
		waiting := r.deferred
		r.deferred = nil
		for _, chunk := range waiting {
			if r.visit(ctx, chunk) {
				r.deferred = append(r.deferred, chunk)
			}
		}
	}
}

// Refuse fails a state without running it.
func (r *Runner) Refuse(ctx context.Context, chunk *compile.Chunk, comment string) {
	r.record(ctx, &outcome{chunk: chunk, Result: step.Result{Comment: comment}, skipped: true, started: r.Now()})
}

// visit runs a state, or its dry run if that is due, and reports whether it has to wait.
func (r *Runner) visit(ctx context.Context, chunk *compile.Chunk) (waits bool) {
	if r.results[chunk.Tag] != nil {
		return false
	}
	probing := chunk.Probed && r.probes[chunk.Tag] == nil
	needs := chunk.Needs
	if probing {
		needs = chunk.ProbeNeeds
	}
	if r.await(ctx, chunk, needs) {
		return !r.stopped && ctx.Err() == nil
	}
	switch verdict := r.judge(needs); {
	case verdict == requisiteFailed && !probing && chunk.Probed:
		probe := *r.probes[chunk.Tag]
		probe.Changes = nil
		r.record(ctx, &probe)
	case verdict > watchFired:
		skipped := r.skip(chunk, verdict, needs)
		if r.record(ctx, skipped); probing {
			r.probes[chunk.Tag] = skipped
		}
	case probing:
		r.probes[chunk.Tag] = r.attempt(ctx, call{chunk: chunk, test: true})
	default:
		r.start(ctx, call{chunk: chunk, test: r.Test, watchFired: verdict == watchFired, changed: r.changedWatches(needs)})
	}
	return false
}

// await brings what a state needs to an end, and reports whether the state cannot go on now.
func (r *Runner) await(ctx context.Context, chunk *compile.Chunk, needs []compile.Need) (blocked bool) {
	for _, need := range needs {
		for r.outcomeOf(need) == nil {
			if r.stopped || ctx.Err() != nil || r.visit(ctx, need.On) {
				return true
			}
		}
		for r.outcomeOf(need).pending {
			if chunk.Low.Bool("parallel") {
				return true
			}
			r.collect(ctx, <-r.finished)
		}
	}
	return r.stopped || ctx.Err() != nil
}

func (r *Runner) outcomeOf(need compile.Need) *outcome {
	if probe := r.probes[need.On.Tag]; need.Kind == compile.Prereq && probe != nil {
		return probe
	}
	return r.results[need.On.Tag]
}

func (r *Runner) start(ctx context.Context, c call) {
	if !c.chunk.Low.Bool("parallel") {
		r.record(ctx, r.apply(ctx, c))
		return
	}
	for limit := int(r.Run.Opts.Int("state_max_parallel")); limit > 0 && r.inFlight >= limit; {
		r.collect(ctx, <-r.finished)
	}
	number := r.nextNumber()
	r.results[c.chunk.Tag] = &outcome{chunk: c.chunk, pending: true}
	r.inFlight++
	go func() {
		result := r.apply(ctx, c)
		result.number, result.parallel = number, true
		r.finished <- result
	}()
}

func (r *Runner) collectFinished(ctx context.Context) (some bool) {
	for {
		select {
		case result := <-r.finished:
			r.collect(ctx, result)
			some = true
		default:
			return some
		}
	}
}

func (r *Runner) collect(ctx context.Context, result *outcome) {
	r.inFlight--
	r.record(ctx, result)
}

func (r *Runner) nextNumber() int64 {
	r.counter++
	return r.counter - 1
}

func (r *Runner) record(ctx context.Context, result *outcome) {
	if !result.parallel {
		if result.watched {
			r.counter++
		}
		result.number = r.nextNumber()
	}
	low := result.chunk.Low
	r.results[result.chunk.Tag] = result
	if grains, pillar := low.Bool("reload_grains"), low.Bool("reload_pillar"); (grains || pillar) && !result.skipped {
		r.reload(ctx, result, grains, pillar)
	}
	hard, own := low.Lookup("failhard")
	if !own {
		hard = r.Run.Opts.Get("failhard")
	}
	r.stopped = r.stopped || result.Outcome == step.Failed && value.Truthy(hard) && !r.Test
	r.announce(ctx, result)
}

// reload ends the run if it fails, since the states that follow count on the new data.
func (r *Runner) reload(ctx context.Context, result *outcome, grains, pillar bool) {
	for r.inFlight > 0 {
		r.collect(ctx, <-r.finished)
	}
	if err := r.Reload(ctx, grains, pillar); err != nil {
		result.Outcome, r.stopped = step.Failed, true
		result.Comment += "\nThe run ends here, because reloading failed: " + err.Error()
	}
}

func (r *Runner) announce(ctx context.Context, result *outcome) {
	asked := result.chunk.Low.Get("fire_event")
	if !value.Truthy(asked) && !r.Run.Opts.Bool("state_events") {
		return
	}
	shown, id := result.show(), r.Run.Opts.Str("id")
	data, tag := value.NewDict().Set("ret", shown), "salt/state_result/"+r.JID+"/"+id+"/"
	switch suffix, named := asked.(value.Str); {
	case named:
		tag += string(suffix)
	case asked == value.Bool(true):
		tag += value.Text(shown.Get("name"))
	default:
		tag = "salt/job/" + r.JID + "/prog/" + id + "/" + value.Text(value.Int(result.number))
		data.Set("len", value.Int(r.total))
	}
	r.SendEvent(ctx, tag, data)
}

// Results returns the run's return, and whether it counts as a success.
func (r *Runner) Results() (results *value.Dict, succeeded bool) {
	outcomes := slices.SortedFunc(maps.Values(r.results), func(a, b *outcome) int { return int(a.number - b.number) })
	handled := map[string]bool{}
	for _, result := range outcomes {
		if result.chunk.Low.Get("onfail_stop") == value.Bool(false) && result.Outcome == step.Succeeded {
			for _, need := range result.chunk.Needs {
				handled[need.On.Tag] = handled[need.On.Tag] || need.Kind == compile.Onfail
			}
		}
	}
	results, succeeded = value.NewDict(), len(outcomes) > 0
	for _, result := range outcomes {
		results.Set(result.chunk.Tag, result.show())
		succeeded = succeeded && (result.Outcome != step.Failed || handled[result.chunk.Tag])
	}
	return results, succeeded
}
