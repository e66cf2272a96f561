package config

import (
	"net"
	"strconv"

	"brine/internal/platform"
)

// Daemon holds what a master or minion needs only as a process.
type Daemon struct {
	PIDFile        string // empty for none
	LogAsJSON      bool
	MetricsAddress string // host:port; empty for none, and always for a minion
}

// daemonSettings names what daemon reads under brine:.
func (r *reader) daemonSettings() []string {
	if r.role == roleMaster {
		return []string{"log_format", "metrics_address"}
	}
	return []string{"log_format"}
}

func (r *reader) daemon(root string) Daemon {
	var d Daemon
	if r.text("pidfile") != "" {
		d.PIDFile = r.path(root, "pidfile")
	}
	format := r.text("brine:log_format")
	if d.LogAsJSON = format == "json"; !d.LogAsJSON && format != "" && format != "text" {
		r.expected("brine:log_format", "text or json", r.get("brine:log_format"))
	}
	if r.role == roleMaster {
		if d.MetricsAddress = r.text("brine:metrics_address"); d.MetricsAddress != "" && !IsListenAddress(d.MetricsAddress) {
			r.expected("brine:metrics_address", "an address and a port, such as 127.0.0.1:4507", r.get("brine:metrics_address"))
		}
	}
	return d
}

// IsListenAddress reports whether text is host:port, or :port for every address.
func IsListenAddress(text string) bool {
	_, port, _ := net.SplitHostPort(text) // the port of what cannot be split is empty
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

// RunAs is the user that a process must become, or "" to stay who it is. Only root can change.
func (c *Common) RunAs() string {
	if c.User == "root" || platform.IsWindows {
		return ""
	}
	return c.User
}
