package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/platform"
	"brine/internal/value"
	"brine/internal/web"
)

func textSourceParams() []function.Param {
	return function.Params(arg.MaybeText("source"), arg.MaybeText("source_hash"), function.Optional("template", function.Any, value.Str("jinja")),
		function.Optional("sources", function.List, nil), function.Optional("source_hashes", function.List, nil), arg.Maybe("defaults"), arg.Maybe("context"))
}

func additionStates() []step.Function {
	adding := func(name, doc string, run apply, option function.Param) step.Function {
		state := onPath(name, doc, run, slices.Concat(function.Params(arg.Maybe("text"), arg.Off("makedirs")), textSourceParams(), function.Params(option, arg.On("show_changes")))...)
		state.Lacks = lacksForSources
		return state
	}
	return []step.Function{
		adding("append", "Adds text to the end of a file that does not hold it.", appendText, arg.On("ignore_whitespace")),
		adding("prepend", "Adds text to the start of a file that does not hold it.", prependText, arg.Off("header")),
		{
			Name: "file.accumulated", Doc: "Gathers text for a later file.managed or file.blockreplace.", Apply: accumulate,
			Params: function.Params(arg.Text("name"), arg.Text("filename"), arg.Any("text"), others()),
		},
	}
}

// sourceTexts renders source or sources.
func sourceTexts(ctx context.Context, s *step.Step) (rendered []string, err error) {
	urls, hashes := value.Strings(s.Value("sources")), value.Strings(s.Value("source_hashes"))
	switch {
	case s.Bool("source") && len(urls) > 0:
		return nil, errors.New("source and sources are mutually exclusive")
	case s.Bool("source_hash") && len(hashes) > 0:
		return nil, errors.New("source_hash and source_hashes are mutually exclusive")
	case s.Bool("source"):
		urls, hashes = []string{s.Text("source")}, []string{sourceHash(s)}
	}
	for i, url := range urls {
		source := fileclient.Source{URL: url, Saltenv: s.Saltenv()}
		if i < len(hashes) && hashes[i] != "" && fileclient.IsWeb(url) {
			if source.Sum, err = s.Files.SourceSum(ctx, fileclient.SumQuery{Hash: hashes[i], Source: url, Saltenv: s.Saltenv()}); err != nil {
				return nil, err
			}
		}
		body, err := renderSource(ctx, s, source, value.NewDict())
		if err != nil {
			return nil, fmt.Errorf("Failed to load template file %s: %w", web.Redact(url), err)
		}
		rendered = append(rendered, string(body))
	}
	return rendered, nil
}

// addition is how append and prepend differ.
type addition struct {
	verb string
	// missing returns the lines of chunks that a text needs, and add puts them in.
	missing func(text string, chunks []string) ([]string, error)
	add     func(text, lines string) string
	diff    func(before, after string) string
}

func linesNotIn(text string, chunks []string, holds func(text, chunk string) (bool, error)) (lines []string, err error) {
	for _, chunk := range chunks {
		if held, err := holds(text, chunk); err != nil {
			return nil, err
		} else if !held {
			lines = append(lines, textedit.SplitLines(chunk)...)
		}
	}
	return lines, nil
}

func appendText(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	holds := textedit.Holds
	if !s.Bool("ignore_whitespace") {
		holds = holdsExactly
	}
	return addition{
		verb:    "Appended",
		missing: func(text string, chunks []string) ([]string, error) { return linesNotIn(text, chunks, holds) },
		add:     func(text, lines string) string { return textedit.Terminated(text) + platform.This.Lines(lines) },
		diff: func(before, after string) string {
			return strings.Join(textedit.Unified(textedit.SplitLines(before), textedit.SplitLines(after), "", ""), "\n")
		},
	}.apply(ctx, s, path)
}

// holdsExactly takes chunk for a pattern, as Salt does, and also for plain text, or it could be added on every run.
func holdsExactly(text, chunk string) (bool, error) {
	matches, _ := textedit.Search(chunk, text)
	return matches || strings.Contains(text, chunk), nil
}

func prependText(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	return addition{
		verb: "Prepended",
		missing: func(text string, chunks []string) ([]string, error) {
			if !s.Bool("header") {
				return linesNotIn(text, chunks, textedit.Holds)
			}
			header, err := linesNotIn(text, chunks, func(_, _ string) (bool, error) { return false, nil })
			if lines := textedit.SplitLines(text); slices.Equal(lines[:min(len(lines), len(header))], header) {
				return nil, err
			}
			return header, err
		},
		add:  func(text, lines string) string { return lines + text },
		diff: textedit.Diff,
	}.apply(ctx, s, path)
}

func (a addition) apply(ctx context.Context, s *step.Step, path string) (step.Result, error) {
	if !exists(path) && s.Test {
		return planned(one("new", path), "File %s is set to be created", path)
	}
	chunks, err := sourceTexts(ctx, s)
	switch {
	case err != nil:
		return step.Result{}, err
	case chunks == nil && s.Value("text") == nil:
		return failed("No text found to append. Nothing appended")
	case chunks == nil:
		chunks = texts(s.Value("text"))
	}
	if !exists(path) {
		if !isDir(filepath.Dir(path)) && !s.Bool("makedirs") {
			return notFound(path)
		}
		if err := errors.Join(safefile.MakeDirs(filepath.Dir(path), safefile.Defaults(ctx)), safefile.Replace(path, nil, safefile.Defaults(ctx))); err != nil {
			return step.Result{}, err
		}
	}
	var lines []string
	before, after, err := textedit.File{Path: path, DryRun: s.Test}.Edit(func(text string) (_ string, err error) {
		if lines, err = a.missing(text, chunks); len(lines) == 0 {
			return text, err
		}
		return a.add(text, strings.Join(lines, "\n")+"\n"), nil
	})
	if err != nil || len(lines) == 0 {
		return step.Unchanged("File " + path + " is in correct state"), err
	}
	changes := one("diff", hiddenDiff)
	if s.Bool("show_changes") {
		changes.SetStr("diff", a.diff(before, after))
	}
	if s.Test {
		return planned(changes, "File %s is set to be updated", path)
	}
	return changed(changes, "%s %d lines", a.verb, len(lines))
}

// accumulators hold what file.accumulated has gathered in a run, by file.
type accumulators struct {
	mu     sync.Mutex
	byFile map[string][]*accumulator
}

type accumulator struct {
	name   string
	chunks []value.Value
	// users are the states that it was gathered for.
	users []string
}

func accumulate(_ context.Context, s *step.Step) (step.Result, error) {
	if s.Value("text") == nil {
		return failed("No text supplied for accumulator")
	}
	users := slices.Concat(fileRequisites(s.Low, "require_in"), fileRequisites(s.Low, "watch_in"))
	if len(users) == 0 {
		return failed("Orphaned accumulator %s in %s:%s", s.Name(), s.Low.Str("__sls__"), value.Text(s.Low.Get("__id__")))
	}
	chunks, isList := value.AsItems(s.Value("text"))
	if !isList {
		chunks = []value.Value{s.Value("text")}
	}
	if step.Shared[accumulators](s.Run).add(s.Text("filename"), s.Name(), chunks, users) {
		return unchanged("Accumulator %s for file %s was charged by text", s.Name(), s.Text("filename"))
	}
	return step.Unchanged(""), nil
}

func (a *accumulators) add(path, name string, chunks []value.Value, users []string) (grew bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byFile == nil {
		a.byFile = map[string][]*accumulator{}
	}
	at := slices.IndexFunc(a.byFile[path], func(held *accumulator) bool { return held.name == name })
	if at < 0 {
		at, a.byFile[path] = len(a.byFile[path]), append(a.byFile[path], &accumulator{name: name})
	}
	held := a.byFile[path][at]
	held.users = append(held.users, users...)
	for _, chunk := range chunks {
		if !slices.ContainsFunc(held.chunks, func(earlier value.Value) bool { return value.Equal(earlier, chunk) }) {
			held.chunks, grew = append(held.chunks, chunk), true
		}
	}
	return grew
}

// of maps each of a file's accumulators to its chunks, or gives nil if it has none.
func (a *accumulators) of(path string) *value.Dict {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.byFile[path]) == 0 {
		return nil
	}
	all := value.NewDict()
	for _, held := range a.byFile[path] {
		all.Set(held.name, value.NewList(slices.Clone(held.chunks)...))
	}
	return all
}

// forState returns the chunks that were gathered for one state, or else all of the file's.
func (a *accumulators) forState(path, id string) (chunks []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	isOwn := func(held *accumulator) bool { return slices.Contains(held.users, id) }
	hasOwn := slices.ContainsFunc(a.byFile[path], isOwn)
	for _, held := range a.byFile[path] {
		if !hasOwn || isOwn(held) {
			chunks = append(chunks, value.Strings(value.Tuple(held.chunks))...)
		}
	}
	return chunks
}
