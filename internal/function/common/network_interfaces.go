package common

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"brine/internal/address"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/netinfo"
	"brine/internal/value"
)

func onInterfaces(name, doc string, read func([]netinfo.Interface, *function.Call) value.Value, params ...function.Param) function.Function {
	return function.Function{Name: "network." + name, Doc: doc, Params: params, Run: func(_ context.Context, c *function.Call) (value.Value, error) {
		faces, err := netinfo.Interfaces()
		return read(faces, c), err
	}}
}

// onInterface answers, as Salt does, with a sentence if there is no such interface.
func onInterface(name, doc string, read func(info *value.Dict) value.Value) function.Function {
	return onInterfaces(name, doc, func(faces []netinfo.Interface, c *function.Call) value.Value {
		var names []string
		for _, face := range faces {
			if names = append(names, face.Name); face.Name == c.Text("iface") {
				if found := read(face.Info()); found != nil {
					return found
				}
				return empty
			}
		}
		return value.Str(fmt.Sprintf(`Interface "%s" not in available interfaces: "%s"`, c.Text("iface"), strings.Join(names, `", "`)))
	}, arg.Text("iface"))
}

func interfaceFunctions() []function.Function {
	face, loopback, cidr := arg.Maybe("interface"), arg.Off("include_loopback"), arg.MaybeText("cidr")
	hardware := onInterface("hw_addr", "Returns an interface's hardware address.", func(info *value.Dict) value.Value { return info.Get("hwaddr") })
	four := onInterfaces("ip_addrs", "Lists the IPv4 addresses. `type` is `public` or `private`.", listAddresses(32, false), face, loopback, cidr, arg.MaybeText("type"))
	six := onInterfaces("ip_addrs6", "Lists the IPv6 addresses.", listAddresses(128, false), face, loopback, cidr)
	return []function.Function{
		hardware, hardware.Alias("network.hwaddr"), four, four.Alias("network.ipaddrs"), six, six.Alias("network.ipaddrs6"),
		onInterfaces("interfaces", "Returns each interface's state and addresses.", func(faces []netinfo.Interface, _ *function.Call) value.Value {
			all := value.NewDict()
			for _, face := range faces {
				all.Set(face.Name, face.Info())
			}
			return all
		}),
		onInterface("interface", "Returns an interface's IPv4 addresses, with their masks.", func(info *value.Dict) value.Value { return info.Get("inet") }),
		onInterface("interface_ip", "Returns an interface's first IPv4 address.", func(info *value.Dict) value.Value {
			first, _ := value.Traverse(info, "inet:0:address", "")
			return first
		}),
		onInterfaces("subnets", "Lists the IPv4 networks that the machine is on.", listAddresses(32, true), arg.Maybe("interfaces")),
		onInterfaces("subnets6", "Lists the IPv6 networks that the machine is on.", listAddresses(128, true)),
		onInterfaces("in_subnet", "Reports whether the machine has an address in a network.", func(faces []netinfo.Interface, c *function.Call) value.Value {
			return value.Bool(value.Truthy(listAddresses(32, false)(faces, c)) || value.Truthy(listAddresses(128, false)(faces, c)))
		}, arg.Text("cidr")),
		{Name: "network.get_hostname", Doc: "Returns the host name.", Run: func(context.Context, *function.Call) (value.Value, error) {
			name, err := os.Hostname()
			return value.Str(name), err
		}},
		{Name: "network.calc_net", Doc: "Returns the network that an address lies in.", Params: function.Params(arg.Text("ip_addr"), arg.MaybeText("netmask")), Run: calcNet},
		{Name: "network.convert_cidr", Doc: "Returns a network's first and last address, and its mask.", Params: function.Params(arg.Text("cidr")), Run: convertCIDR},
		{Name: "network.reverse_ip", Doc: "Returns the name under which DNS keeps an address.", Params: function.Params(arg.Any("ip_addr")), Run: reverseIP},
	}
}

// listAddresses lists the addresses of a size, or their networks, as narrowed by the arguments that a function has.
func listAddresses(size int, networks bool) func([]netinfo.Interface, *function.Call) value.Value {
	return func(faces []netinfo.Interface, c *function.Call) value.Value {
		given := func(name string) value.Value {
			if c.Declares(name) {
				return c.Value(name)
			}
			return nil
		}
		globs := append(arg.Commas(given("interface")), arg.Commas(given("interfaces"))...)
		var found []netip.Prefix
		for _, face := range faces {
			chosen := slices.ContainsFunc(globs, func(glob string) bool { matched, _ := path.Match(strings.TrimSpace(glob), face.Name); return matched })
			for _, a := range face.Addresses {
				if ip := a.Addr(); (chosen || len(globs) == 0) && ip.BitLen() == size && (!ip.IsLoopback() || value.Truthy(given("include_loopback"))) && admits(given("cidr"), given("type"), ip) {
					found = append(found, a.Prefix)
				}
			}
		}
		slices.SortFunc(found, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
		var texts []string
		for _, a := range found {
			text := a.Addr().String()
			if networks {
				text = a.Masked().String()
			}
			if !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		return value.FromStrings(texts)
	}
}

func admits(cidr, kind value.Value, ip netip.Addr) bool {
	if value.Truthy(cidr) {
		network, ok := address.Parse(cidr)
		return ok && network.Network().Addr() == network.Addr && network.Network().Contains(ip)
	}
	if private := (address.Address{Addr: ip, Bits: -1}).Is("private"); private {
		return value.Text(kind) != "public"
	}
	return value.Text(kind) != "private"
}

func networkOf(text string) (netip.Prefix, error) {
	a, ok := address.Parse(value.Str(text))
	if !ok {
		return netip.Prefix{}, fmt.Errorf("'%s' does not appear to be an IPv4 or IPv6 network", text)
	}
	return a.Network(), nil
}

func calcNet(_ context.Context, c *function.Call) (value.Value, error) {
	network, err := networkOf(strings.TrimSuffix(c.Text("ip_addr")+"/"+c.Text("netmask"), "/"))
	return value.Str(network.String()), err
}

func convertCIDR(_ context.Context, c *function.Call) (value.Value, error) {
	network, err := networkOf(c.Text("cidr"))
	if err != nil {
		return nil, err
	}
	mask, last := netinfo.Netmask(network), network.Addr().AsSlice()
	for i, bits := range mask.AsSlice() {
		last[i] |= ^bits
	}
	broadcast, _ := netip.AddrFromSlice(last)
	return value.NewDict().SetStr("network", network.Addr().String()).SetStr("netmask", mask.String()).SetStr("broadcast", broadcast.String()), nil
}

func reverseIP(_ context.Context, c *function.Call) (value.Value, error) {
	a, err := bareAddress(c.Value("ip_addr"))
	var name string
	for _, b := range slices.Backward(a.AsSlice()) {
		if a.Is4() {
			name += strconv.Itoa(int(b)) + "."
		} else {
			name += fmt.Sprintf("%x.%x.", b&15, b>>4)
		}
	}
	if a.Is4() {
		return value.Str(name + "in-addr.arpa"), err
	}
	return value.Str(name + "ip6.arpa"), err
}
