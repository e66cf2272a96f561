package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"brine/agent/state"
	"brine/internal/config"
	"brine/internal/plain"
	"brine/views/output"
)

const (
	reportVersion = 1
	minionsShown  = 3
)

// finding is one thing to put right. Its fields are part of --json.
type finding struct {
	Severity state.Severity `json:"severity"`
	File     string         `json:"file"`
	Line     int            `json:"line"`
	Message  string         `json:"message"`
	// Minions are those for which it arose. It is empty for what holds for all.
	Minions []string `json:"minions"`
}

type findingKey struct {
	file, message string
	line          int
}

type report struct {
	findings []*finding
	seen     map[findingKey]*finding
	minions  []string
	states   int
	// notes say what was not checked.
	notes []string
}

func (r *report) add(f finding, minion string) {
	if r.seen == nil {
		r.seen = map[findingKey]*finding{}
	}
	key := findingKey{f.File, f.Message, f.Line}
	if r.seen[key] == nil {
		f.Minions = []string{}
		r.seen[key], r.findings = &f, append(r.findings, &f)
	}
	known := r.seen[key]
	if known.Severity == state.Doubtful {
		known.Severity = f.Severity
	}
	if last := len(known.Minions) - 1; minion != "" && (last < 0 || known.Minions[last] != minion) {
		known.Minions = append(known.Minions, minion)
	}
}

func (r *report) addNotice(severity state.Severity, notice config.Notice) {
	if notice.Key != "" {
		notice.Message = notice.Key + ": " + notice.Message
	}
	r.add(finding{Severity: severity, File: notice.File, Line: notice.Line, Message: notice.Message}, "")
}

func (r *report) addLoadFailure(file string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			r.addLoadFailure(file, one)
		}
	} else if notice, ok := errors.AsType[config.Notice](err); ok {
		r.addNotice(state.Broken, notice)
	} else {
		r.add(finding{Severity: state.Broken, File: file, Message: err.Error()}, "")
	}
}

func (r *report) addSettings(settings *config.Common) {
	add := func(notices []config.Notice, severity state.Severity) {
		for _, notice := range notices {
			if notice.Lack {
				r.addNotice(state.Unsupported, notice)
			} else {
				r.addNotice(severity, notice)
			}
		}
	}
	add(settings.Refusals, state.Broken)
	add(settings.Notices, state.Doubtful)
}

func (r *report) count(severity state.Severity) (n int) {
	for _, f := range r.findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

func (r *report) passes(strict bool) bool {
	return len(r.findings) == 0 || !strict && len(r.findings) == r.count(state.Doubtful)
}

func (r *report) print(out io.Writer, asJSON, strict bool) error {
	slices.SortStableFunc(r.findings, func(a, b *finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	if asJSON {
		var document strings.Builder
		encoder := json.NewEncoder(&document)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(struct {
			Version  int        `json:"version"`
			OK       bool       `json:"ok"`
			Minions  []string   `json:"minions"`
			States   int        `json:"states"`
			Findings []*finding `json:"findings"`
			Notes    []string   `json:"notes"`
		}{reportVersion, r.passes(strict), append([]string{}, r.minions...), r.states, append([]*finding{}, r.findings...), append([]string{}, r.notes...)})
		if err == nil {
			_, err = io.WriteString(out, plain.JSON(document.String()))
		}
		return err
	}
	var text strings.Builder
	for _, f := range r.findings {
		fmt.Fprintf(&text, "%s: %s: %s%s\n", f.place(), f.Severity, strings.ReplaceAll(f.Message, "\n", "\n    "), f.whose())
	}
	for _, note := range r.notes {
		text.WriteString(note + "\n")
	}
	fmt.Fprintf(&text, "%s, %d unsupported, %s; checked %s for %s\n", counted(r.count(state.Broken), "error"), r.count(state.Unsupported),
		counted(r.count(state.Doubtful), "warning"), counted(r.states, "state"), counted(len(r.minions), "minion"))
	_, err := io.WriteString(out, output.Harmless(text.String()))
	return err
}

func (f *finding) place() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

func (f *finding) whose() string {
	switch more := len(f.Minions) - minionsShown; {
	case len(f.Minions) == 0:
		return ""
	case more > 0:
		return fmt.Sprintf(" [%s and %d more]", strings.Join(f.Minions[:minionsShown], ", "), more)
	}
	return " [" + strings.Join(f.Minions, ", ") + "]"
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
