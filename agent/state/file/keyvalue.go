package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/platform"
	"brine/internal/value"
)

func keyvalueState() step.Function {
	return onPath("keyvalue", "Sets keys in a file of key=value lines.", keyvalue, arg.MaybeText("key"), arg.Maybe("value"), arg.Maybe("key_values"), arg.TextOr("separator", "="),
		arg.Off("append_if_not_found"), arg.Off("prepend_if_not_found"), arg.Off("search_only"), arg.On("show_changes"), arg.Off("ignore_if_missing"),
		arg.IntOr("count", 1), arg.MaybeText("uncomment"), arg.Off("key_ignore_case"), arg.Off("value_ignore_case"), arg.Off("create_if_missing"), arg.Off("prune"))
}

// setting is a wanted key. left is how many more lines it should have; below 0, any number.
type setting struct {
	key   string
	value value.Value
	left  int
}

type keyEdit struct {
	*function.Call
	settings         []*setting
	lines, diff      []string
	changed, deleted int
}

func newKeyEdit(c *function.Call) (*keyEdit, error) {
	wanted, isMap := c.Value("key_values").(*value.Dict)
	switch single := c.Value("key") != nil && c.Value("value") != nil; {
	case single && isMap:
		return nil, errors.New("file.keyvalue can not combine key_values with key and value")
	case single:
		wanted = value.NewDict().Set(c.Text("key"), c.Value("value"))
	case !c.Bool("key_values"):
		return nil, errors.New("file.keyvalue key and value not supplied and key_values is empty")
	case !isMap:
		return nil, errors.New("file.keyvalue key and value not supplied and key_values is not a dictionary")
	}
	e := &keyEdit{Call: c}
	for key, given := range wanted.All() {
		e.settings = append(e.settings, &setting{value.Text(key), given, c.Int("count")})
	}
	return e, nil
}

func keyvalue(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	e, err := newKeyEdit(s.Call)
	if err != nil {
		return step.Result{}, err
	}
	raw, err := safefile.Read(path)
	if _, planted := errors.AsType[*safefile.PlantedLinkError](err); planted {
		return step.Result{}, err
	}
	creating := isMissing(err) && s.Bool("create_if_missing")
	if err != nil && !creating && s.Bool("ignore_if_missing") {
		return unchanged("unable to open %s", path)
	} else if err != nil && !creating {
		return failed("unable to open %s", path)
	}
	e.run(string(raw), creating)
	if e.changed+e.deleted == 0 {
		return step.Unchanged(""), nil
	}
	changes, prediction := value.NewDict(), ""
	if s.Bool("show_changes") {
		changes.SetStr("diff", strings.Join(e.diff, ""))
		prediction = "\nPredicted diff:\n\r\t\t" + strings.Join(e.diff, "\r\t\t")
	}
	if s.Test {
		return planned(changes, "File %s is set to be changed (%d lines modified, %d deleted)%s", path, e.changed, e.deleted, prediction)
	}
	if err := safefile.Replace(path, []byte(strings.Join(e.lines, "")), safefile.Defaults(ctx)); err != nil {
		return failed("%s not writable: %w", path, err)
	}
	return changed(changes, "Changed %d, deleted %d lines", e.changed, e.deleted)
}

func (e *keyEdit) run(text string, creating bool) {
	var pruned []string
	for _, line := range textedit.Lines(text) {
		bare := strings.TrimLeft(line, " \t\r\n\f\v")
		if e.Value("uncomment") != nil {
			bare = strings.TrimLeft(line, e.Text("uncomment"))
		}
		if e.Bool("prune") && !slices.ContainsFunc(e.settings, func(s *setting) bool { return strings.HasPrefix(e.folded(bare), e.folded(s.key)) }) {
			pruned = append(pruned, line)
			continue
		}
		key, current, found := strings.Cut(bare, e.Text("separator"))
		if at := slices.IndexFunc(e.settings, func(s *setting) bool { return e.folded(s.key) == e.folded(key) }); found && at >= 0 {
			line = e.revise(e.settings[at], line, key, current, bare != line)
		}
		e.lines = append(e.lines, line)
	}
	e.addMissing(creating)
	for _, line := range pruned {
		e.diff = slices.Insert(e.diff, min(1, len(e.diff)), "- "+line)
	}
	e.deleted = len(pruned)
}

func (e *keyEdit) folded(key string) string {
	if e.Bool("key_ignore_case") {
		return strings.ToLower(key)
	}
	return key
}

// revise returns what becomes of a line that has a wanted key.
func (e *keyEdit) revise(s *setting, line, key, current string, commented bool) string {
	current, wanted := strings.TrimSpace(current), strings.TrimSpace(value.Text(s.value))
	stays := s.left != 0 && (current == wanted || e.Bool("value_ignore_case") && strings.EqualFold(current, wanted))
	if commented {
		stays = s.left <= 0
	}
	surplus := s.left == 0
	if s.left > 0 {
		s.left--
	}
	if stays {
		return line
	}
	e.changed++
	if e.diff = append(e.diff, "- "+line); surplus {
		return ""
	}
	line = key + e.Text("separator") + value.Text(s.value) + platform.This.Newline()
	if _, isText := s.value.(value.Str); isText {
		e.diff = append(e.diff, "+ "+line)
	} else {
		e.diff = append(e.diff, fmt.Sprintf("+ %s (from %s type)\n", strings.TrimRight(line, " \r\n"), value.TypeName(s.value)))
	}
	return line
}

func (e *keyEdit) addMissing(creating bool) {
	var lines, shown []string
	for _, s := range e.settings {
		if s.left > 0 {
			line := s.key + e.Text("separator") + value.Text(s.value) + platform.This.Newline()
			lines, shown = append(lines, line), append(shown, "+ "+line)
		}
	}
	switch {
	case len(lines) == 0:
	case e.Bool("append_if_not_found") || creating:
		e.lines = append([]string{textedit.Terminated(strings.Join(e.lines, ""))}, lines...)
		e.diff, e.changed = slices.Concat(e.diff, []string{"- <EOF>\n"}, shown, []string{"+ <EOF>\n"}), e.changed+len(lines)
	case e.Bool("prepend_if_not_found"):
		slices.Reverse(lines)
		slices.Reverse(shown)
		e.lines = append(lines, e.lines...)
		e.diff, e.changed = slices.Concat([]string{"  <SOF>\n"}, shown, e.diff), e.changed+len(lines)
	}
}
