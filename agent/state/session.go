// Package state applies Salt's state trees. A Session takes one snapshot of pillar, compiles
// the tree, makes sure that brine can run all of it, and only then runs it.
package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"brine/agent/fileclient"
	"brine/agent/state/compile"
	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/jinja"
	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
)

// Host is the minion that a session runs in.
type Host interface {
	Opts() *value.Dict
	Grains() *value.Dict
	ReloadGrains(ctx context.Context) error
	CompilePillar(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error)
	SendEvent(ctx context.Context, tag string, data value.Value) error
	AskMaster(ctx context.Context, load *value.Dict) (value.Value, error)
	Files() *fileclient.Client
	Log() *slog.Logger
}

// Engine is what the sessions of one minion share.
type Engine struct {
	Host Host
	// Functions returns execution functions that see run's pillar and settings, in a registry of their own.
	Functions func(run *step.Run) *function.Registry
	// States are the state functions: the Catalog, and any that the caller adds.
	States    []step.Function
	Templates *jinja.Cache
}

// Request says how a session differs from the minion's configuration.
type Request struct {
	JID string
	// Settings are laid over the configuration: saltenv, pillarenv, test, state_events, state_top and the like.
	Settings *value.Dict
	// Override is laid over the pillar.
	Override *value.Dict
	// Pillar, if set, is fresh enough to be the snapshot.
	Pillar *value.Dict
	// Force goes on in spite of errors in the pillar.
	Force bool
	// Mock calls no state function.
	Mock bool
	// ReadOnly lets templates call only the functions that change nothing.
	ReadOnly bool
	// Stray says that the files may not be meant for a minion at all.
	Stray bool
	// Cautious counts a template's asking for a function that brine lacks as needing it.
	Cautious bool
}

// Session is one job's work on a tree.
type Session struct {
	engine    Engine
	request   Request
	run       *step.Run
	functions map[string]*step.Function
	compiler  *compile.Compiler
	// masterless says that the tree is on this machine.
	masterless bool

	rendering sync.Mutex // parallel states share the renderer
	renderer  *sls.Renderer
	watch     templateWatch
	// doubts are what may differ from Salt, and does not stop a run.
	doubts compile.Problems
}

// PillarError is a pillar that did not render, in the master's words.
type PillarError []string

func (e PillarError) Error() string { return fmt.Sprintf("Pillar failed to render: %v", []string(e)) }

// Open starts a session. It fails with a PillarError rather than work from a broken pillar.
func (e Engine) Open(ctx context.Context, request Request) (*Session, error) {
	s := &Session{engine: e, request: request, functions: make(map[string]*step.Function, len(e.States))}
	for i := range e.States {
		s.functions[e.States[i].Name] = &e.States[i]
	}
	s.run = &step.Run{Grains: e.Host.Grains(), Pillar: request.Pillar, Files: e.Host.Files(), Log: e.Host.Log(), RenderText: s.renderText}
	if err := s.loadSettings(ctx); err != nil {
		return nil, err
	}
	if request.Pillar == nil {
		if err := s.loadPillar(ctx); err != nil {
			return nil, err
		}
	} else if err := s.checkPillar(request.Pillar); err != nil {
		return nil, err
	}
	s.run.Functions = e.Functions(s.run)
	s.watch.Registry = s.run.Functions
	if request.ReadOnly || ctx.Value(readOnlyKey{}) != nil {
		s.watch.disarm()
	}
	s.renewRenderer()
	s.compiler = compile.New(compile.Options{
		Tree: s.run.Files, Render: s.render, Opts: s.run.Opts, Minion: target.Minion{ID: s.run.Opts.Str("id"), Grains: s.run.Grains, Pillar: s.run.Pillar},
	})
	return s, nil
}

// loadSettings takes from the master the settings that are its to choose.
func (s *Session) loadSettings(ctx context.Context) error {
	opts := s.engine.Host.Opts().Copy()
	if s.masterless = opts.Str("file_client") == "local"; !s.masterless {
		theirs, err := value.RequireDict(s.engine.Host.AskMaster(ctx, value.NewDict().SetStr("cmd", "_master_opts")))
		if err != nil {
			return fmt.Errorf("cannot get the master's settings for states: %w", err)
		}
		for _, key := range []string{
			"renderer", "failhard", "state_top", "state_top_saltenv", "nodegroups", "state_auto_order", "file_roots", "top_file_merging_strategy",
			"env_order", "default_top", "jinja_env", "jinja_sls_env", "jinja_lstrip_blocks", "jinja_trim_blocks",
		} {
			if held, set := theirs.Lookup(key); set {
				opts.Set(key, held)
			}
		}
		opts.Set("state_events", value.Bool(opts.Bool("state_events") || theirs.Bool("state_events")))
	}
	s.run.Opts = opts.Update(s.request.Settings)
	return nil
}

func (s *Session) loadPillar(ctx context.Context) error {
	opts := s.run.Opts
	pillar, err := s.engine.Host.CompilePillar(ctx, opts.Str("saltenv"), opts.Str("pillarenv"), s.request.Override)
	if err != nil {
		return PillarError{err.Error()}
	}
	if err := s.checkPillar(pillar); err != nil {
		return err
	}
	if s.request.Override.Len() > 0 {
		pillar = value.Merge(pillar, s.request.Override, cmp.Or(opts.Str("pillar_source_merging_strategy"), "smart"), opts.Bool("pillar_merge_lists"))
	}
	s.run.Pillar = pillar
	return nil
}

func (s *Session) checkPillar(pillar *value.Dict) error {
	if pillar.Bool("_errors") && !s.request.Force {
		return PillarError(value.Strings(pillar.Get("_errors")))
	}
	return nil
}

func (s *Session) reload(ctx context.Context, grains, pillar bool) (err error) {
	if grains {
		err = s.engine.Host.ReloadGrains(ctx)
		s.run.Grains = s.engine.Host.Grains()
	}
	if pillar {
		err = errors.Join(err, s.loadPillar(ctx))
	}
	s.renewRenderer()
	return err
}

func (s *Session) renewRenderer() {
	s.renderer = sls.New(sls.Options{
		Files: s.run.Files, Functions: &s.watch, Grains: s.run.Grains, Pillar: s.run.Pillar, Opts: s.run.Opts, Cache: s.engine.Templates, Now: time.Now,
	})
}

func (s *Session) renderText(ctx context.Context, file sls.File) (string, error) {
	s.rendering.Lock()
	defer s.rendering.Unlock()
	return s.renderer.RenderText(ctx, file)
}

// render renders an SLS or top file.
func (s *Session) render(ctx context.Context, file sls.File) (value.Value, error) {
	data, err := s.renderer.Render(ctx, file)
	return data, s.review(file, err)
}
