package config

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"brine/internal/process"
)

const lookupTimeout = 5 * time.Second

// host is what loading needs to know about the machine.
type host struct {
	name      func(role string) string
	user      func() string
	lookupEnv func(string) (string, bool)
}

func thisHost() host { return host{name: hostName, user: currentUser, lookupEnv: os.LookupEnv} }

func currentUser() string {
	if u, err := process.Self(); err == nil {
		return u.Username
	}
	return ""
}

func hostName(role string) string {
	resolver := net.DefaultResolver
	if role == roleMaster {
		// No key hangs on a master's id, so its commands need not wait for DNS.
		resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, errors.ErrUnsupported
		}}
	}
	short, _ := os.Hostname()
	if name := firstRealName([]string{qualifiedName(resolver, short), short}); name != "localhost" {
		return name
	}
	return firstRealName(otherNames())
}

// qualifiedName is Python's getfqdn: the first name with a dot that the host's address has.
func qualifiedName(resolver *net.Resolver, short string) string {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	addresses, err := resolver.LookupHost(ctx, short)
	if err != nil {
		return short
	}
	names, _ := resolver.LookupAddr(ctx, addresses[0])
	for i := range names {
		if names[i] = strings.TrimSuffix(names[i], "."); strings.Contains(names[i], ".") {
			return names[i]
		}
	}
	return append(names, short)[0]
}

// otherNames are the last resorts of a machine that calls itself localhost.
func otherNames() []string {
	var names []string
	for _, file := range []string{"/etc/hostname", "/etc/nodename", "/etc/hosts"} {
		data, _ := os.ReadFile(file)
		for line := range strings.Lines(string(data)) {
			line, _, _ = strings.Cut(line, "#")
			if words := strings.Fields(line); len(words) == 1 || len(words) > 1 && (words[0] == "::1" || strings.HasPrefix(words[0], "127.")) {
				names = append(names, words...)
			}
		}
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
			names = append(names, network.IP.String())
		}
	}
	return names
}
