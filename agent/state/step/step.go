// Package step is what the state engine and the state functions know of each other.
package step

import (
	"cmp"
	"context"
	"log/slog"

	"brine/agent/fileclient"
	"brine/internal/function"
	"brine/internal/sls"
	"brine/internal/value"
)

// Function is one state function, such as "file.managed".
type Function struct {
	Name string
	// Doc says in a sentence what the function ensures.
	Doc string
	// Params start with name. They leave out what the engine reads for every state, such as
	// requisites and unless, except where the function reads it too.
	Params []function.Param
	// Apply brings the machine to the state, or under Step.Test only says what that would change.
	// An error fails the state, with its text as the comment.
	Apply func(ctx context.Context, step *Step) (Result, error)
	// Watch, if set, runs when a watched state changed and Apply changed nothing. It is Salt's mod_watch.
	Watch func(ctx context.Context, step *Step) (Result, error)
	// Lacks, if set, names what these arguments need and brine does not have, such as a template
	// engine or a provider. It is asked before any state runs, and by brine check for other
	// machines, so it looks only at the step's arguments, grains and tree.
	Lacks func(ctx context.Context, step *Step) []string
}

// Declaration is f in the form that binds and describes arguments. It cannot be run.
func (f *Function) Declaration() *function.Function {
	return &function.Function{Name: f.Name, Doc: f.Doc, Params: f.Params}
}

// Step is one use of a state function, with its checked arguments. The state's runas and umask are in
// the context: process.Run obeys both, and code that creates files asks process.Umask.
type Step struct {
	*function.Call
	*Run
	// Test asks for a dry run.
	Test bool
	// Low is the state's entry in the low state, with __id__, __sls__ and __env__. It is only read.
	Low *value.Dict
	// Watched names, as "module: id", the watched states that changed.
	Watched []string
}

// Name is the state's name argument.
func (s *Step) Name() string { return s.Text("name") }

// Saltenv is the environment that the state names, or else the one that it came from.
func (s *Step) Saltenv() string { return cmp.Or(s.Low.Str("saltenv"), s.Low.Str("__env__"), "base") }

// Run is what the steps of one state run share. Its maps are only read.
type Run struct {
	// Pillar is the run's one snapshot.
	Grains, Pillar, Opts *value.Dict
	// Functions are the execution functions. They see the run's pillar.
	Functions *function.Registry
	// Files reaches salt:// and other sources.
	Files *fileclient.Client
	// RenderText runs a managed file through Jinja, with the run's pillar.
	RenderText func(ctx context.Context, file sls.File) (string, error)
	// Lowstate is every state of the run, in order.
	Lowstate []*value.Dict
	Log      *slog.Logger

	memory memory
}

// Outcome is Salt's result: False, True or None.
type Outcome int

const (
	// Failed is False.
	Failed Outcome = iota
	// Succeeded is True.
	Succeeded
	// WouldChange is None, the answer of a dry run that found something to do.
	WouldChange
)

// Result is what a step did.
type Result struct {
	Outcome Outcome
	Comment string
	// Changes may be nil.
	Changes *value.Dict
	// Extra holds more fields for the state's return, such as warnings or another name. It may be nil.
	Extra *value.Dict
}

// Unchanged is the result of a state that already held.
func Unchanged(comment string) Result { return Result{Outcome: Succeeded, Comment: comment} }

// Changed is the result of a state that was brought about.
func Changed(comment string, changes *value.Dict) Result {
	return Result{Outcome: Succeeded, Comment: comment, Changes: changes}
}

// Planned is the result of a dry run that found something to do.
func Planned(comment string, changes *value.Dict) Result {
	return Result{Outcome: WouldChange, Comment: comment, Changes: changes}
}
