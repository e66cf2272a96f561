package output

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
}

// StateModes lists the values of StateOptions.Mode. With _id, a state is shown by its id and not its name.
func StateModes() []string {
	return []string{"full", "terse", "mixed", "changes", "full_id", "terse_id", "mixed_id", "changes_id"}
}

// highstate draws a map from minion to its state results.
func (p painter) highstate(data value.Value, options StateOptions) (string, bool) {
	hosts, ok := data.(*value.Dict)
	if inner := hosts.Dict("data"); inner != nil && hosts.Has("outputter") {
		hosts = inner
	}
	var blocks []string
	for host, results := range hosts.All() {
		r := stateReport{painter: p, StateOptions: options, hostColor: green}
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
	c := r.count(s, changed)
	unchanged := s.Bool("result") && !changed
	mode, byID := strings.CutSuffix(r.Mode, "_id")
	if byID {
		s.name = s.id
	}
	switch {
	case unchanged && r.HideUnchanged:
	case mode == "terse", mode == "mixed" && c != red, mode == "changes" && unchanged:
		r.terse(s, c)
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
	c := green
	if changed {
		c = cyan
		r.changed++
	}
	switch {
	case s.Get("result") == nil:
		c, r.hostColor = lightYellow, lightYellow
		r.notRun++
	case s.Bool("result"):
		r.succeeded++
	default:
		c, r.hostColor = red, red
		r.failed++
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
	text := fmt.Sprintf(" Name: %s - Function: %s.%s - Result: %s", s.name, s.module, s.function, outcome)
	if r.showsTimes(s) {
		text += fmt.Sprintf(" - Started: %s - Duration: %s ms", value.Text(s.Get("start_time")), value.Text(s.Get("duration")))
	}
	margin := " "
	if s.Has("warnings") {
		margin = r.paint(lightRed, "Warnings:\n"+strings.Join(value.Strings(s.Get("warnings")), "\n")) + margin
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
		r.add("   ", lightRed, " Warnings: "+indented(fill(strings.Join(value.Strings(s.Get("warnings")), " "), 80-detailIndent)))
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

func fill(text string, width int) string {
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

func (r *stateReport) summary(host string) {
	total := r.succeeded + r.failed + r.notRun
	width := len("Succeeded: ")
	if total > 0 {
		width += len(strconv.Itoa(max(r.succeeded, r.failed, r.notRun, r.warned)))
	}
	rule := strings.Repeat("-", width)
	counted := func(label string, n int) string { return fmt.Sprintf("%s: %*d", label, width-len(label)-2, n) }
	r.add("", cyan, "\nSummary for "+host+"\n"+rule)
	r.lines = append(r.lines, r.paint(green, counted("Succeeded", r.succeeded+r.notRun))+r.changeCounts())
	if r.failed > 0 {
		r.add("", red, counted("Failed", r.failed))
	} else {
		r.add("", cyan, counted("Failed", 0))
	}
	if r.warned > 0 {
		r.add("", lightRed, counted("Warnings", r.warned))
	}
	r.add("", cyan, fmt.Sprintf("%s\nTotal states run: %*d", rule, width-7, total))
	if !r.HideTimes {
		elapsed, unit := r.serialMillis+r.parallelMillis, "ms"
		if elapsed > 999 {
			elapsed, unit = elapsed/1000, "s"
		}
		r.add("", cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, elapsed, unit))
	}
}

func (r *stateReport) changeCounts() string {
	var counts []string
	if r.notRun > 0 {
		counts = append(counts, r.paint(lightYellow, "unchanged="+strconv.Itoa(r.notRun)))
	}
	if r.changed > 0 {
		counts = append(counts, r.paint(green, "changed="+strconv.Itoa(r.changed)))
	}
	if len(counts) == 0 {
		return ""
	}
	return " (" + strings.Join(counts, ", ") + ")"
}
