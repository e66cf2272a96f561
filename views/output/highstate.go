package output

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"brine/internal/jinja/builtin"
	"brine/internal/value"
)

const detailIndent = 14

// StateOptions are the settings of the highstate outputter. The zero value is Salt's default.
type StateOptions struct {
	// Mode is state_output: one of StateModes, or empty for full.
	Mode string
	// HideUnchanged leaves out the states that succeeded with no changes.
	HideUnchanged bool
	// HideTimes is state_output_profile: False.
	HideTimes bool
	// Tabular, Percentages and CompressIDs are state_tabular, state_output_pct and state_compress_ids.
	Tabular, Percentages, CompressIDs bool
	// Terse and Exclude name the results (True, False, None) that the mode "filter" shortens and hides.
	Terse, Exclude []string
}

// StateModes lists the values of StateOptions.Mode. With _id, a state is shown by its id and not its name.
func StateModes() []string {
	return []string{"full", "terse", "mixed", "changes", "filter", "full_id", "terse_id", "mixed_id", "changes_id", "filter_id"}
}

// highstate draws a map from minion to its state results.
// depth counts the orchestrations that it lies within.
func (p painter) highstate(data value.Value, options StateOptions, depth int) (string, bool) {
	hosts, ok := unwrapStates(data).(*value.Dict)
	if !ok {
		return "", false
	}
	if options.CompressIDs {
		hosts = compressIDs(hosts)
	}
	var blocks []string
	for host, results := range hosts.All() {
		r := stateReport{painter: p, StateOptions: options, hostColor: green, depth: depth}
		block, fits := r.host(value.Text(host), results)
		ok = ok && fits
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, "\n"), ok
}

// stateReport draws one minion's results.
type stateReport struct {
	painter
	StateOptions
	hostColor color
	depth     int
	lines     []string

	succeeded, failed, notRun, warned, changed int
	serialMillis, parallelMillis               float64
}

type stateResult struct {
	*value.Dict
	module, id, name, function string
}

func (r *stateReport) add(margin string, c color, text string) {
	r.lines = append(r.lines, margin+r.paint(c, text))
}

func (r *stateReport) host(name string, data value.Value) (text string, fits bool) {
	switch data := data.(type) {
	case *value.Dict:
		results, ok := stateResults(data)
		if !ok {
			return "", false
		}
		for _, result := range results {
			r.state(result)
		}
		r.summary(name)
	case *value.List:
		r.hostColor = lightRed
		r.add("    ", lightRed, "Data failed to compile:")
		for _, problem := range data.Items {
			r.add("", lightRed, "----------\n    "+value.Text(problem))
		}
	case nil:
	default:
		r.hostColor, r.changed = cyan, 1
		for _, line := range splitLines(value.Text(data)) {
			r.add("", green, "    "+line)
		}
	}
	return strings.Join(append([]string{r.paint(r.hostColor, name+":")}, r.lines...), "\n"), true
}

func stateResults(data *value.Dict) ([]stateResult, bool) {
	var results []stateResult
	for key, v := range data.All() {
		fields, _ := v.(*value.Dict)
		parts := strings.Split(value.Text(key), "_|-")
		if !fields.Has("result") || len(parts) < 4 {
			return nil, false
		}
		last := len(parts) - 1
		results = append(results, stateResult{fields, parts[0], parts[1], strings.Join(parts[2:last], "_|-"), parts[last]})
	}
	slices.SortStableFunc(results, func(a, b stateResult) int { return cmp.Compare(a.Int("__run_num__"), b.Int("__run_num__")) })
	return results, true
}

func (r *stateReport) state(s stateResult) {
	changed, changes := r.changes(s.Get("changes"))
	if slices.Contains([]string{"state.orch", "state.orchestrate", "state.sls"}, s.Str("name")) {
		if inner, fits := r.highstate(s.Get("changes"), r.StateOptions, r.depth+1); fits {
			margin := strings.Repeat(" ", detailIndent*(r.depth+1))
			changed, changes = true, margin+strings.ReplaceAll("\n"+inner, "\n", "\n"+margin)
		}
	}
	c := r.count(s, changed)
	unchanged := s.Bool("result") && !changed
	mode, byID := strings.CutSuffix(r.Mode, "_id")
	if byID {
		s.name = s.id
	}
	switch {
	case unchanged && r.HideUnchanged:
	case mode == "terse", mode == "mixed" && c != red, mode == "changes" && unchanged, mode == "filter" && slices.Contains(r.Terse, value.Text(s.Get("result"))):
		r.terse(s, c)
	case mode == "filter" && slices.Contains(r.Exclude, value.Text(s.Get("result"))):
	default:
		r.full(s, c, changes)
	}
}

// count adds a state to the totals, and returns its colour.
func (r *stateReport) count(s stateResult, changed bool) color {
	millis, _ := strconv.ParseFloat(strings.TrimSuffix(value.Text(s.Get("duration")), " ms"), 64)
	if s.Has("__parallel__") {
		r.parallelMillis = max(r.parallelMillis, millis)
	} else {
		r.serialMillis += millis
	}
	c, states := green, max(1, int(s.Int(compressedField)))
	if changed {
		c = cyan
		r.changed += max(1, min(states, s.Dict.Dict("changes").Dict(compressedChanges).Len()))
	}
	switch {
	case s.Get("result") == nil:
		c, r.hostColor = lightYellow, lightYellow
		r.notRun += states
	case s.Bool("result"):
		r.succeeded += states
	default:
		c, r.hostColor = red, red
		r.failed += states
	}
	return c
}

func (r *stateReport) changes(changes value.Value) (changed bool, painted string) {
	d, isMap := changes.(*value.Dict)
	switch {
	case !value.Truthy(changes):
		return false, ""
	case !isMap:
		return true, Harmless("Invalid Changes data: " + value.Text(changes))
	case d.Str("out") != "highstate" || d.Dict("ret") == nil:
		return true, "\n" + strings.TrimRightFunc(r.nested(d, detailIndent, false), unicode.IsSpace)
	}
	// An orchestration step holds the results of whole minions.
	for host, results := range d.Dict("ret").All() {
		inner := stateReport{painter: r.painter, StateOptions: r.StateOptions, hostColor: green}
		text, fits := inner.host(value.Text(host), results)
		if !fits {
			text = r.nested(value.NewDict().SetKey(host, results), 0, false)
		}
		painted += indented("\n" + text)
		changed = changed || inner.changed > 0
	}
	return changed, painted
}

func indented(text string) string {
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", detailIndent))
}

func (r *stateReport) showsTimes(s stateResult) bool { return !r.HideTimes && s.Has("start_time") }

func (r *stateReport) terse(s stateResult, c color) {
	outcome := map[color]string{green: "Clean", cyan: "Changed", red: "Failed", lightYellow: "Differs"}[c]
	if c == green && s.Bool("changes") {
		outcome = "Changed" // an orchestration step whose minions changed nothing
	}
	started, lasted, margin := value.Text(s.Get("start_time")), value.Text(s.Get("duration")), " "
	text := fmt.Sprintf(" Name: %s - Function: %s.%s - Result: %s", s.name, s.module, s.function, outcome)
	if r.showsTimes(s) {
		text += fmt.Sprintf(" - Started: %s - Duration: %s ms", started, lasted)
	}
	if r.Tabular {
		if margin, text = "", fmt.Sprintf("%10s.%-10s %-7s   Name: %s", s.module, s.function, outcome, s.name); r.showsTimes(s) {
			text = fmt.Sprintf("%s [%7s ms] %s", started, lasted, text)
		}
	}
	if s.Has("warnings") {
		margin = r.paint(lightRed, "Warnings:\n"+strings.Join(value.Strings(s.Get("warnings")), "\n")) + cmp.Or(margin, "\n")
	}
	r.add(margin, c, text)
}

func (r *stateReport) full(s stateResult, c color, changes string) {
	field := func(label, text string) { r.add("    ", c, fmt.Sprintf("%8s: %s", label, text)) }
	r.add("", c, "----------")
	field("ID", s.id)
	field("Function", s.module+"."+s.function)
	if s.name != s.id {
		field("Name", s.name)
	}
	field("Result", value.Text(s.Get("result")))
	field("Comment", indented(strings.TrimSpace(value.Text(s.Get("comment"))))+extraData(s))
	if r.showsTimes(s) {
		field("Started", value.Text(s.Get("start_time")))
		field("Duration", value.Text(s.Get("duration"))+" ms")
	}
	r.lines = append(r.lines, r.wrap(c, "     Changes:   "+changes))
	if s.Has("warnings") {
		r.warned++
		r.add("   ", lightRed, " Warnings: "+indented(builtin.Fill(strings.Join(value.Strings(s.Get("warnings")), " "), 80-detailIndent)))
	}
}

func extraData(s stateResult) string {
	var text strings.Builder
	switch data := s.Get("data").(type) {
	case nil:
	case *value.List:
		for _, item := range data.Items {
			text.WriteString(" " + value.Text(item))
		}
	case *value.Dict:
		for key, item := range data.All() {
			text.WriteString("\n\t\t" + value.Text(key) + ": " + value.Text(item))
		}
	default:
		text.WriteString(" " + value.Text(data))
	}
	return text.String()
}
