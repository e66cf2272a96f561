package watch

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/cmd/cli"
	"brine/views"
)

type tailFlags struct {
	dir, since, timeout, record, color string
	tags, minions                      []string
	count                              int
	duplicates, json, reveal           bool
}

// TailCommand is brine tail.
func TailCommand() *cobra.Command {
	var flags tailFlags
	command := &cobra.Command{
		Use:   "tail [SOURCE...]",
		Short: "Print the merged event stream of any number of masters",
		Long:  "Print the merged event stream of any number of masters, with duplicates marked.\n\n" + aboutSources,
		Example: `  brine tail --tag 'salt/job/*/ret/*' --minion 'web*'
  brine tail a=/srv/a/etc/salt b=/srv/b/etc/salt --duplicates
  brine tail --json --count 1 --timeout 30s --tag 'salt/minion/*/start'`,
		RunE: func(command *cobra.Command, args []string) error {
			t, err := newTail(command, flags)
			if err != nil {
				return cli.Usagef("%w", err)
			}
			specs, err := withDefault(command, args, flags.dir)
			if err != nil {
				return err
			}
			return t.run(command.Context(), specs)
		},
	}
	cli.ConfigDirFlag(command, &flags.dir)
	set := command.Flags()
	set.StringArrayVar(&flags.tags, "tag", nil, "only events whose tag matches this `GLOB` (repeatable)")
	set.StringArrayVar(&flags.minions, "minion", nil, "only events from or about minions that match this `GLOB` (repeatable)")
	set.BoolVar(&flags.duplicates, "duplicates", false, "only duplicates and probable duplicates")
	set.StringVar(&flags.since, "since", "", "start with stored events from this `TIME`: an age such as 10m, or an RFC 3339 time")
	set.IntVar(&flags.count, "count", 0, "stop after `N` events")
	set.StringVar(&flags.timeout, "timeout", "", "stop after this `DURATION`, such as 30s; a bare number is seconds")
	set.BoolVar(&flags.json, "json", false, "one JSON object a line")
	set.StringVar(&flags.record, "record", "", "also write a recording to this `FILE`, to be replayed as a source")
	set.BoolVar(&flags.reveal, "reveal", false, "print and record pillar values, which are otherwise masked")
	set.StringVar(&flags.color, "color", "auto", "colour the text: auto, always or never")
	return command
}

func newTail(command *cobra.Command, flags tailFlags) (*tail, error) {
	t := &tail{tailFlags: flags, stdout: command.OutOrStdout(), stderr: command.ErrOrStderr()}
	given := command.Flags().Changed
	var err error
	if given("count") && flags.count < 1 {
		return nil, fmt.Errorf("--count must be at least 1, not %d", flags.count)
	}
	if given("record") && flags.record == "" {
		return nil, fmt.Errorf("--record needs a file name")
	}
	if given("timeout") {
		if t.limit, err = parseDuration(flags.timeout); err != nil || t.limit <= 0 {
			return nil, fmt.Errorf("--timeout takes a duration above zero, such as 30s or 5m, not %q", flags.timeout)
		}
	}
	if given("since") {
		if t.from, err = parseSince(flags.since, time.Now()); err != nil {
			return nil, err
		}
	}
	switch flags.color {
	case "always":
		t.palette = max(palette(), views.Colors16)
	case "auto":
		if isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
			t.palette = palette()
		}
	case "never":
	default:
		return nil, fmt.Errorf("--color takes auto, always or never, not %q", flags.color)
	}
	return t, nil
}

// parseDuration also takes bare seconds, as Salt's flags do, and days.
func parseDuration(text string) (time.Duration, error) {
	number, inDays := strings.CutSuffix(text, "d")
	n, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return time.ParseDuration(text)
	}
	if inDays {
		n *= 24 * 60 * 60
	}
	if n *= float64(time.Second); math.IsNaN(n) || math.Abs(n) >= math.MaxInt64 {
		return 0, strconv.ErrRange
	}
	return time.Duration(n), nil
}

// parseSince reads a time without a zone as local.
func parseSince(text string, now time.Time) (time.Time, error) {
	if age, err := parseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since takes an age such as 10m or 2d, or a time such as 2026-01-02T03:04:05Z, not %q", text)
}
