package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"brine/internal/value"
)

const stateKeySeparator = "_|-"

// StateRun sums up one minion's run of states.
type StateRun struct {
	JID, Fun                string
	Time                    time.Time
	Test                    bool // nothing was changed; Changed counts what would have been
	States, Changed, Failed int
	Refused                 bool // no state ran: they did not compile, or another run was under way
}

// Bad reports whether the run needs attention.
func (r *StateRun) Bad() bool { return r.Failed > 0 || r.Refused }

// LastStateRun is the latest that the console has seen the minion return, or nil.
func (m *Minion) LastStateRun() *StateRun { return m.record.lastRun }

// StateResult is what one state did.
type StateResult struct {
	ID, Function, Name, SLS, Comment string
	Failed, Changed                  bool
	Pending                          bool // it would change, but this was a test
	Changes                          value.Value
	Duration                         time.Duration
	order                            int64
}

func runsStates(fun string) bool {
	name, isState := strings.CutPrefix(fun, "state.")
	return isState && slices.Contains([]string{"apply", "highstate", "sls", "sls_id", "single", "top", "high", "test", "template", "template_str"}, name)
}

func summarizeRun(jid string, at time.Time, data *value.Dict) *StateRun {
	if !runsStates(data.Str("fun")) {
		return nil
	}
	run := &StateRun{JID: jid, Fun: data.Str("fun"), Time: at, Test: data.Str("fun") == "state.test" || slices.ContainsFunc(data.Items("fun_args"), asksForTest)}
	results, ran := data.Get("return").(*value.Dict)
	run.Refused = !ran
	for _, item := range results.All() {
		if result, ok := item.(*value.Dict); ok && result.Has("result") {
			failed, changed, pending := verdictOf(result)
			run.States, run.Test = run.States+1, run.Test || pending
			if failed {
				run.Failed++
			} else if changed {
				run.Changed++
			}
		}
	}
	run.Refused = run.Refused || run.States == 0 && returnFailed(data)
	return run
}

func withoutUnchanged(returned value.Value) value.Value {
	results, _ := returned.(*value.Dict)
	kept := value.NewDict()
	for key, item := range results.All() {
		result, _ := item.(*value.Dict)
		if failed, changed, _ := verdictOf(result); failed || changed {
			kept.SetKey(key, item)
		}
	}
	return kept
}

func asksForTest(arg value.Value) bool {
	if named, ok := arg.(*value.Dict); ok {
		return named.Bool("test")
	}
	text, _ := value.AsString(arg)
	return strings.EqualFold(text, "test=true")
}

func verdictOf(result *value.Dict) (failed, changed, pending bool) {
	pending = result.Get("result") == nil
	return !pending && !result.Bool("result"), pending || value.Truthy(result.Get("changes")), pending
}

// StateResults reads a state run's return, in the order in which the states ran.
func StateResults(returned value.Value) (results []StateResult) {
	byKey, _ := returned.(*value.Dict)
	for key, item := range byKey.All() {
		result, ok := item.(*value.Dict)
		if !ok || !result.Has("result") {
			continue
		}
		r := StateResult{ID: value.Text(key), SLS: result.Str("__sls__"), Changes: result.Get("changes"), order: result.Int("__run_num__")}
		if parts := strings.Split(r.ID, stateKeySeparator); len(parts) >= 4 {
			r.ID, r.Name, r.Function = parts[1], parts[2], parts[0]+"."+parts[len(parts)-1]
		}
		if r.Comment = result.Str("comment"); r.Comment == "" {
			r.Comment = strings.Join(value.Strings(result.Get("comment")), "\n")
		}
		milliseconds, _ := value.AsFloat(result.Get("duration"))
		r.Duration = time.Duration(milliseconds * float64(time.Millisecond))
		r.Failed, r.Changed, r.Pending = verdictOf(result)
		results = append(results, r)
	}
	slices.SortStableFunc(results, func(a, b StateResult) int { return cmp.Compare(a.order, b.order) })
	return results
}
