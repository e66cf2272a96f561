package source

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/value"
)

// master is a live source: how to reach its events, and where it keeps things. Of a bare socket, only that is known.
type master struct {
	socket  string // or whatever else tells its bus from others
	home    string // the path to name it after
	dial    dialer
	distant bool   // it is on another machine
	minion  string // it is this minion, and no master
	actor   Actor
	remote  *remote

	settings   *config.Master // the rest is known only of a master's config folder
	keys       string
	cache      string
	host, port string
	limitation string // what its settings keep the console from seeing
}

func openSocket(path string) *master {
	return &master{socket: path, home: socketHome(path), dial: dialSocket(path)}
}

func configures(dir, role string) bool {
	return exists(filepath.Join(dir, role)) || exists(filepath.Join(dir, role+".d"))
}

// roleOf says whose folder this is, or "". A daemon that runs on its defaults has only its key there.
func roleOf(dir string) string {
	hasKey := func(dir, role string) bool { return exists(filepath.Join(dir, "pki", role, role+".pub")) }
	for _, shows := range []func(dir, role string) bool{configures, hasKey} {
		for _, role := range []string{"master", "minion"} {
			if shows(dir, role) {
				return role
			}
		}
	}
	return ""
}

func openFolder(dir string) (*master, error) {
	switch roleOf(dir) {
	case "minion":
		return openMinion(dir)
	case "":
		return nil, errors.New("the folder holds no master or master.d, nor a minion's files; " + kinds)
	}
	settings, err := config.LoadMaster(dir)
	if err != nil {
		return nil, err
	}
	if settings.Opts.Str("ipc_mode") == "tcp" {
		return nil, errTCPBus
	}
	socket := filepath.Join(settings.SockDir, event.PubSocket)
	m := &master{
		settings: settings, socket: socket, dial: dialSocket(socket), home: trimSaltDirs(dir),
		keys: settings.PKIDir, cache: settings.CacheDir,
		host: settings.Interface, port: strconv.Itoa(settings.RetPort), limitation: cacheLimitation(settings.Opts),
	}
	m.actor = m
	return m, nil
}

var errTCPBus = errors.New("ipc_mode: tcp puts the event bus on a TCP port, which brine does not read")

func cacheLimitation(opts *value.Dict) string {
	if opts.Has("minion_data_cache") && !opts.Bool("minion_data_cache") {
		return "minion_data_cache is off, so a stock master keeps no pillar to show"
	}
	for _, key := range []string{"cache", "pillar.cache_driver"} {
		if driver := opts.Str(key); driver != "" && driver != "localfs" {
			return fmt.Sprintf("%s is %s; a stock master's pillar is read only from localfs", key, driver)
		}
	}
	return ""
}

func (m *master) describe(where string) Description {
	description := Description{Where: where, Minion: m.minion, HasPillar: m.cache != ""}
	if m.settings != nil && m.settings.Brine.Cluster != "" {
		description.Member = m.settings.ID
	}
	for _, host := range m.hosts() {
		description.Addresses = append(description.Addresses, net.JoinHostPort(host, m.port))
	}
	return description
}

// hosts are the master's interface or, if it listens on all, this machine's name and addresses.
func (m *master) hosts() (hosts []string) {
	if m.host == "" {
		return nil
	}
	if ip := net.ParseIP(m.host); ip == nil || !ip.IsUnspecified() {
		return []string{m.host}
	}
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	addresses, _ := net.InterfaceAddrs() // without them, link reports still say which master is which
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			hosts = append(hosts, network.IP.String())
		}
	}
	return hosts
}
