//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/pki"
)

const (
	loopback = "127.0.0.1"
	patience = 5 * time.Minute
)

// master is a real master with default settings, stock or brine, in a folder of its own.
type master struct {
	*process
	bin, dir string
	config   *config.Master
}

func writeFiles(dir string, files map[string]string) error {
	err := os.MkdirAll(dir, 0o700)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return err
}

func freePorts() (ports [2]int, _ error) {
	for i := range ports {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return ports, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

func placeSettings(dir string) string {
	return fmt.Sprintf("root_dir: %[1]s\npki_dir: %[1]s/pki\nuser: %s\nenable_fqdns_grains: false\n", dir, client.UserName())
}

// newMaster starts a master that has accepted so many minions' keys.
func newMaster(ctx context.Context, bin, dir string, minions int, key pki.PublicKey, settings string) (*master, error) {
	ports, err := freePorts()
	if err != nil {
		return nil, err
	}
	m := &master{bin: bin, dir: dir}
	settings += placeSettings(dir) + fmt.Sprintf("interface: %s\npublish_port: %d\nret_port: %d\npillar_roots: {base: [%s]}\nfile_roots: {base: [%s/states]}\n",
		loopback, ports[0], ports[1], m.pillarDir(), dir)
	accepted := map[string]string{}
	for i := range minions {
		accepted[minionID(i)] = key.PEM
	}
	err = errors.Join(writeFiles(dir, map[string]string{"master": settings}), writeFiles(m.pillarDir(), pillarTree()),
		writeFiles(filepath.Join(dir, "pki", string(pki.Accepted)), accepted))
	if err != nil {
		return nil, err
	}
	if m.config, err = config.LoadMaster(dir); err != nil {
		return nil, err
	}
	return m, m.start(ctx)
}

func (m *master) pillarDir() string { return filepath.Join(m.dir, "pillar") }

func (m *master) start(ctx context.Context) (err error) {
	if m.process, err = startProcess(filepath.Join(m.bin, "salt-master"), m.dir); err != nil {
		return err
	}
	err = await(ctx, "the master to listen", func() bool {
		for _, port := range []int{m.config.PublishPort, m.config.RetPort} {
			socket, err := dial(ctx, port)
			if err != nil {
				return false
			}
			_ = socket.Close()
		}
		return true
	})
	if err != nil {
		m.kill()
	}
	return err
}

// settle waits until a process has used under a tenth of a core for a second, or as long as it may take.
func (p *process) settle(ctx context.Context) {
	const longest = 30
	for range longest {
		before := p.cpu()
		if pause(ctx, time.Second); p.cpu()-before < time.Second/10 {
			return
		}
	}
}

func await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		if pause(ctx, 20*time.Millisecond); ctx.Err() != nil {
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
	return nil
}
