package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"brine/backend"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/value"
	"brine/views"
)

// verdict is a script command's exit status. They are those of a monitoring plugin, but 2 is bad usage.
type verdict int

const (
	allWell    verdict = 0
	attention  verdict = 1
	cannotTell verdict = 3
)

func (v verdict) String() string {
	return map[verdict]string{allWell: "ok", attention: "attention", cannotTell: "unknown"}[v]
}

// and puts a known problem before a doubt.
func (v verdict) and(other verdict) verdict {
	if v == attention || other == attention {
		return attention
	}
	return max(v, other)
}

const (
	aboutVerdicts = "The exit status is 0 if all is well, 1 if something needs attention, 2 for bad usage,\nand 3 if that cannot be told."
	surveyAge     = 24 * time.Hour
)

// ScriptCommands are the console's answers for scripts.
func ScriptCommands() []*cobra.Command {
	return []*cobra.Command{statusCommand(), timelineCommand(), whyCommand(), pillarCommand()}
}

// script is what those commands share.
type script struct {
	command      *cobra.Command
	dir, timeout string
	specs        []string
	json         bool
	opened       []source.Source
	text         strings.Builder
}

func (s *script) attach(command *cobra.Command, run func(args []string) error) *cobra.Command {
	s.command = command
	command.Long = command.Short + ".\n\n" + cmp.Or(command.Long, aboutVerdicts) + "\n\n" + aboutSources
	command.RunE = func(_ *cobra.Command, args []string) error { return run(args) }
	cli.ConfigDirFlag(command, &s.dir)
	command.Flags().StringArrayVar(&s.specs, "source", nil, "a `SOURCE` to read (repeatable)")
	command.Flags().BoolVar(&s.json, "json", false, "print one JSON object")
	command.Flags().StringVar(&s.timeout, "timeout", "30s", "count a source as down if it is not read within this `DURATION`")
	return command
}

// minionArgs takes one minion id, or none if it is optional.
func minionArgs(optional bool) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 && !optional {
			return cli.Usagef("name a minion (see %s --help)", command.CommandPath())
		}
		return cli.NoArgs(command, args[min(1, len(args)):])
	}
}

func (s *script) open() ([]source.Source, error) {
	specs, err := withDefault(s.command, s.specs, s.dir)
	if err != nil {
		return nil, err
	}
	sources, err := source.Open(specs)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	s.opened = sources
	return sources, nil
}

// survey reads pillar of the one minion only, if one is named, so that none of it is let go for want of room.
func (s *script) survey(since time.Time, minion string) (*fleet.Snapshot, error) {
	limit, err := parseDuration(s.timeout)
	if err != nil || limit <= 0 {
		return nil, cli.Usagef("--timeout takes a duration above zero, such as 30s or 5m, not %q", s.timeout)
	}
	sources, err := s.open()
	if err != nil {
		return nil, err
	}
	// What came before since says how things stood then.
	if usual := time.Now().Add(-surveyAge); since.IsZero() || usual.Before(since) {
		since = usual
	}
	snapshot, err := backend.Survey(s.command.Context(), sources, since, limit, time.Now, func(fact source.Fact) bool {
		p, isPillar := fact.(source.Pillar)
		return !isPillar || minion == "" || p.Minion == minion
	})
	return snapshot, s.unknown(err)
}

// unknown gives a failure the status that says so, unless a signal caused it.
func (s *script) unknown(err error) error {
	if err == nil || s.command.Context().Err() != nil {
		return err
	}
	return &cli.ExitError{Status: int(cannotTell), Err: err}
}

func (s *script) find(snapshot *fleet.Snapshot, id string) (*fleet.Minion, error) {
	if m := snapshot.Minion(id); m != nil {
		return m, nil
	}
	said := "no source knows a minion called " + id
	for i := range snapshot.Masters {
		if state, why := sourceState(&snapshot.Masters[i]); why != "" {
			said += fmt.Sprintf("; %s is %s: %s", snapshot.Masters[i].Name, state, why)
		}
	}
	return nil, s.unknown(errors.New(views.Clean(said)))
}

// row adds a line of the text form. Its cells line up with those of the lines around it.
func (s *script) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(views.Clean(cell), "\t", " ")
	}
	s.text.WriteString(strings.TrimRight(strings.Join(cells, "\t"), "\t") + "\n")
}

// finish prints the rows or the object, and gives the exit status.
func (s *script) finish(v verdict, at time.Time, fields *value.Dict) error {
	var err error
	if out := s.command.OutOrStdout(); s.json {
		_, err = fmt.Fprintln(out, value.JSON(value.NewDict().Set("time", moment(at)).SetStr("result", v.String()).Update(fields)))
	} else {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		_, err = io.WriteString(table, s.text.String())
		err = cmp.Or(err, table.Flush())
	}
	return cmp.Or(s.unknown(err), cli.Exit(int(v)))
}

// moment is null where the time is not known.
func moment(t time.Time) value.Value {
	if t.IsZero() {
		return nil
	}
	return value.Str(t.UTC().Format(source.TimeLayout))
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) } //nolint:gosmopolitan // text is for the operator

func listOf[T any](items []T, each func(T) *value.Dict) *value.List {
	list := value.NewList()
	for _, item := range items {
		list.Append(each(item))
	}
	return list
}

func sourceState(m *fleet.Master) (state, why string) {
	if gap, down := m.Down(); down {
		return "down", gap.Reason
	}
	if m.Notice != "" {
		return "limited", m.Notice
	}
	return "up", ""
}

// sources tells of each source, in the text only if all are wanted or it is in trouble.
func (s *script) sources(snapshot *fleet.Snapshot, all bool) (list *value.List, v verdict) {
	list = value.NewList()
	for i := range snapshot.Masters {
		m := &snapshot.Masters[i]
		if !m.Watched {
			continue
		}
		state, why := sourceState(m)
		if state == "down" {
			v = cannotTell
		}
		list.Append(value.NewDict().SetStr("name", m.Name).SetStr("where", m.Where).SetStr("state", state).SetStr("reason", why).
			Set("clock_ahead", value.Float(m.Skew.Ahead.Seconds())))
		if off := m.Skew.Ahead.Abs(); off > m.Skew.Within+time.Second {
			why = strings.TrimPrefix(why+"; its clock is off by "+fleet.Lasting(off), "; ")
		}
		if all || why != "" {
			s.row(strings.TrimSuffix("source "+m.Name+" is "+state+": "+why, ": "))
		}
	}
	return list, v
}
