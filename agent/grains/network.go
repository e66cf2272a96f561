package grains

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"brine/internal/value"
)

// maxReverseLookups bounds the queries that a machine with very many addresses makes at once.
const maxReverseLookups = 64

func networkGrains(ctx context.Context, resolver Resolver, reverse bool) *value.Dict {
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	grains, addresses := interfaces()
	var names []string
	var waiting sync.WaitGroup
	if reverse {
		waiting.Go(func() { names = reverseNames(ctx, resolver, addresses) })
	}
	hostname, _ := os.Hostname()
	grains.Update(hostNames(ctx, resolver, hostname))
	waiting.Wait()
	return grains.Set("fqdns", value.FromStrings(names))
}

func interfaces() (*value.Dict, []netip.Addr) {
	hardware, both, four, six := value.NewDict(), value.NewDict(), value.NewDict(), value.NewDict()
	var all []netip.Addr
	faces, _ := net.Interfaces()
	for _, face := range faces {
		own := addressesOf(face)
		all = append(all, own...)
		v4, v6 := byFamily(own)
		hardware.SetStr(face.Name, cmp.Or(face.HardwareAddr.String(), "00:00:00:00:00:00"))
		both.Set(face.Name, value.NewList(slices.Concat(v4.Items, v6.Items)...))
		four.Set(face.Name, v4)
		six.Set(face.Name, v6)
	}
	slices.SortFunc(all, netip.Addr.Compare)
	all = slices.Compact(all)
	v4, v6 := byFamily(all)
	return value.NewDict().Set("hwaddr_interfaces", hardware).Set("ip_interfaces", both).Set("ip4_interfaces", four).Set("ip6_interfaces", six).
		Set("ipv4", v4).Set("ipv6", v6), all
}

func addressesOf(face net.Interface) []netip.Addr {
	var addresses []netip.Addr
	networks, _ := face.Addrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

func byFamily(addresses []netip.Addr) (four, six *value.List) {
	four, six = value.NewList(), value.NewList()
	for _, address := range addresses {
		if address = address.Unmap(); address.Is4() {
			four.Append(value.Str(address.String()))
		} else {
			six.Append(value.Str(address.String()))
		}
	}
	return four, six
}

func hostNames(ctx context.Context, resolver Resolver, hostname string) *value.Dict {
	canonical, _ := resolver.LookupCNAME(ctx, hostname)
	fqdn := strings.TrimSuffix(canonical, ".")
	if fqdn == "" || strings.EqualFold(fqdn, hostname) { // the resolver lowers the case
		fqdn = hostname
	}
	found, _ := resolver.LookupIPAddr(ctx, fqdn)
	var addresses []netip.Addr
	for _, ip := range found {
		if address, ok := netip.AddrFromSlice(ip.IP); ok && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	four, six := byFamily(addresses)
	host, domain, _ := strings.Cut(fqdn, ".")
	return value.NewDict().SetStr("localhost", hostname).SetStr("fqdn", fqdn).SetStr("host", host).SetStr("domain", domain).
		Set("fqdn_ip4", four).Set("fqdn_ip6", six)
}

func reverseNames(ctx context.Context, resolver Resolver, addresses []netip.Addr) []string {
	addresses = slices.DeleteFunc(slices.Clone(addresses), func(a netip.Addr) bool { return !a.IsGlobalUnicast() })
	answers := make([][]string, min(len(addresses), maxReverseLookups))
	var waiting sync.WaitGroup
	for i := range answers {
		waiting.Go(func() { answers[i], _ = resolver.LookupAddr(ctx, addresses[i].String()) })
	}
	waiting.Wait()
	names := slices.Concat(answers...)
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (m machine) networkFiles() *value.Dict {
	four, six := m.gateway4(), m.gateway6()
	grains := value.NewDict().Set("ip_gw", value.Bool(value.Truthy(four) || value.Truthy(six))).Set("ip4_gw", four).Set("ip6_gw", six)
	if text := cmp.Or(m.read("run/systemd/resolve/resolv.conf"), m.read("etc/resolv.conf")); text != "" {
		grains.Set("dns", parseResolvConf(text))
	}
	return grains
}

// A gateway grain is an address, True for a default route without one, or False.
func gatewayGrain(address netip.Addr) value.Value {
	if address.IsUnspecified() {
		return value.Bool(true)
	}
	return value.Str(address.String())
}

func (m machine) gateway4() value.Value {
	for line := range strings.Lines(m.read("proc/net/route")) {
		if f := strings.Fields(line); len(f) > 7 && f[1] == "00000000" && f[7] == "00000000" {
			n, _ := strconv.ParseUint(f[2], 16, 32)
			return gatewayGrain(netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(n)))))
		}
	}
	return value.Bool(false)
}

func (m machine) gateway6() value.Value {
	for line := range strings.Lines(m.read("proc/net/ipv6_route")) {
		// The kernel's own default route, through lo, rejects everything.
		if f := strings.Fields(line); len(f) > 9 && f[1] == "00" && f[9] != "lo" {
			raw, _ := hex.DecodeString(f[4])
			if address, ok := netip.AddrFromSlice(raw); ok {
				return gatewayGrain(address)
			}
		}
	}
	return value.Bool(false)
}

func parseResolvConf(text string) *value.Dict {
	var servers []netip.Addr
	var names, search, options, sortlist []string
	domain := ""
	for line := range strings.Lines(text) {
		if at := strings.IndexAny(line, "#;"); at >= 0 {
			line = line[:at]
		}
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "nameserver":
			if server, err := netip.ParseAddr(words[1]); err == nil && !slices.Contains(servers, server) {
				servers, names = append(servers, server), append(names, server.String())
			}
		case "domain":
			domain = words[1]
		case "search":
			search = words[1:]
		case "options":
			options = append(options, words[1:]...)
		case "sortlist":
			sortlist = append(sortlist, words[1:]...)
		}
	}
	four, six := byFamily(servers)
	return value.NewDict().Set("nameservers", value.FromStrings(names)).Set("ip4_nameservers", four).Set("ip6_nameservers", six).
		Set("sortlist", value.FromStrings(sortlist)).SetStr("domain", domain).Set("search", value.FromStrings(search)).Set("options", value.FromStrings(options))
}
