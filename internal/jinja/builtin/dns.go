package builtin

import (
	"context"
	"net"
	"time"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

// dnsCheck resolves a name, and prefers an address on which the port answers.
func dnsCheck(c py.Call) value.Value {
	const patience, eachAddress = 10 * time.Second, 2 * time.Second
	ctx, cancel := context.WithTimeout(c.Context, patience)
	defer cancel()
	families := []string{"ip"}
	if c.Bool(2) {
		families = []string{"ip6", "ip4"}
	} else if c.Args[2] != nil {
		families = []string{"ip4"}
	}
	for _, family := range families {
		found, err := net.DefaultResolver.LookupIP(ctx, family, c.SelfText())
		if err != nil {
			continue
		}
		chosen := found[0]
		for _, ip := range found {
			if conn, err := (&net.Dialer{Timeout: eachAddress}).DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), value.Text(c.Args[0]))); err == nil {
				chosen, _ = ip, conn.Close()
				break
			}
		}
		if chosen.To4() == nil {
			return value.Str("[" + chosen.String() + "]")
		}
		return value.Str(chosen.String())
	}
	panic(py.Errorf("DNS lookup or connection check of '%s' failed.", c.SelfText()))
}
