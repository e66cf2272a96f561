package modules

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"brine/agent/fileclient"
	"brine/agent/grains"
	"brine/internal/function"
	"brine/internal/value"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

// testHost is a minion with no master.
type testHost struct {
	Routines
	opts, core, pillar *value.Dict
	jobs               []*value.Dict
	hasMaster          bool

	mu      sync.Mutex
	grains  *value.Dict
	sent    []value.Value
	signals []syscall.Signal
}

func newHost(t *testing.T, opts, core, pillar *value.Dict) (*testHost, string) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	must(t, os.Mkdir(filepath.Join(root, "etc"), 0o700))
	opts = opts.Copy().SetStr("conf_file", filepath.Join(root, "etc/minion"))
	return &testHost{opts: opts, core: core, grains: core.Copy(), pillar: pillar.Copy()}, root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h *testHost) Opts() *value.Dict                       { return h.opts }
func (h *testHost) Pillar() *value.Dict                     { return h.pillar }
func (h *testHost) RefreshPillar(context.Context) error     { return nil }
func (h *testHost) MasterConnected(name string) bool        { return name == "up" }
func (h *testHost) PingMaster(context.Context, string) bool { return h.hasMaster }
func (h *testHost) RunningJobs() []*value.Dict              { return h.jobs }
func (h *testHost) Log() *slog.Logger                       { return slog.New(slog.DiscardHandler) }

func (h *testHost) Files() *fileclient.Client { return fileclient.Remote(h.AskMaster, h.opts) }

func (h *testHost) AskMaster(context.Context, *value.Dict) (value.Value, error) {
	return nil, ErrNoMaster
}

func (h *testHost) Grains() *value.Dict {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.grains
}

func (h *testHost) ReloadGrains(context.Context) error {
	stored, err := grains.FileOf(h.opts).Read()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.grains = h.core.Copy().Update(stored)
	return err
}

func (h *testHost) CompilePillar(_ context.Context, _, _ string, override *value.Dict) (*value.Dict, error) {
	return value.Merge(h.pillar, override, "recurse", false), nil
}

func (h *testHost) SendEvent(_ context.Context, _ string, data value.Value) error {
	if !h.hasMaster {
		return ErrNoMaster
	}
	h.sent = append(h.sent, data)
	return nil
}

func (h *testHost) SignalJob(_ string, signal syscall.Signal) bool {
	h.signals = append(h.signals, signal)
	return true
}

func run(ctx context.Context, m *Modules, words ...string) function.Result {
	return m.Run(ctx, value.NewDict().SetStr("jid", "1"), words[0], function.ParseArgs(words[1:]))
}

// testdata/salt.json holds command lines and what Salt 3008.2 returned, in order. @ is a scratch folder.
func TestFunctionsMatchSalt(t *testing.T) {
	text, _ := os.ReadFile("testdata/salt.json")
	recorded, err := value.RequireDict(value.DecodeJSON(string(text)))
	must(t, err)
	host, root := newHost(t, recorded.Dict("opts"), recorded.Dict("grains"), recorded.Dict("pillar"))
	must(t, os.MkdirAll(root+"/files/dir", 0o700))
	must(t, os.WriteFile(root+"/files/a.txt", []byte("hello\n"), 0o600))
	must(t, os.Chmod(root+"/files/a.txt", 0o640))
	must(t, os.Symlink("a.txt", root+"/files/link"))
	t.Setenv("SHELL", "/bin/sh")
	t.Setenv("BRINE_TEST", "set")
	m := New(host)
	for _, item := range recorded.Items("cases") {
		c := item.(*value.Dict)
		words := value.Strings(c.Get("call"))
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "@", root)
		}
		result := run(t.Context(), m, words...)
		if all, ok := result.Return.(*value.Dict); ok && words[0] == "cmd.run_all" {
			all.Delete("pid")
		}
		if result.Err != nil && function.KindOf(result.Err) == function.BadArguments {
			result.Return = value.Str(function.Describe(words[0], result.Err)) // without the usage, which is brine's own
		}
		got, want := strings.ReplaceAll(value.JSON(result.Return), root, "@"), value.JSON(c.Get("return"))
		same := got == want
		// A stored grain comes back from its file sorted, and Salt's settings have no fixed order.
		if strings.HasPrefix(words[0], "grains.") || words[0] == "config.option" {
			same = value.Equal(result.Return, c.Get("return"))
		}
		if !same || result.Retcode != int(c.Int("retcode")) || result.Success != (result.Retcode == 0) {
			t.Errorf("%q\n got %d %s\nwant %d %s", words, result.Retcode, got, c.Int("retcode"), want)
		}
	}
}

func TestRefusalsNameWhatIsWrong(t *testing.T) {
	host, _ := newHost(t, value.NewDict().Set("vault", value.NewDict().SetStr("driver", "vault")), nil, nil)
	m := New(host)
	for want, words := range map[string][]string{
		"'nope.nope' is not available.":  {"nope.nope"},
		"'test.pin' is not available.":   {"test.pin"},
		"argument 'use_vt'":              {"cmd.run", "true", "use_vt=True"},
		"not valid: typo=1":              {"cmd.run", "true", "typo=1"},
		"'timeout' must be number":       {"cmd.run", "true", "timeout=soon"},
		"argument 'pillar_enc'":          {"pillar.items", "pillar_enc=gpg"},
		"unmask=False":                   {"pillar.get", "a", "unmask=False"},
		"driver 'vault'":                 {"sdb.get", "sdb://vault/x"},
		"Serializer 'toml'":              {"slsutil.serialize", "toml", "1"},
		"not a regular file":             {"file.read", "/dev/zero"},
		"No closing quotation":           {"cmd.run", "echo 'a", "python_shell=False"},
		"Unable to run command '['nope'": {"cmd.run", "nope x", "python_shell=False"},
		"salt://a: there is no master":   {"slsutil.renderer", "salt://a"},
		"salt://b: there is no master":   {"slsutil.renderer", "string=x{% include 'b' ignore missing %}"},
		"ERROR: there is no master":      {"slsutil.file_exists", "a"},
		"levels deep":                    {"slsutil.renderer", "string=x{{ salt.slsutil.renderer(string=s, s=s) }}", "s=x{{ salt.slsutil.renderer(string=s, s=s) }}"},
	} {
		if result := run(t.Context(), m, words...); result.Retcode != 1 || result.Success || !strings.Contains(value.JSON(result.Return), want) {
			t.Errorf("%q gave %d %s", words, result.Retcode, value.JSON(result.Return))
		}
	}
}

func TestEventCarriesTheJob(t *testing.T) {
	host, _ := newHost(t, nil, value.NewDict().SetStr("os", "X").SetStr("id", "one"), nil)
	host.hasMaster = true
	result := run(t.Context(), New(host), "event.send", "my/tag", "{a: 1}", "a=0", "b=2", "with_grains=[o*]")
	if got, want := value.JSON(value.Tuple(host.sent)), `[{"grains":{"os":"X"},"a":1,"b":2,"__pub_jid":"1"}]`; got != want || result.Return != yes {
		t.Errorf("sent %s and returned %v, want %s", got, result.Return, want)
	}
}

func TestJobControlLeavesItsOwnJobAlone(t *testing.T) {
	host, _ := newHost(t, nil, nil, nil)
	job := func(jid string) *value.Dict {
		return value.NewDict().SetStr("jid", jid).SetStr("fun", "test.sleep").Set("pid", value.Int(7))
	}
	const other = "20260101000000000000"
	host.jobs = []*value.Dict{job("1"), job(other)}
	m := New(host)
	for want, words := range map[string][]string{
		value.JSON(job(other)):                            {"saltutil.find_job", "jid=" + other},
		"[" + value.JSON(job(other)) + "]":                {"saltutil.is_running", "test.*"},
		`["Signal 9 sent to job ` + other + ` at pid 7"]`: {"saltutil.kill_all_jobs"},
		`"Signal 1 sent to job ` + other + ` at pid 7"`:   {"saltutil.signal_job", other, "1"},
	} {
		if got := value.JSON(run(t.Context(), m, words...).Return); got != want {
			t.Errorf("%q gave %s, want %s", words, got, want)
		}
	}
	if len(host.signals) != 2 {
		t.Errorf("signals %v", host.signals)
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	host, _ := newHost(t, nil, nil, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result := run(ctx, New(host), "test.sleep", "1e99"); !errors.Is(result.Err, context.Canceled) {
		t.Errorf("got %v", result)
	}
}

func TestBlackoutStopsPublishedJobs(t *testing.T) {
	host, _ := newHost(t, nil, nil, value.NewDict().Set("minion_blackout", yes).Set("minion_blackout_whitelist", value.FromStrings([]string{"test.true"})))
	m := New(host)
	for fun, allowed := range map[string]bool{"test.ping": false, "test.true": true, "saltutil.refresh_pillar": true} {
		if result := run(t.Context(), m, fun); result.Success != allowed {
			t.Errorf("%s gave %v", fun, result.Return)
		}
	}
	if result := m.Run(t.Context(), value.NewDict().SetStr("tgt", "salt-call"), "test.ping", nil); !result.Success {
		t.Errorf("salt-call gave %v", result.Return)
	}
}

func TestConcurrentGrainEditsAllLand(t *testing.T) {
	host, _ := newHost(t, nil, nil, nil)
	m := New(host)
	var jobs sync.WaitGroup
	for _, role := range []string{"a", "b", "c", "d", "e"} {
		jobs.Go(func() { run(t.Context(), m, "grains.append", "roles", role) })
	}
	jobs.Wait()
	if roles := host.Grains().Items("roles"); len(roles) != 5 {
		t.Errorf("roles %v", roles)
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/functions.md", "<!-- The rest is generated: go test ./agent/modules -update -->\n"
	page, err := os.ReadFile(path)
	must(t, err)
	host, _ := newHost(t, nil, nil, nil)
	introduction, _, _ := strings.Cut(string(page), marker)
	want := introduction + marker + New(host).registry.Reference()
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Errorf("%s is stale; run go test ./agent/modules -update", path)
	}
}
