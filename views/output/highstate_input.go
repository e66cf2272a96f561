package output

import (
	"fmt"
	"math"
	"strings"

	"brine/internal/value"
)

const (
	compressedField   = "__compressed__" // how many states a result stands for
	compressedChanges = "compressed changes"
)

// unwrapStates takes the map of minions out of what a runner, or a job that ran one, wraps it in.
func unwrapStates(data value.Value) value.Value {
	for _, wrapper := range []string{"return", "data"} {
		if d, _ := data.(*value.Dict); d.Dict(wrapper) != nil && !holdsStates(d.Dict(wrapper)) {
			data = d.Dict(wrapper)
		}
	}
	hosts, _ := data.(*value.Dict)
	if hosts.Len() == 1 {
		_, only := hosts.At(0)
		if job, _ := only.(*value.Dict); job.Has("jid") && job.Has("fun") && job.Dict("return").Dict("data") != nil {
			hosts = job.Dict("return").Dict("data")
			data = hosts
		}
	}
	masters := 0
	for host := range hosts.All() {
		if strings.HasSuffix(value.Text(host), "_master") {
			masters++
		}
	}
	if masters == 1 && hosts.Has("retcode") {
		hosts = hosts.Copy()
		hosts.Delete("retcode")
		return hosts
	}
	return data
}

// holdsStates tells a minion that is named "data" from a wrapper.
func holdsStates(d *value.Dict) bool {
	results, fits := stateResults(d)
	return fits && len(results) > 0
}

// compressIDs folds the states that one id made through `names`, and that ended alike, into one.
func compressIDs(hosts *value.Dict) *value.Dict {
	compressed := hosts.Copy()
	for host, data := range hosts.All() {
		states, _ := data.(*value.Dict)
		results, fits := stateResults(states)
		if !fits || len(results) == 0 {
			continue
		}
		groups := map[string][]stateResult{}
		for _, s := range results {
			groups[s.group()] = append(groups[s.group()], s)
		}
		folded := value.NewDict()
		for _, s := range results {
			id, name, fields := s.id, s.name, s.Dict
			if group := groups[s.group()]; len(group) > 1 && s.Has("__id__") {
				if group[0].Dict != s.Dict {
					continue
				}
				id, fields = fmt.Sprintf("%s (%d)", s.Str("__id__"), len(group)), foldStates(group)
				name = strings.Join([]string{"state_compressed", value.Text(s.Get("__sls__")), s.Str("__id__"), value.Text(s.Get("result"))}, "_")
			}
			folded.Set(strings.Join([]string{s.module, id, name, s.function}, "_|-"), fields)
		}
		compressed.SetKey(host, folded)
	}
	return compressed
}

func (s stateResult) group() string {
	return value.Repr(value.Tuple{value.Str(s.module), s.Get("__id__"), s.Get("__sls__"), s.Get("result")})
}

func foldStates(group []stateResult) *value.Dict {
	changes, millis := value.NewDict(), 0.0
	folded := group[0].Copy().Set(compressedField, value.Int(len(group)))
	for i, s := range group {
		duration, _ := value.AsFloat(s.Get("duration"))
		if millis += duration; s.Bool("changes") {
			changes.Set(s.Str("name"), s.Get("changes"))
		}
		if i > 0 && s.Bool("changes") {
			folded.Set("changes", value.NewDict().Set(compressedChanges, changes))
		}
	}
	return folded.Set("duration", value.Float(math.Round(millis*1000)/1000))
}
