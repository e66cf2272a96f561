package check

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"brine/agent/state"
	"brine/internal/pillar"
)

// errorLog keeps the errors that a pillar compile logs, since they name files where its result does not.
type errorLog struct {
	mu    sync.Mutex
	texts []string
}

func (l *errorLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (l *errorLog) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l *errorLog) WithGroup(string) slog.Handler                    { return l }

func (l *errorLog) Handle(_ context.Context, record slog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key == "error" && record.Message != "pillar error" {
			l.texts = append(l.texts, attr.Value.String())
		}
		return true
	})
	return nil
}

func (l *errorLog) take() (texts []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	texts, l.texts = l.texts, nil
	return texts
}

// compilePillar gives a host its pillar, and reports whether that is all that the real minion would get.
func (t *trees) compilePillar(ctx context.Context, h *host) (sound bool) {
	id, skipped := h.opts.Str("id"), false
	result := t.pillar.Compile(t.guard(ctx, &skipped), pillar.Request{
		ID: id, Grains: h.grains, Saltenv: cmp.Or(t.saltenv, h.opts.Str("saltenv")), Pillarenv: cmp.Or(t.pillarenv, h.opts.Str("pillarenv")),
	})
	h.pillar = result.Data
	logged := t.pillarLog.take()
	for _, text := range result.Errors() {
		f := finding{Severity: state.Broken, Message: "pillar: " + text}
		if i := slices.IndexFunc(logged, func(entry string) bool { return strings.Contains(entry, text) }); i >= 0 {
			text = logged[i]
		}
		f.File, f.Line = t.locateInPillar(text)
		if slices.ContainsFunc(result.Lacks, func(cause error) bool { return strings.Contains(text, cause.Error()) }) {
			f.Severity = state.Unsupported
		} else if skipped {
			f.Severity = state.Doubtful
		}
		t.add(f, id)
	}
	if skipped {
		t.add(finding{Severity: state.Doubtful, File: t.settings.File, Message: "pillar: its commands were not run, so what they add is unchecked; see --run-commands"}, id)
	}
	return !skipped && len(result.Errors()) == 0
}

// locateInPillar finds the file that an error names, or else the line of the top file that names its SLS.
func (t *trees) locateInPillar(text string) (file string, line int) {
	if match := regexp.MustCompile(`(?m)(?:^|: )([^\s:'"]+\.\w+)(?::(\d+))?: `).FindStringSubmatch(text); match != nil {
		// A file that is in no folder is missing, unless it has a line and so comes from git.
		if line, _ = strconv.Atoi(match[2]); line > 0 || t.pillarFile(match[1]) != "" {
			return cmp.Or(t.pillarFile(match[1]), match[1]), max(line, 1)
		}
	}
	top := t.pillarFile(t.settings.Sources.TopFile)
	if top == "" || strings.Contains(text, "ext_pillar") {
		notice := t.settings.Locator()("ext_pillar", "")
		return notice.File, notice.Line
	}
	content, _ := os.ReadFile(top)
	_, quoted, _ := strings.Cut(text, "'")
	name, _, _ := strings.Cut(quoted, "'")
	return top, 1 + max(0, slices.IndexFunc(strings.Split(string(content), "\n"), func(line string) bool { return name != "" && strings.Contains(line, name) }))
}

func (t *trees) pillarFile(name string) string {
	for _, root := range t.settings.Sources.PillarRoots {
		for _, dir := range root.Dirs {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name)
			}
		}
	}
	return ""
}
