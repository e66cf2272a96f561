package execute

import (
	"fmt"
	"slices"

	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/value"
)

// address is how listen names states: by module, or by "" for any, and by ID or name.
type address struct{ module, name string }

type listening struct {
	*Runner
	named    map[address][]*compile.Chunk
	woken    []*compile.Chunk
	dangling []*outcome
}

// listeners returns a call of Watch for each state that listens to one that changed,
// and a failure for each reference to no state.
func (r *Runner) listeners(plan []*compile.Chunk) ([]*compile.Chunk, []*outcome) {
	if !slices.ContainsFunc(plan, func(c *compile.Chunk) bool { return c.Low.Has("listen") || c.Low.Has("listen_in") }) {
		return nil, nil
	}
	l := &listening{Runner: r, named: map[address][]*compile.Chunk{}}
	for _, chunk := range plan {
		for _, at := range []address{{chunk.Module(), chunk.ID()}, {chunk.Module(), chunk.Name()}, {"", chunk.ID()}, {"", chunk.Name()}} {
			l.named[at] = append(l.named[at], chunk)
		}
	}
	for _, chunk := range plan {
		own := address{chunk.Module(), chunk.ID()}
		for _, other := range l.addresses(chunk.Low.Items("listen")) {
			l.connect(own, other)
		}
		for _, other := range l.addresses(chunk.Low.Items("listen_in")) {
			l.connect(other, own)
		}
	}
	return l.woken, l.dangling
}

func (l *listening) addresses(references []value.Value) (all []address) {
	for _, reference := range references {
		byModule, isMap := reference.(*value.Dict)
		for module, name := range byModule.All() {
			all = append(all, address{value.Text(module), value.Text(name)})
		}
		if found := l.named[address{"", value.Text(reference)}]; !isMap && len(found) > 0 {
			all = append(all, address{found[0].Module(), found[0].ID()})
		}
	}
	return all
}

func (l *listening) connect(listener, speaker address) {
	if !slices.ContainsFunc(l.lookup(speaker), func(c *compile.Chunk) bool { return l.results[c.Tag] != nil && l.results[c.Tag].changed() }) {
		return
	}
	for _, chunk := range l.lookup(listener) {
		if probe := l.probes[chunk.Tag]; probe != nil && probe.skipped {
			continue // as in Salt, a state whose dry run for a prereq was skipped does not listen
		}
		low := value.NewDict()
		for key, held := range chunk.Low.All() {
			if !compile.IsRequisite(value.Text(key)) {
				low.SetKey(key, held)
			}
		}
		l.woken = append(l.woken, compile.NewChunk(asWatch(low).SetStr("__id__", "listener_"+chunk.ID())))
	}
}

func (l *listening) lookup(at address) []*compile.Chunk {
	if len(l.named[at]) == 0 {
		low := value.NewDict().SetStr("state", "Listen_Error").SetStr("fun", "Listen_Error").SetStr("name", "listen_"+at.module).SetStr("__id__", "listen_"+at.name)
		l.dangling = append(l.dangling, &outcome{chunk: compile.NewChunk(low), started: l.Now(), Result: step.Result{
			Comment: fmt.Sprintf("Referenced state %s: %s does not exist", at.module, at.name),
			Extra:   value.NewDict().SetStr("name", "listen_"+at.module+":"+at.name),
		}})
	}
	return l.named[at]
}

const watchFunction = "mod_watch"

func asWatch(low *value.Dict) *value.Dict {
	return low.Set("sfun", low.Get("fun")).SetStr("fun", watchFunction)
}
