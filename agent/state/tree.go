package state

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"brine/agent/state/compile"
	"brine/internal/lack"
	"brine/internal/sls"
	"brine/internal/value"
)

// Refusal is why nothing was run.
type Refusal struct {
	// Reasons each name their file and line, where those are known.
	Reasons []string
	// Unsupported says that a reason is something that Salt has and brine lacks.
	Unsupported bool
}

func (r *Refusal) Error() string { return strings.Join(r.Reasons, "\n") }

// Unwrap makes an unsupported run a lack for the template that asked about it.
func (r *Refusal) Unwrap() error {
	if r.Unsupported {
		return lack.Errorf("%s", r.Error())
	}
	return nil
}

// refuse returns nil if there are no problems.
func (s *Session) refuse(problems compile.Problems, unsupported bool) error {
	if len(problems) == 0 {
		return nil
	}
	refusal := &Refusal{Unsupported: unsupported}
	for _, problem := range problems {
		text := problem.Text
		if file, line := s.compiler.Locate(problem); file != "" && !strings.Contains(text, file) {
			text = fmt.Sprintf("%s (%s:%d)", strings.TrimSpace(text), file, line)
		}
		refusal.Reasons, refusal.Unsupported = append(refusal.Reasons, text), refusal.Unsupported || lack.Is(problem.Cause)
	}
	return refusal
}

func (s *Session) saltenv() string { return cmp.Or(s.run.Opts.Str("saltenv"), "base") }

// Top returns what the top files assign to this minion.
func (s *Session) Top(ctx context.Context) (compile.Matches, error) {
	var tops *value.Dict
	switch {
	case !s.masterless:
		opts := value.NewDict().Set("id", s.run.Opts.Get("id")).Set("grains", s.run.Grains).Set("saltenv", s.run.Opts.Get("saltenv")).Set("pillarenv", s.run.Opts.Get("pillarenv"))
		answer, err := s.engine.Host.AskMaster(ctx, value.NewDict().SetStr("cmd", "_master_tops").Set("id", opts.Get("id")).Set("opts", opts))
		if err != nil {
			return nil, fmt.Errorf("cannot ask the master for its master_tops: %w", err)
		}
		tops, _ = answer.(*value.Dict)
	case s.run.Opts.Bool("master_tops"):
		return nil, &Refusal{Reasons: []string{"brine lacks master_tops"}, Unsupported: true}
	}
	matches, problems := s.compiler.Top(ctx, tops)
	if len(matches) == 0 {
		// A custom grain may be why nothing matched.
		if err := s.refuseShadows(ctx, []string{s.saltenv()}); err != nil {
			return nil, err
		}
	}
	return matches, s.refuse(problems, false)
}

// Named stands for SLS names, or globs, in the session's environment.
func (s *Session) Named(names []string) compile.Matches {
	return compile.Matches{{Env: s.saltenv(), Names: names}}
}

func (s *Session) refuseShadows(ctx context.Context, envs []string) error {
	lacks, err := s.shadows(ctx, envs)
	return cmp.Or(err, s.refuse(lacks, true))
}

// Render returns the high data of the matched files.
func (s *Session) Render(ctx context.Context, matches compile.Matches) (*value.Dict, error) {
	// This comes first, since rendering may call functions that Salt would then call again.
	if err := s.refuseShadows(ctx, matches.Envs()); err != nil {
		return nil, err
	}
	high, problems := s.compiler.High(ctx, matches)
	return high, s.refuse(problems, false)
}

// RenderFile returns the high data of an SLS that is not in the tree.
func (s *Session) RenderFile(ctx context.Context, name string, source []byte) (*value.Dict, error) {
	high, problems := s.compiler.HighOfFile(ctx, sls.File{Path: name, SLS: name, Saltenv: s.saltenv(), Source: source})
	return high, s.refuse(problems, false)
}

// Verify refuses high data that is malformed.
func (s *Session) Verify(high *value.Dict) error { return s.refuse(compile.Verify(high), false) }

func (s *Session) rules() compile.Rules {
	watching := map[string]bool{}
	for name, f := range s.functions {
		if module, _, _ := strings.Cut(name, "."); f.Watch != nil {
			watching[module] = true
		}
	}
	disabled := value.Strings(s.run.Opts.Get("disabled_requisites"))
	return compile.Rules{
		Watches:            func(module string) bool { return watching[module] },
		DisabledRequisites: append(disabled, s.run.Opts.Str("disabled_requisites")),
	}
}

// Order returns the low state of verified high data.
func (s *Session) Order(high *value.Dict) ([]*compile.Chunk, error) {
	plan, problems := compile.Order(high, s.rules())
	return plan, s.refuse(problems, false)
}
