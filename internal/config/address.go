package config

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MasterAddress is one entry of a minion's master setting.
type MasterAddress struct {
	Name string // as written
	Host string // without brackets
	Port int
}

func (r *reader) masters(m *Minion) {
	port := r.port("master_port")
	m.PublishPort = r.port("publish_port")
	m.MasterType = r.masterType()
	m.RandomMaster = r.flag("random_master")
	if r.flag("master_shuffle") {
		m.RandomMaster = true
	}
	m.MasterFailback = r.flag("master_failback")
	m.SourceAddress = r.text("source_address")
	m.SourceInterfaceName = r.text("source_interface_name")
	if r.get("ipv6") != nil {
		m.IPv6 = new(r.flag("ipv6"))
	}
	if m.MasterType == "" {
		return
	}
	names := r.texts("master")
	if len(names) == 0 && r.text("file_client") != "local" {
		r.invalid("master", "names no master")
	}
	for _, name := range names {
		address, err := parseMasterAddress(name, port)
		switch {
		case err != nil:
			r.invalid("master", "%v", err)
		case slices.ContainsFunc(m.Masters, func(a MasterAddress) bool { return a.Host == address.Host && a.Port == address.Port }):
			r.notice("master", "'%s' is listed twice; brine connects once", name)
		default:
			m.Masters = append(m.Masters, address)
		}
	}
}

// masterType is empty for a type whose master setting holds no addresses.
func (r *reader) masterType() string {
	switch kind := r.choice("master_type", MasterTypeStr, MasterTypeFailover, "distributed", "func", "disable"); {
	case kind == MasterTypeStr || kind == MasterTypeFailover:
		return kind
	case kind == "distributed":
		r.noticeLack("master_type", "brine does not honour 'distributed', and uses 'failover' instead")
		return MasterTypeFailover
	case kind == "func":
		r.refuseLack("master_type", "brine cannot run a function to find its master; list the masters")
	case r.text("file_client") != "local":
		r.refuse("master_type", "'disable' needs file_client: local")
	}
	r.get("master")
	return ""
}

func parseMasterAddress(name string, port int) (MasterAddress, error) {
	host := strings.TrimSpace(name)
	if before, after, err := net.SplitHostPort(host); err == nil {
		host = before
		if port, err = strconv.Atoi(after); err != nil || port < 1 || port > 65535 {
			return MasterAddress{}, fmt.Errorf("'%s' does not end in a port from 1 to 65535", name)
		}
	} else if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.String()
	} else if !isHostName(host) {
		return MasterAddress{}, fmt.Errorf("'%s' is not host, host:port or [address]:port; write several masters as a list", name)
	}
	return MasterAddress{Name: name, Host: host, Port: port}, nil
}

func isHostName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(".-_", c)
	})
}
