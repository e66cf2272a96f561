package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/compile"
	"brine/agent/state/execute"
	"brine/agent/state/step"
	"brine/internal/lack"
	"brine/internal/value"
)

// Severity says what a finding means for a run.
type Severity string

// The severities, from the worst.
const (
	// Broken fails under Salt too.
	Broken Severity = "error"
	// Unsupported is what Salt has and brine lacks.
	Unsupported Severity = "unsupported"
	// Doubtful stops nothing.
	Doubtful Severity = "warning"
)

// Finding is something that is wrong with a tree.
type Finding struct {
	Severity Severity
	// File is a path in the tree of Env. It is empty if the finding has no place.
	Env, File string
	Line      int
	Text      string
}

// Inspection is all that could be found without running anything.
type Inspection struct {
	Findings []Finding
	// Rendered names each SLS that was read, as "env:name".
	Rendered []string
	States   int
}

// Inspect compiles SLS names, or with none the highstate. Unlike a run, it goes on after a problem.
func (s *Session) Inspect(ctx context.Context, names []string) (found Inspection) {
	note := func(problems compile.Problems, severity Severity) {
		for _, problem := range problems {
			found.Findings = append(found.Findings, s.finding(problem, severity))
		}
	}
	matches := s.Named(names)
	if len(names) == 0 {
		var problems compile.Problems
		matches, problems = s.compiler.Top(ctx, nil)
		note(problems, Broken)
	}
	high, unrendered := s.compiler.High(ctx, matches)
	note(unrendered, Broken)
	// Without some of the files, references to them would only add noise.
	resolved, problems := compile.Resolve(high, s.rules())
	if len(unrendered) > 0 {
		note(compile.Verify(high), Broken)
	} else {
		note(problems, Broken)
	}
	if resolved != nil {
		high = resolved
	}
	chunks := slices.DeleteFunc(compile.Flatten(high), s.isNoMinionState)
	if len(unrendered)+len(problems) == 0 {
		_, problems = compile.Order(high, s.rules())
		note(problems, Broken)
	}
	for _, chunk := range chunks {
		s.run.Lowstate = append(s.run.Lowstate, chunk.Low)
	}
	note(s.preflight(ctx, chunks, true), Unsupported)
	note(s.foreseeable(ctx, chunks), Broken)
	note(slices.Concat(s.doubts, s.compiler.Oddities, startingStockSalt(chunks)), Doubtful)
	found.Rendered, found.States = s.compiler.Rendered(), len(chunks)
	return found
}

// isNoMinionState picks what reactor and orchestration files hold, which share the tree, and what has no function.
func (s *Session) isNoMinionState(chunk *compile.Chunk) bool {
	return chunk.Low.Str("fun") == "" || s.request.Stray && slices.Contains([]string{"salt", "local", "runner", "wheel", "caller"}, chunk.Module())
}

func (s *Session) finding(problem compile.Problem, severity Severity) Finding {
	if _, guessed := errors.AsType[uncertain](problem.Cause); guessed {
		severity = Doubtful
	} else if lack.Is(problem.Cause) {
		severity = Unsupported
	}
	file, line := s.compiler.Locate(problem)
	return Finding{severity, problem.At.Env, file, line, strings.TrimSpace(problem.Text)}
}

// foreseeable lists the states that are sure to fail.
func (s *Session) foreseeable(ctx context.Context, chunks []*compile.Chunk) (problems compile.Problems) {
	for _, chunk := range chunks {
		for _, fault := range execute.Faults(chunk, s.functions[chunk.Function()]) {
			problems = append(problems, compile.Problem{At: chunk.Place(), Text: fault})
		}
		sources := value.Strings(chunk.Low.Get("source"))
		if single := chunk.Low.Str("source"); single != "" {
			sources = []string{single}
		}
		if len(sources) > 0 && chunk.Function() != "file.recurse" && !slices.ContainsFunc(sources, func(source string) bool {
			env, path, inTree := fileclient.SplitURL(source, (&step.Step{Low: chunk.Low}).Saltenv())
			if !inTree {
				return true
			}
			_, err := s.run.Files.Stat(ctx, env, path)
			return !errors.Is(err, fs.ErrNotExist)
		}) {
			problems = append(problems, compile.Problem{At: chunk.Place("source"), Text: fmt.Sprintf("State '%s': the source %s is not in the tree", chunk.ID(), sources[0])})
		}
	}
	return problems
}

// stockUnits are Salt's services, each with the one of brine's that it cannot run beside.
var stockUnits = map[string]string{"salt-minion": "brine-minion", "salt-master": "brine-master", "salt-api": "brine-master"}

// startingStockSalt lists the states that would undo a migration.
func startingStockSalt(chunks []*compile.Chunk) (problems compile.Problems) {
	for _, chunk := range chunks {
		unit := strings.TrimSuffix(chunk.Low.Str("name"), ".service")
		if ours := stockUnits[unit]; ours != "" && slices.Contains([]string{"service.running", "service.enabled", "service.unmasked"}, chunk.Function()) {
			problems = append(problems, compile.Problem{At: chunk.Place(), Text: fmt.Sprintf(
				"State '%s': starting %s stops %s, and fails while it is masked; name %[3]s where brine runs", chunk.ID(), unit, ours)})
		}
	}
	return problems
}

// InspectCode lists the Python in an environment, and the names of its SLS files.
func (s *Session) InspectCode(ctx context.Context, env string) (findings []Finding, names []string, err error) {
	found, err := CustomCode(ctx, s.run.Files, s.run.Opts, []string{env})
	if err != nil {
		return nil, nil, err
	}
	for _, code := range found {
		text := "brine cannot run Python: whatever uses this file needs the salt_fallback"
		if why := s.shadowing(ctx, code); why != "" {
			text = "brine cannot run Python, and this file " + why + ": every state run needs the salt_fallback"
		}
		findings = append(findings, Finding{Unsupported, env, code.Path, 1, text})
	}
	names, err = s.compiler.Available(ctx, env)
	return findings, names, err
}
