package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"brine/agent"
	"brine/internal/config"
	"brine/internal/pki"
	"brine/internal/relay"
	"brine/master"
)

const (
	// A socket's whole path must fit in about 100 bytes, and the demo adds 70 to the temporary folder's.
	maxTempDirBytes = 30
	requestPort     = 4506 // as the minions believe
)

// stage is the fleet. After start, only one goroutine may use it at a time.
type stage struct {
	dir       string
	masters   []*masterHost
	minions   []*minionHost
	mastersUp chan struct{}
	edits     int
}

type masterHost struct {
	name    string
	address netip.Addr
	config  *config.Master
	running *master.Master // nil while it is killed
	frozen  bool
	cables  []cable
	door    *relay.Relay // its ret_port as configured, which stays the same when it is revived
}

type minionHost struct {
	id      string
	hot     bool
	cables  map[*masterHost]cable
	running *agent.Agent
}

// cable is the way from one minion to one master.
type cable struct{ requests, publications *relay.Relay }

func (c cable) both(do func(*relay.Relay)) {
	do(c.requests)
	do(c.publications)
}

// newStage writes the config files, and no more, so that the console can be drawn at once.
func newStage() (*stage, error) {
	parent := os.TempDir()
	if len(parent) > maxTempDirBytes && runtime.GOOS != "windows" {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "brine-")
	if err != nil {
		return nil, err
	}
	s := &stage{dir: dir, masters: newMasters(), minions: newMinions(), mastersUp: make(chan struct{})}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *stage) prepare() error {
	dir, err := filepath.Abs(s.dir)
	if err != nil {
		return err
	}
	s.dir = dir
	for _, m := range s.masters {
		if m.door, err = relay.Listen("127.0.0.1:0", ""); err != nil {
			return err
		}
	}
	return s.writeFiles()
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, name) }

func (s *stage) sources() (specs []string) {
	for _, m := range s.masters {
		specs = append(specs, m.name+"="+s.path(m.name))
	}
	return specs
}

func (s *stage) start(ctx context.Context) error {
	if err := s.layCables(); err != nil {
		return err
	}
	if err := s.startMasters(ctx); err != nil {
		return err
	}
	close(s.mastersUp)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0)) // making keys is the slow part
	for _, m := range s.minions {
		group.Go(func() error { return s.startMinion(ctx, m) })
	}
	return group.Wait()
}

func (s *stage) layCables() error {
	for _, minion := range s.minions {
		minion.cables = map[*masterHost]cable{}
		for _, m := range s.masters {
			requests, err := relay.Listen("127.0.0.1:0", "")
			if err != nil {
				return err
			}
			publications, err := relay.Listen("127.0.0.1:0", "")
			if err != nil {
				requests.Close()
				return err
			}
			minion.cables[m] = cable{requests, publications}
			m.cables = append(m.cables, minion.cables[m])
		}
	}
	return nil
}

// startMasters gives all of them one key pair, as hot minions need.
func (s *stage) startMasters(ctx context.Context) (err error) {
	first := s.masters[0]
	for _, m := range s.masters {
		if m.config, err = config.LoadMaster(s.path(m.name)); err != nil {
			return err
		}
		if m == first {
			_, err = pki.LoadOrCreate(m.config.PKIDir, "master", m.config.KeySize)
		} else {
			err = copyFile(filepath.Join(first.config.PKIDir, "master.pem"), filepath.Join(m.config.PKIDir, "master.pem"))
		}
		if err != nil {
			return err
		}
		if err := m.revive(ctx); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeFile(to, string(content))
}

func (s *stage) startMinion(ctx context.Context, m *minionHost) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	settings, err := config.LoadMinion(s.path(m.id))
	if err != nil {
		return err
	}
	pair, err := pki.LoadOrCreate(settings.PKIDir, "minion", settings.KeySize)
	if err != nil {
		return err
	}
	for _, host := range s.masters {
		if err := writeFile(filepath.Join(host.config.PKIDir, string(pki.Accepted), m.id), pair.Public.PEM); err != nil {
			return err
		}
	}
	m.running, err = agent.Start(ctx, settings, agent.Options{Log: slog.New(slog.DiscardHandler), Resolve: s.resolve, Dial: m.dial})
	return err
}

func (s *stage) resolve(_ context.Context, name string) ([]netip.Addr, error) {
	for _, m := range s.masters {
		if m.name == name {
			return []netip.Addr{m.address}, nil
		}
	}
	return nil, fmt.Errorf("the demo has no host called %s", name)
}

// dial reaches a master through this minion's relays, and nothing else at all.
func (m *minionHost) dial(ctx context.Context, address string) (net.Conn, error) {
	wanted, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	for host, c := range m.cables {
		if host.address == wanted.Addr() {
			via := c.publications
			if wanted.Port() == requestPort {
				via = c.requests
			}
			return (&net.Dialer{}).DialContext(ctx, "tcp", via.Addr())
		}
	}
	return nil, fmt.Errorf("the demo has no host at %s", address)
}

// kill cuts the cables first, so that minions get no more warning than from a crash.
func (m *masterHost) kill() {
	for _, c := range m.cables {
		c.both((*relay.Relay).Refuse)
	}
	if m.running != nil {
		m.running.Stop()
		m.running = nil
	}
}

func (m *masterHost) well() bool { return m.running != nil && !m.frozen }

func (m *masterHost) freeze() {
	m.frozen = true
	for _, c := range m.cables {
		c.both((*relay.Relay).Freeze)
	}
}

// revive undoes kill and freeze.
func (m *masterHost) revive(ctx context.Context) (err error) {
	if m.running == nil {
		anyPort := *m.config
		anyPort.RetPort = 0
		if m.running, err = master.Start(ctx, &anyPort, master.Options{Log: slog.New(slog.DiscardHandler)}); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	m.frozen = false
	m.door.SetTarget(m.running.RequestAddress())
	for _, c := range m.cables {
		c.requests.SetTarget(m.running.RequestAddress())
		c.publications.SetTarget(m.running.PublishAddress())
		c.both((*relay.Relay).Thaw)
		if err := c.requests.Reopen(); err != nil {
			return err
		}
		if err := c.publications.Reopen(); err != nil {
			return err
		}
	}
	return nil
}

// close takes the cables away first, so that no minion waits on a frozen one to say goodbye.
func (s *stage) close() error {
	var stopping sync.WaitGroup
	for _, m := range s.masters {
		for _, c := range m.cables {
			c.both((*relay.Relay).Close)
		}
		if m.door != nil {
			m.door.Close()
		}
		stopping.Go(m.kill)
	}
	for _, m := range s.minions {
		if m.running != nil {
			stopping.Go(m.running.Stop)
		}
	}
	stopping.Wait()
	return os.RemoveAll(s.dir)
}
