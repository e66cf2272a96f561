package grains

import (
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"brine/internal/value"
)

func machineWith(files map[string]string) machine {
	root := fstest.MapFS{}
	for name, content := range files {
		root[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return machine{root}
}

// expect compares the grains that want names, as JSON.
func expect(t *testing.T, got *value.Dict, want string) {
	t.Helper()
	wanted, err := value.RequireDict(value.DecodeJSON(want))
	if err != nil {
		t.Fatal(err)
	}
	for key, v := range wanted.All() {
		if have, _ := got.LookupKey(key); value.JSON(have) != value.JSON(v) {
			t.Errorf("%s = %s, want %s", key, value.JSON(have), value.JSON(v))
		}
	}
}

// testdata/distributions.json holds release files, and the grains that Salt 3008.2 made of them.
func TestDistributionsMatchSalt(t *testing.T) {
	text, _ := os.ReadFile("testdata/distributions.json")
	recorded, err := value.RequireDict(value.DecodeJSON(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	for name, sample := range recorded.All() {
		t.Run(value.Text(name), func(t *testing.T) {
			files := map[string]string{}
			for path, content := range sample.(*value.Dict).Dict("files").All() {
				files[value.Text(path)] = value.Text(content)
			}
			got, want := machineWith(files).distribution(), sample.(*value.Dict).Dict("grains")
			expect(t, got, value.JSON(want))
			if got.Len() != want.Len() {
				t.Errorf("got the grains %v, want %v", got.Keys(), want.Keys())
			}
		})
	}
}

func TestFactsFromFiles(t *testing.T) {
	m := machineWith(map[string]string{
		"proc/cpuinfo":                "processor\t: 0\nvendor_id: X\nmodel name: Fast\nflags: a hypervisor\n\nprocessor\t: 1\n",
		"proc/meminfo":                "MemTotal:  2097152 kB\nSwapTotal: 0 kB\n",
		"proc/cmdline":                `ro root=/dev/a note="a b"`,
		"proc/net/route":              "Iface Destination Gateway\neth0 00000000 0A00000A 0003 0 0 0 00000000 0 0 0\n",
		"sys/class/dmi/id/sys_vendor": "QEMU\n",
		"run/systemd/system/x":        "",
		"etc/resolv.conf":             "# made\nnameserver 192.0.2.1 ; first\nnameserver ::1\nsearch a b\n",
	})
	expect(t, m.hardware().Update(m.system()).Update(m.networkFiles()), `{
		"num_cpus": 2, "cpu_model": "Fast", "mem_total": 2048, "virtual": "kvm", "init": "systemd", "ip4_gw": "10.0.0.10", "ip6_gw": false,
		"kernelparams": [["ro", null], ["root", "/dev/a"], ["note", "a b"]],
		"dns": {"nameservers": ["192.0.2.1", "::1"], "ip4_nameservers": ["192.0.2.1"], "ip6_nameservers": ["::1"], "sortlist": [], "domain": "", "search": ["a", "b"], "options": []}}`)
	expect(t, machineWith(map[string]string{".dockerenv": ""}).hardware(), `{"virtual": "container", "virtual_subtype": "Docker"}`)
	expect(t, machineWith(nil).hardware(), `{"virtual": "physical"}`)
}

// names answers with one canonical name, or if it has none waits as a dead server would.
type names string

func (n names) LookupCNAME(ctx context.Context, _ string) (string, error) {
	if n == "" {
		<-ctx.Done()
	}
	return string(n), ctx.Err()
}

func (n names) LookupIPAddr(ctx context.Context, host string) ([]net.IPAddr, error) {
	if _, err := n.LookupCNAME(ctx, host); err != nil {
		return nil, err
	}
	return []net.IPAddr{{IP: net.ParseIP("192.0.2.7")}}, nil
}

func (n names) LookupAddr(ctx context.Context, address string) ([]string, error) {
	_, err := n.LookupCNAME(ctx, address)
	return nil, err
}

func TestDeadDNSLeavesTheHostName(t *testing.T) {
	hostname, _ := os.Hostname()
	expect(t, networkGrains(t.Context(), names(""), true), `{"fqdn": "`+hostname+`", "fqdn_ip4": [], "fqdns": []}`)
}

func optsWithFile(t *testing.T, content string) *value.Dict {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "grains"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return value.NewDict().SetStr("id", "one").SetStr("conf_file", filepath.Join(dir, "minion"))
}

func TestStaticGrainsWinInOrder(t *testing.T) {
	opts := optsWithFile(t, "\ufeff# roles\r\nos: Mine\r\nsite: {a: 1}\r\n").
		Set("grains", value.NewDict().Set("site", value.NewDict().Set("b", value.Int(2)))).Set("grains_blacklist", value.FromStrings([]string{"cpu_*", "kernel.+"}))
	got, err := Collect(t.Context(), opts, names("web.example.org."))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, got, `{"id": "one", "server_id": 1072968173, "os": "Mine", "site": {"b": 2}, "cpu_model": null, "kernelrelease": null,
		"saltversioninfo": [3008, 2], "fqdn": "web.example.org", "host": "web", "domain": "example.org", "fqdn_ip4": ["192.0.2.7"]}`)
	got, _ = Collect(t.Context(), opts.Set("grains_deep_merge", value.Bool(true)), names("web."))
	expect(t, got, `{"site": {"a": 1, "b": 2}}`)
}

func TestBrokenFileIsNamedAndKept(t *testing.T) {
	for content, where := range map[string]string{"a: 1\nb: [\n": "grains:", "a: 1\na: 2\n": "grains:2:", "- a\n": "grains:1:"} {
		opts := optsWithFile(t, content)
		got, err := Collect(t.Context(), opts, names("web."))
		if got.Str("id") != "one" || err == nil || !strings.Contains(err.Error(), where) {
			t.Errorf("%q: id %q, error %v", content, got.Str("id"), err)
		}
		err = FileOf(opts).Update(value.NewDict().SetStr("k", "v"), false)
		if after, _ := os.ReadFile(string(FileOf(opts))); err == nil || string(after) != content {
			t.Errorf("%q became %q, error %v", content, after, err)
		}
	}
}

func TestUpdateKeepsTheMode(t *testing.T) {
	file := FileOf(optsWithFile(t, "# only a comment\n"))
	if err := file.Update(value.NewDict().SetStr("k", "v"), false); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(string(file)); info.Mode() != fs.FileMode(0o600) {
		t.Errorf("mode %v", info.Mode())
	}
}

func BenchmarkCollect(b *testing.B) {
	for b.Loop() {
		_, _ = Collect(b.Context(), value.NewDict(), names("web."))
	}
}
