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
	"brine/internal/history"
	"brine/internal/value"
)

// master is where a live master keeps things. Of a bare socket, only that is known.
type master struct {
	settings   *config.Master
	socket     string
	home       string // the path to name it after
	keys       string
	cache      string
	history    string
	host, port string
	limitation string // what its settings keep the console from seeing
}

func openFolder(dir string) (*master, error) {
	if !exists(filepath.Join(dir, "master")) && !exists(filepath.Join(dir, "master.d")) {
		if exists(filepath.Join(dir, "minion")) || exists(filepath.Join(dir, "minion.d")) {
			return nil, errors.New("this is a minion's config folder, and this brine has no minion sources; give a master's")
		}
		return nil, errors.New("the folder holds no master or master.d; give a master's config folder, an event socket or a recording")
	}
	settings, err := config.LoadMaster(dir)
	if err != nil {
		return nil, err
	}
	if settings.Opts.Str("ipc_mode") == "tcp" {
		return nil, errors.New("ipc_mode: tcp puts the event bus on a TCP port, which brine does not read")
	}
	return &master{
		settings: settings, socket: filepath.Join(settings.SockDir, event.PubSocket), home: trimSaltDirs(dir),
		keys: settings.PKIDir, cache: settings.CacheDir, history: history.Path(settings.CacheDir),
		host: settings.Interface, port: strconv.Itoa(settings.RetPort), limitation: cacheLimitation(settings.Opts),
	}, nil
}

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
	description := Description{Where: where, HasPillar: m.cache != ""}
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
