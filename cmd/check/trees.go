package check

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/agent/fileclient"
	"brine/agent/grains"
	"brine/agent/modules"
	"brine/agent/state"
	"brine/internal/config"
	"brine/internal/files"
	"brine/internal/lack"
	"brine/internal/pillar"
	"brine/internal/process"
	"brine/internal/sls"
	"brine/internal/value"
)

// trees are the states and the pillar of one master, or of one masterless minion.
type trees struct {
	*checker
	settings *config.Common
	// opts are what a minion that uses them works with.
	opts      *value.Dict
	server    *files.Server
	pillar    *pillar.Compiler
	pillarLog *errorLog
	// reached holds each SLS that some minion's run has read, as "env:name".
	reached map[string]bool
	// ownGrains are this machine's, once they are needed.
	ownGrains *value.Dict
}

func (c *checker) openTrees(ctx context.Context, settings *config.Common, opts *value.Dict) *trees {
	sources := settings.Sources
	sources.CacheDir, sources.SafeRenderError = filepath.Join(c.scratch, filepath.Base(settings.File)+"-cache"), false
	t := &trees{checker: c, settings: settings, opts: opts, pillarLog: &errorLog{}, reached: map[string]bool{}}
	t.server = files.New(sources, slog.New(slog.DiscardHandler), time.Now)
	t.pillar = pillar.New(sources, pillar.Options{Files: t.server, Log: slog.New(t.pillarLog)})
	if err := t.server.Update(ctx); err != nil {
		c.addNotice(state.Broken, settings.Locator()("gitfs_remotes", err.Error()))
	}
	for _, fetch := range t.pillar.Update(ctx) {
		if fetch.Err != nil {
			c.addNotice(state.Broken, settings.Locator()("ext_pillar", fmt.Sprintf("cannot fetch %s: %v", fetch.Remote, fetch.Err)))
		}
	}
	return t
}

func (t *trees) check(ctx context.Context, subjects []subject) error {
	ctx = fileclient.Remembering(ctx)
	var first *host
	for _, s := range subjects {
		h, err := t.hostFor(ctx, s)
		if err != nil {
			return err
		}
		first, t.report.minions = cmp.Or(first, h), append(t.report.minions, s.id)
		sound := t.compilePillar(ctx, h)
		session, err := t.open(ctx, h, t.saltenv, false)
		if err != nil {
			return err
		}
		found := session.Inspect(t.guard(ctx, nil), t.sls)
		if t.states += found.States; len(found.Findings)+found.States == 0 {
			t.add(finding{Severity: state.Doubtful, File: t.whereIs(ctx, cmp.Or(t.saltenv, "base"), t.settings.Sources.TopFile), Message: "no states are assigned"}, s.id)
		}
		for _, name := range found.Rendered {
			t.reached[name] = true
		}
		for _, f := range found.Findings {
			if !sound && f.Severity == state.Broken {
				f.Severity = state.Doubtful // it may only be for want of the pillar
			}
			t.addFinding(ctx, f, s.id)
		}
	}
	for _, env := range t.server.Envs(ctx) {
		if t.saltenv == "" || env == t.saltenv {
			if err := t.checkRest(ctx, first, env); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trees) hostFor(ctx context.Context, s subject) (_ *host, err error) {
	if s.grains == nil && t.ownGrains == nil {
		if t.ownGrains, err = grains.Collect(ctx, t.opts.Copy().Set("enable_fqdns_grains", value.Bool(false)), net.DefaultResolver); err != nil {
			return nil, err
		}
	}
	h := t.openHost(t.opts, cmp.Or(s.grains, t.ownGrains), t.server)
	h.opts.SetStr("id", s.id)
	h.grains.SetStr("id", s.id)
	return h, nil
}

// guard keeps commands from running, unless the user has allowed them. skipped may be nil.
func (t *trees) guard(ctx context.Context, skipped *bool) context.Context {
	if t.runCommands {
		return ctx
	}
	return process.WithoutCommands(ctx, func() {
		if skipped != nil {
			*skipped = true
		}
	})
}

func (t *trees) open(ctx context.Context, h *host, saltenv string, stray bool) (*state.Session, error) {
	settings := value.NewDict()
	if saltenv != "" {
		settings.SetStr("saltenv", saltenv)
	}
	return modules.New(h).StateEngine().Open(ctx, state.Request{Settings: settings, Pillar: h.pillar, Force: true, ReadOnly: stray || !t.runCommands, Stray: stray})
}

// checkRest lists an environment's Python, and what is unsupported in the SLS files that no top file
// assigns. Those may be meant for other grains or pillar, so their errors prove nothing.
func (t *trees) checkRest(ctx context.Context, h *host, env string) error {
	session, err := t.open(ctx, h, env, true)
	if err != nil {
		return err
	}
	findings, names, err := session.InspectCode(ctx, env)
	if err != nil {
		return err
	}
	for _, name := range names {
		if t.reached[env+":"+name] || name == "top" || len(t.sls)+len(t.options.minions) > 0 {
			continue
		}
		if session, err = t.open(ctx, h, env, true); err != nil {
			return err
		}
		found := session.Inspect(process.WithoutCommands(ctx, func() {}), []string{name})
		findings = append(findings, slices.DeleteFunc(found.Findings, func(f state.Finding) bool { return f.Severity != state.Unsupported })...)
		for _, name := range found.Rendered {
			t.reached[name] = true
		}
	}
	for _, f := range findings {
		t.addFinding(ctx, f, "")
	}
	return nil
}

func (t *trees) addFinding(ctx context.Context, f state.Finding, minion string) {
	t.add(finding{Severity: f.Severity, File: t.whereIs(ctx, f.Env, f.File), Line: f.Line, Message: f.Text}, minion)
}

func (t *trees) whereIs(ctx context.Context, env, name string) string {
	if file, err := t.server.Find(ctx, env, name); err == nil {
		return file.Location
	}
	return cmp.Or(name, t.settings.File)
}

// checkMasterFiles looks at what only a master takes from the tree: its Python, and the reactor's files.
func (t *trees) checkMasterFiles(ctx context.Context, master *config.Master) {
	for _, env := range t.server.Envs(ctx) {
		paths, _ := t.server.ListFiles(ctx, env) // checkRest reports a tree that cannot be listed
		for _, name := range paths {
			folder, _, _ := strings.Cut(name, "/")
			if path.Ext(name) == ".py" && slices.Contains(strings.Fields("_auth _cache _fileserver _pillar _queues _roster _runners _tokens _tops _wheel"), folder) {
				t.addFinding(ctx, state.Finding{Severity: state.Unsupported, Env: env, File: name, Line: 1, Text: "brine cannot run Python, and a master has no fallback"}, "")
			}
		}
	}
	for _, rule := range master.Reactor {
		for _, name := range rule.Files {
			if strings.ContainsAny(name, "*[") {
				continue
			}
			source, err := os.ReadFile(name)
			if env, inside, inTree := fileclient.SplitURL(name, "base"); inTree {
				source, err = t.server.ReadFile(ctx, env, inside)
				name = t.whereIs(ctx, env, inside)
				t.reached[env+":"+strings.ReplaceAll(strings.TrimSuffix(inside, ".sls"), "/", ".")] = true
			}
			// The rest of the file needs an event to render.
			shebang, _, _ := strings.Cut(string(source), "\n")
			if err != nil {
				t.addNotice(state.Broken, master.Locator()("reactor", fmt.Sprintf("cannot read %s: %v", name, err)))
			} else if _, err := sls.New(sls.Options{}).Render(ctx, sls.File{Path: name, Source: []byte(shebang)}); lack.Is(err) && strings.Contains(shebang, "#!") {
				t.add(finding{Severity: state.Unsupported, File: name, Line: 1, Message: strings.TrimPrefix(err.Error(), name+":1: ")}, "")
			}
		}
	}
}
