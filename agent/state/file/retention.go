package file

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ncruces/go-strftime"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func retentionState() step.Function {
	return onPath("retention_schedule", "Thins out a folder of backups, and keeps the first of each hour, day, week, month or year.", retentionSchedule,
		function.Required("retain", function.Dict), arg.MaybeText("strptime_format"), function.Lacking("timezone", nil))
}

// datedFiles gives each entry of a folder its time, from its name or else from its last change.
func datedFiles(path, format string) (dated map[string]time.Time, ignored []string, err error) {
	entries, err := os.ReadDir(path)
	dated, ignored = map[string]time.Time{}, []string{".", ".."}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && format == "" {
			dated[entry.Name()] = info.ModTime()
		} else if moment, err := strftime.Parse(format, entry.Name()); err == nil && format != "" {
			dated[entry.Name()] = moment
		} else {
			ignored = append(ignored, entry.Name())
		}
	}
	return dated, ignored, err
}

// retainedBy returns the first file of each of the latest periods that a rule keeps.
func retainedBy(rule string, count value.Value, dated map[string]time.Time) ([]string, error) {
	format, known := map[string]string{
		"first_of_year": "%Y", "first_of_month": "%Y%m", "first_of_week": "%G%V", "first_of_day": "%Y%m%d", "first_of_hour": "%Y%m%d%H", "most_recent": "%Y%m%d%H%M%S%N",
	}[rule]
	keep, err := strconv.Atoi(value.Text(count))
	if count == value.Str("all") {
		keep, err = math.MaxInt32, nil
	}
	if !known || err != nil || keep < 0 {
		return nil, fmt.Errorf("retain: %s: %s is not a rule with a number or all", rule, value.Text(count))
	}
	if rule == "first_of_week" {
		keep++ // as in Salt
	}
	firsts := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(dated)) {
		period := strftime.Format(format, dated[name])
		if first, seen := firsts[period]; !seen || dated[name].Before(dated[first]) {
			firsts[period] = name
		}
	}
	periods := slices.Sorted(maps.Keys(firsts))
	var kept []string
	for _, period := range periods[max(0, len(periods)-keep):] {
		kept = append(kept, firsts[period])
	}
	return kept, nil
}

func retentionSchedule(_ context.Context, s *step.Step, path string) (step.Result, error) {
	if !isDir(path) {
		return failed("Name provided to file.retention must be a directory")
	}
	dated, ignored, err := datedFiles(path, s.Text("strptime_format"))
	if err != nil {
		return step.Result{}, err
	}
	var retained []string
	for rule, count := range s.Dict("retain").All() {
		kept, err := retainedBy(value.Text(rule), count, dated)
		if err != nil {
			return step.Result{}, err
		}
		retained = append(retained, kept...)
	}
	for _, name := range retained {
		delete(dated, name)
	}
	deleted, changes := slices.Collect(maps.Keys(dated)), value.NewDict()
	if len(deleted) > 0 {
		changes.Set("retained", descending(retained)).Set("deleted", descending(deleted)).Set("ignored", descending(ignored))
	}
	result := step.Changed(fmt.Sprintf("%d backups would have been removed from %s.\n", len(deleted), path), changes)
	if s.Test {
		if len(deleted) > 0 {
			result.Outcome = step.WouldChange
		}
		return result, nil
	}
	for i, name := range deleted {
		deleted[i] = filepath.Join(path, name)
	}
	result.Comment = fmt.Sprintf("%d backups were removed from %s.\n", len(deleted), path)
	return result, litter{topmost: deleted}.remove()
}

func descending(names []string) value.Value {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	slices.Reverse(names)
	return value.FromStrings(names)
}
