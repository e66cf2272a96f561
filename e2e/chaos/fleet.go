//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/pki"
	"brine/internal/relay"
	"brine/internal/testpg"
)

// Each master and each route has these ports, on a loopback address of its own.
const publishPort, requestPort = "25505", "25506"

type mode int

const (
	hot mode = iota
	failover
	failback
	modes
)

type master struct {
	*daemon
	address    string
	client     *client.Client
	toDatabase *relay.Relay // in a cluster
}

type minion struct {
	*daemon
	mode    mode
	primary *master
	routes  []*route
}

// route is one minion's way to one master.
type route struct {
	name              string
	publish, requests *relay.Relay
}

func (r *route) both(act func(*relay.Relay)) {
	act(r.publish)
	act(r.requests)
}

func (r *route) freeze() { r.both((*relay.Relay).Freeze) }

type fleet struct {
	options
	dir      string
	masters  []*master
	minions  []*minion
	daemons  []*daemon
	relays   []*relay.Relay
	jobIDs   jobIDs
	database *testpg.Server // in a cluster
}

// newFleet writes all configuration. The fleet must be closed even after an error.
func newFleet(o options) (f *fleet, err error) {
	f = &fleet{options: o}
	if f.binary, err = filepath.Abs(o.binary); err != nil {
		return f, err
	}
	if f.dir, err = os.MkdirTemp("", "brine-chaos"); err != nil {
		return f, err
	}
	// Hot masters must share a key. Minions do so only to save time.
	for _, role := range []string{"master", "minion"} {
		if _, err := pki.LoadOrCreate(filepath.Join(f.dir, role+"-key"), role, 2048); err != nil {
			return f, err
		}
	}
	if o.cluster {
		f.database, err = testpg.New()
	}
	for i := 0; i < o.masters && err == nil; i++ {
		err = f.addMaster(i)
	}
	for i := 0; i < o.minions && err == nil; i++ {
		err = f.addMinion(i)
	}
	return f, err
}

func address(master, host int) string {
	return fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()%250, 200+master, host)
}

func (f *fleet) newDaemon(role, name, settings string) (*daemon, error) {
	d := &daemon{binary: f.binary, role: role, name: name, dir: filepath.Join(f.dir, name)}
	f.daemons = append(f.daemons, d)
	if err := os.CopyFS(filepath.Join(d.dir, "pki"), os.DirFS(filepath.Join(f.dir, role+"-key"))); err != nil {
		return nil, err
	}
	text := fmt.Sprintf("id: %s\nroot_dir: %s\npki_dir: %[2]s/pki\nsock_dir: %[2]s/run\ncachedir: %[2]s/cache\nuser: %s\nlog_level: info\nenable_fqdns_grains: false\n%s",
		name, d.dir, client.UserName(), settings)
	return d, os.WriteFile(filepath.Join(d.dir, role), []byte(text), 0o600)
}

func (f *fleet) addMaster(i int) error {
	m := &master{address: address(i, 250)}
	clustered, err := f.clusterSettings(m)
	if err != nil {
		return err
	}
	m.daemon, err = f.newDaemon("master", fmt.Sprintf("master%d", i+1), fmt.Sprintf(
		"interface: %s\npublish_port: %s\nret_port: %s\nauto_accept: true\npillar_roots: {base: [%[4]s/pillar]}\nfile_roots: {base: [%[4]s/states]}\n",
		m.address, publishPort, requestPort, f.dir)+clustered)
	if err != nil {
		return err
	}
	settings, err := config.LoadMaster(m.dir)
	if err == nil {
		m.client, f.masters = client.New(settings), append(f.masters, m)
	}
	return err
}

func (f *fleet) addMinion(i int) (err error) {
	name, first := fmt.Sprintf("minion%d", i+1), i/int(modes)
	m := &minion{mode: mode(i) % modes, primary: f.masters[first%len(f.masters)]}
	var addresses []string
	for n := range f.masters {
		index := (first + n) % len(f.masters)
		to, from := f.masters[index], address(index, i+1)
		r := &route{name: name + " to " + to.name}
		if r.publish, err = f.relay(from, to.address, publishPort); err != nil {
			return err
		}
		if r.requests, err = f.relay(from, to.address, requestPort); err != nil {
			return err
		}
		m.routes, addresses = append(m.routes, r), append(addresses, from)
	}
	settings := fmt.Sprintf("master: [%s]\nmaster_port: %s\n", strings.Join(addresses, ", "), requestPort)
	if m.mode != hot {
		settings += fmt.Sprintf("master_type: failover\nmaster_failback: %v\n", m.mode == failback)
	}
	m.daemon, err = f.newDaemon("minion", name, settings)
	f.minions = append(f.minions, m)
	return err
}

func (f *fleet) relay(from, to, port string) (*relay.Relay, error) {
	r, err := relay.Listen(net.JoinHostPort(from, port), net.JoinHostPort(to, port))
	if err == nil {
		f.relays = append(f.relays, r)
	}
	return r, err
}

func (f *fleet) start() error {
	for _, d := range f.daemons {
		if err := d.start(); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) crashes() (err error) {
	for _, d := range f.daemons {
		d.noteCrash()
		err = errors.Join(err, d.crash)
	}
	return err
}

// stop ends every daemon with SIGTERM, so that minions end their jobs too.
func (f *fleet) stop() {
	for _, d := range f.daemons {
		d.signal(syscall.SIGTERM)
		d.signal(syscall.SIGCONT)
	}
	for _, d := range f.daemons {
		d.await()
	}
}

func (f *fleet) close() {
	f.stop()
	for _, r := range f.relays {
		r.Close()
	}
	if f.database != nil {
		f.database.Close()
	}
	if f.keep {
		fmt.Println("kept", f.dir)
	} else if err := os.RemoveAll(f.dir); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
	}
}
