package link

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// Network is the machine's own network, as a minion's settings narrow it.
type Network struct {
	IPv6            *bool // true prefers it, false rules it out for names, nil prefers IPv4
	SourceAddress   string
	SourceInterface string // wins over SourceAddress, as in Salt
}

// Resolve is a Resolver. A name under .local is also asked for by multicast DNS.
func (n Network) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	family := "ip"
	if n.IPv6 != nil && !*n.IPv6 {
		family = "ip4"
	}
	lookup := func(ctx context.Context) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, family, host)
	}
	if name := strings.ToLower(strings.TrimSuffix(host, ".")); strings.HasSuffix(name, ".local") {
		lookup = either(lookup, func(ctx context.Context) ([]netip.Addr, error) { return lookupMulticast(ctx, name, family == "ip") })
	}
	addresses, err := lookup(ctx)
	rank := func(address netip.Addr) int {
		if address.Unmap().Is6() == (n.IPv6 != nil && *n.IPv6) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return rank(a) - rank(b) })
	return addresses, err
}

// Dial is a Dialer. It looks the source up each time, since a laptop's addresses change.
func (n Network) Dial(ctx context.Context, address string) (net.Conn, error) {
	destination, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if n.SourceInterface != "" || n.SourceAddress != "" {
		source, err := n.source(ctx, destination.Addr())
		if err != nil {
			return nil, err
		}
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	return dialer.DialContext(ctx, "tcp", address)
}

func (n Network) source(ctx context.Context, destination netip.Addr) (netip.Addr, error) {
	var candidates []netip.Addr
	var err error
	setting := "source_address " + n.SourceAddress
	if n.SourceInterface != "" {
		setting = "source_interface_name " + n.SourceInterface
		candidates, err = interfaceAddresses(n.SourceInterface)
	} else {
		candidates, err = net.DefaultResolver.LookupNetIP(ctx, "ip", strings.Trim(n.SourceAddress, "[]"))
	}
	if err != nil {
		return netip.Addr{}, fmt.Errorf("%s: %w", setting, err)
	}
	for _, candidate := range candidates {
		if candidate = candidate.Unmap(); candidate.Is4() == destination.Is4() && candidate.IsLinkLocalUnicast() == destination.IsLinkLocalUnicast() {
			return candidate, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("%s has no address from which to reach %s", setting, destination)
}

func interfaceAddresses(name string) ([]netip.Addr, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, err
	}
	assigned, err := device.Addrs()
	var addresses []netip.Addr
	for _, one := range assigned {
		if prefix, err := netip.ParsePrefix(one.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses, err
}
