package execute

import (
	"strings"

	"brine/agent/state/compile"
	"brine/agent/state/step"
)

// verdict is what a state's requisites say. Those after watchFired keep it from running.
type verdict int

const (
	proceed verdict = iota
	watchFired
	requisiteFailed
	nothingPlanned
	nothingFailed
	nothingChanged
)

// finding is a set of what the states that one waits for have shown.
type finding uint

const (
	met finding = 1 << iota
	failure
	watchedChange
	noFailure
	change
	noChange
	plan
	noPlan
)

func (f finding) has(some finding) bool { return f&some != 0 }

func find(kind compile.Requisite, result *outcome) finding {
	onfail := kind == compile.Onfail || kind == compile.OnfailAny || kind == compile.OnfailAll
	onchanges := kind == compile.Onchanges || kind == compile.OnchangesAny
	switch {
	case onfail && result.Outcome == step.Succeeded:
		return noFailure
	case !onfail && result.Outcome == step.Failed:
		return failure
	case onchanges && result.changed():
		return change
	case onchanges:
		return noChange
	case (kind == compile.Watch || kind == compile.WatchAny) && result.changed():
		return watchedChange
	case kind == compile.Prereq && result.Outcome == step.WouldChange:
		return plan
	case kind == compile.Prereq:
		return noPlan
	case result.skipped:
		return 0
	}
	return met
}

// forgive drops what one good state outweighs, for the kinds where one is enough.
func (f finding) forgive(kind compile.Requisite) finding {
	if kind != compile.Onfail && !strings.HasSuffix(kind.String(), "_any") {
		return f
	}
	if f.has(met | watchedChange | change) {
		f &^= failure | noChange
	}
	if f.has(met) {
		f &^= noFailure
	}
	return f
}

func (r *Runner) judge(needs []compile.Need) verdict {
	var byKind [compile.Prereq + 1]finding
	for _, need := range needs {
		byKind[need.Kind] |= find(need.Kind, r.outcomeOf(need))
	}
	var all finding
	for kind, found := range byKind {
		all |= found.forgive(compile.Requisite(kind))
	}
	switch {
	case all.has(failure):
		return requisiteFailed
	case all.has(noPlan) && all.has(plan):
		return proceed
	case all.has(noPlan):
		return nothingPlanned
	case all.has(noFailure) && !all.has(change):
		return nothingFailed
	case all.has(noChange) && !all.has(change):
		return nothingChanged
	case all.has(watchedChange):
		return watchFired
	case all.has(noFailure):
		return nothingFailed
	}
	return proceed
}

func (r *Runner) skip(chunk *compile.Chunk, why verdict, needs []compile.Need) *outcome {
	result := &outcome{chunk: chunk, skipped: true, started: r.Now()}
	switch why {
	case nothingPlanned:
		result.Result = step.Unchanged("No changes detected")
	case nothingFailed:
		result.Result = step.Unchanged("State was not run because onfail req did not change")
	case nothingChanged:
		result.Result = step.Unchanged("State was not run because none of the onchanges reqs changed")
	default:
		result.Comment = "One or more requisite failed: " + strings.Join(r.failed(needs), ", ")
	}
	return result
}

func (r *Runner) failed(needs []compile.Need) (names []string) {
	named := map[string]bool{}
	for _, need := range needs {
		name := need.On.Low.Str("__sls__") + "." + need.On.ID()
		if r.outcomeOf(need).Outcome == step.Failed && !named[name] {
			names, named[name] = append(names, name), true
		}
	}
	return names
}

func (r *Runner) changedWatches(needs []compile.Need) (names []string) {
	for _, need := range needs {
		if need.Kind == compile.Watch && r.outcomeOf(need).changed() {
			names = append(names, need.On.Module()+": "+need.On.ID())
		}
	}
	return names
}
