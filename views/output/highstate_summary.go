package output

import (
	"fmt"
	"strconv"
	"strings"

	"brine/internal/value"
)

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
	failures := cyan
	if r.failed > 0 {
		failures = red
	}
	r.add("", failures, counted("Failed", r.failed))
	if r.Percentages && total > 0 {
		r.add("", green, "Success %: "+percentage(r.succeeded+r.notRun, total, width-len("Success %: ")))
		r.add("", failures, "Failure %: "+percentage(r.failed, total, width-len("Failure %: ")))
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

func percentage(part, whole, width int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(part)/float64(whole)*100, 'f', 2, 64), 64)
	return fmt.Sprintf("%*s", width, value.Repr(value.Float(rounded)))
}
