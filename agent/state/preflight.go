package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/compile"
	"brine/agent/state/execute"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/sls"
	"brine/internal/value"
)

// preflight lists all that the states need and brine lacks. It changes nothing.
// With thorough it renders every managed template, and notes those that fail as doubts.
func (s *Session) preflight(ctx context.Context, chunks []*compile.Chunk, thorough bool) (lacks compile.Problems) {
	scan := &templateScan{Session: s}
	for _, chunk := range chunks {
		note := func(word, format string, args ...any) {
			lacks = append(lacks, compile.Problem{At: chunk.Place(word), Text: fmt.Sprintf("State '%s': ", chunk.ID()) + fmt.Sprintf(format, args...)})
		}
		f := s.functions[chunk.Function()]
		if f == nil {
			lacks = append(lacks, compile.Problem{At: chunk.Place(), Text: execute.NotFound(chunk) + ": brine has no such state function"})
			continue
		}
		if !platform.This.HasState(f.Name) {
			note("", "brine lacks %s on %s", f.Name, platform.This)
			continue
		}
		for _, name := range platform.This.LackedArguments(chunk.Low) {
			note(name, "brine does not support the argument '%s' of %s on %s", name, f.Name, platform.This)
		}
		for _, name := range execute.Refused(chunk, f) {
			note(name, "brine does not support the argument '%s' of %s", name, f.Name)
		}
		invocations, hasSlots := execute.Invocations(chunk)
		for _, wanted := range invocations {
			if err := s.run.Functions.Lacks(wanted.Name, wanted.Args, wanted.Kwargs); err != nil {
				note(wanted.Name, "%v", err)
			}
		}
		if len(execute.Faults(chunk, f)) == 0 {
			s.checkArguments(ctx, chunk, f, hasSlots, note)
		}
		for _, file := range s.templatesOf(ctx, chunk) {
			if !thorough && !scan.isSuspect(ctx, file.Saltenv, file.Path) {
				continue
			}
			err := scan.try(ctx, chunk, file)
			problem := compile.Problem{At: chunk.Place("source"), Text: fmt.Sprintf("State '%s': %v", chunk.ID(), err), Cause: err}
			if lack.Is(err) {
				lacks = append(lacks, problem)
			} else if err != nil {
				s.doubts = append(s.doubts, problem)
			}
		}
	}
	return lacks
}

func (s *Session) checkArguments(ctx context.Context, chunk *compile.Chunk, f *step.Function, hasSlots bool, note func(word, format string, args ...any)) {
	arguments, declaration := execute.Arguments(chunk, f), f.Declaration()
	bound, err := declaration.Bind(nil, arguments)
	if err == nil {
		if f.Lacks != nil {
			for _, missing := range f.Lacks(ctx, &step.Step{Call: bound, Run: s.run, Test: true, Low: chunk.Low}) {
				if !strings.Contains(missing, "brine") {
					missing = "brine lacks " + missing
				}
				note("", "%s", missing)
			}
		}
		return
	}
	// Each argument is tried alone, so that all are named, and no value, which may be a secret, is shown.
	for key, held := range arguments.All() {
		name := value.Text(key)
		if err := declaration.CheckArgument(name, held); err != nil && (!hasSlots || function.KindOf(err) != function.BadArguments) {
			note(name, "%v", err)
		}
	}
}

// templatesOf lists the files of the tree that a state will run through Jinja.
func (s *Session) templatesOf(ctx context.Context, chunk *compile.Chunk) (files []sls.File) {
	if chunk.Low.Str("template") != "jinja" {
		return nil
	}
	sources, isList := value.AsItems(chunk.Low.Get("source"))
	if !isList {
		sources = []value.Value{chunk.Low.Get("source")}
	}
	for _, source := range sources {
		env, path, inTree := fileclient.SplitURL(value.Text(source), (&step.Step{Low: chunk.Low}).Saltenv())
		switch {
		case !inTree:
		case chunk.Function() == "file.recurse":
			all, _ := s.run.Files.ListFiles(ctx, env)
			folder := strings.TrimSuffix(path, "/") + "/"
			first, _ := slices.BinarySearch(all, folder)
			for i := first; i < len(all) && strings.HasPrefix(all[i], folder); i++ {
				files = append(files, sls.File{Saltenv: env, Path: all[i]})
			}
		case len(sources) == 1:
			return []sls.File{{Saltenv: env, Path: path}}
		default:
			if _, err := s.run.Files.ReadFile(ctx, env, path); err == nil {
				return []sls.File{{Saltenv: env, Path: path}}
			}
		}
	}
	return files
}
