package demo

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/atomicfile"
)

// newMasters returns the masters, the primary first. Their addresses are only
// what the names resolve to: each minion's dialer leads them to its own relays.
func newMasters() []*masterHost {
	return []*masterHost{
		{name: "master-a", address: netip.MustParseAddr("127.0.0.11")},
		{name: "master-b", address: netip.MustParseAddr("127.0.0.12")},
	}
}

func newMinions() []*minionHost {
	return []*minionHost{
		{id: "web-01"}, {id: "web-02"}, {id: "web-03"}, {id: "web-04"}, {id: "api-01"}, {id: "api-02"},
		{id: "cache-01"}, {id: "laptop-17"},
		{id: "db-01", hot: true}, {id: "db-02", hot: true}, {id: "lb-01", hot: true}, {id: "lb-02", hot: true},
	}
}

const masterSettings = `id: %s
root_dir: %q
interface: 127.0.0.1
ret_port: %s
publish_port: 0
auto_accept: false
file_roots:
  base: [%q]
pillar_roots:
  base: [%q]
`

const minionSettings = `id: %s
root_dir: %q
master: [master-a, master-b]
enable_fqdns_grains: false
`

const failoverSettings = `master_type: failover
master_failback: true
master_failback_interval: 2
`

const pillarTop = `base:
  '*': [common]
  'web-*': [web]
  'api-*': [api]
  'db-*': [db]
  'lb-*': [lb]
`

// commonPillar is the file that the demo edits, as it stands after so many edits.
func commonPillar(edits int) string {
	flag := "legacy_checkout"
	if edits%2 == 1 {
		flag = "new_checkout"
	}
	return fmt.Sprintf(`release: 1.4.%d
ntp:
  servers: [time1.example.com, time2.example.com]
monitoring:
  endpoint: https://metrics.example.com
  token: demo-token-%04d
features:
  %s: true
`, 2+edits, 7321+edits*613, flag)
}

func (s *stage) writeFiles() error {
	files := map[string]string{
		"pillar/top.sls":    pillarTop,
		"pillar/common.sls": commonPillar(0),
		"pillar/web.sls":    "nginx:\n  workers: 4\n  server_name: shop.example.com\n",
		"pillar/api.sls":    "api:\n  port: 8443\n  database_url: postgres://shop@db-01/shop\n",
		"pillar/db.sls":     "postgres:\n  max_connections: 200\n  password: demo-password\n",
		"pillar/lb.sls":     "haproxy:\n  backends: [web-01, web-02, web-03, web-04]\n",
	}
	for _, m := range s.masters {
		_, port, _ := strings.Cut(m.door.Addr(), ":")
		files[m.name+"/master"] = fmt.Sprintf(masterSettings, m.name, s.path(m.name), port, s.path("states"), s.path("pillar"))
	}
	for _, m := range s.minions {
		settings := fmt.Sprintf(minionSettings, m.id, s.path(m.id))
		if !m.hot {
			settings += failoverSettings
		}
		role, _, _ := strings.Cut(m.id, "-")
		files[m.id+"/minion"] = settings + "grains:\n  role: " + role + "\n"
	}
	for name, text := range files {
		if err := writeFile(s.path(name), text); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func (s *stage) editPillar() error {
	s.edits++
	return atomicfile.Write(s.path("pillar/common.sls"), []byte(commonPillar(s.edits)), 0o600)
}
