// Package statetest runs states in the test's own process, on a masterless minion in a temporary folder.
// It imports every state package, so their tests use it from a package whose name ends in _test.
package statetest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"brine/agent/fileclient"
	"brine/agent/grains"
	"brine/agent/modules"
	"brine/agent/state/step"
	"brine/internal/config"
	"brine/internal/files"
	"brine/internal/function"
	"brine/internal/pillar"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/yaml"
)

// Minion is a masterless minion.
type Minion struct {
	// Root is an empty folder for states to work in. @ROOT@ stands for it, and @DIR@ for Dir, in every text that the
	// methods take.
	Root string
	// Dir holds Root, the configuration (minion, grains), and the trees salt/ and pillar/.
	Dir string
	// States are offered beside the catalog's.
	States []step.Function

	t testing.TB
}

// New returns a minion with the id "test", and a few grains of a Debian machine. settings are lines of
// YAML for its configuration; `grains:` among them adds to those.
func New(t testing.TB, settings ...string) *Minion {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	m := &Minion{Root: filepath.Join(dir, "root"), Dir: dir, t: t}
	m.must(err)
	m.must(os.Mkdir(m.Root, 0o755))
	m.Write("minion", "id: test\nfile_client: local\nroot_dir: "+dir+"/var\n")
	m.Write("minion.d/1-roots.conf", "file_roots: {base: ['@DIR@/salt']}\npillar_roots: {base: ['@DIR@/pillar']}\n")
	m.Write("minion.d/2-test.conf", strings.Join(settings, "\n"))
	return m
}

func (m *Minion) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *Minion) fill(text string) string {
	return strings.NewReplacer("@ROOT@", m.Root, "@DIR@", m.Dir).Replace(text)
}

// Write makes a file below Dir, such as "salt/web/init.sls", "pillar/top.sls" or "root/etc/motd".
func (m *Minion) Write(path, content string) {
	m.t.Helper()
	path = filepath.Join(m.Dir, path)
	m.must(os.MkdirAll(filepath.Dir(path), 0o755))
	m.must(os.WriteFile(path, []byte(m.fill(content)), 0o644))
}

// Call runs an execution function as salt-call does, with arguments as they are typed.
func (m *Minion) Call(fun string, args ...string) function.Result {
	m.t.Helper()
	return m.CallContext(m.t.Context(), fun, args...)
}

// CallContext is Call for a job that may be ended.
func (m *Minion) CallContext(ctx context.Context, fun string, args ...string) function.Result {
	m.t.Helper()
	configured, err := config.LoadMinion(m.Dir)
	m.must(err)
	log := slog.New(slog.DiscardHandler)
	tree := files.New(configured.Sources, log, time.Now)
	h := &host{opts: configured.Opts, log: log, files: fileclient.Local(tree, configured.Opts), compiler: pillar.New(configured.Sources, pillar.Options{Log: log, Files: tree})}
	m.must(h.ReloadGrains(ctx))
	m.must(h.RefreshPillar(ctx))
	filled := make([]string, len(args))
	for i, arg := range args {
		filled[i] = m.fill(arg)
	}
	functions := modules.New(h)
	functions.AddStates(m.States...)
	job := value.NewDict().SetStr("fun", fun).SetStr("jid", wire.JobID(time.Now())).SetStr("tgt", "salt-call")
	return functions.Run(ctx, job, fun, function.ParseArgs(filled))
}

// Result is how one state ended.
type Result struct {
	step.Result
	ID, Tag string
	// Fields is its whole entry in the return.
	Fields *value.Dict
}

// Apply runs the text of an SLS file, and returns the results in the order of the run. args are
// such as "test=True". If the run is refused, the test fails.
func (m *Minion) Apply(sls string, args ...string) []Result {
	m.t.Helper()
	m.Write("salt/main.sls", sls)
	return m.Results(m.Call("state.apply", append([]string{"main"}, args...)...))
}

// One runs a single state. arguments are a YAML map, with name; args are as for Apply.
func (m *Minion) One(fun, arguments string, args ...string) Result {
	m.t.Helper()
	given, err := value.RequireDict(yaml.Load([]byte(m.fill(arguments))))
	m.must(err)
	list := value.NewList()
	for key, held := range given.All() {
		list.Append(value.NewDict().SetKey(key, held))
	}
	return m.Apply("#!yaml\n"+yaml.Dump(value.NewDict().Set("one", value.NewDict().Set(fun, list)), yaml.DumpOptions{}), args...)[0]
}

// Results reads the return of a state run. If that was refused, the test fails.
func (m *Minion) Results(run function.Result) (results []Result) {
	m.t.Helper()
	states, ok := run.Return.(*value.Dict)
	if !ok {
		m.t.Fatalf("no state was run: %s", value.Text(run.Return))
	}
	for tag, held := range states.All() {
		fields := held.(*value.Dict)
		outcome := map[value.Value]step.Outcome{nil: step.WouldChange, value.Bool(true): step.Succeeded}[fields.Get("result")]
		results = append(results, Result{
			Result: step.Result{Outcome: outcome, Comment: fields.Str("comment"), Changes: fields.Dict("changes")},
			ID:     fields.Str("__id__"), Tag: value.Text(tag), Fields: fields,
		})
	}
	return results
}

type host struct {
	modules.Routines // tests of those run a real minion

	opts     *value.Dict
	log      *slog.Logger
	files    *fileclient.Client
	compiler *pillar.Compiler

	mu             sync.Mutex
	grains, pillar *value.Dict
}

func (h *host) Opts() *value.Dict                       { return h.opts }
func (h *host) Log() *slog.Logger                       { return h.log }
func (h *host) Files() *fileclient.Client               { return h.files }
func (h *host) MasterConnected(string) bool             { return false }
func (h *host) PingMaster(context.Context, string) bool { return false }
func (h *host) RunningJobs() []*value.Dict              { return nil }
func (h *host) SignalJob(string, syscall.Signal) bool   { return false }

func (h *host) SendEvent(context.Context, string, value.Value) error { return modules.ErrNoMaster }

func (h *host) AskMaster(context.Context, *value.Dict) (value.Value, error) {
	return nil, modules.ErrNoMaster
}

func (h *host) Grains() *value.Dict {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.grains
}

func (h *host) Pillar() *value.Dict {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pillar
}

func (h *host) ReloadGrains(context.Context) error {
	stored, err := grains.FileOf(h.opts).Read()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.grains = value.NewDict().Set("id", h.opts.Get("id")).SetStr("kernel", "Linux").SetStr("os", "Debian").SetStr("os_family", "Debian").
		SetStr("shell", "/bin/sh").Update(stored).Update(h.opts.Dict("grains"))
	return err
}

func (h *host) CompilePillar(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error) {
	return h.compiler.Compile(ctx, pillar.Request{ID: h.opts.Str("id"), Grains: h.Grains(), Saltenv: saltenv, Pillarenv: pillarenv, Override: override}).Data, nil
}

func (h *host) RefreshPillar(ctx context.Context) error {
	compiled, err := h.CompilePillar(ctx, "", "", nil)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pillar = compiled
	return err
}
