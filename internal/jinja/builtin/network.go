package builtin

import (
	"encoding/hex"
	"strings"

	"brine/internal/address"
	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineNetwork(t py.Table) {
	for name, versions := range map[string][]int{"ip": {4, 6}, "ipv4": {4}, "ipv6": {6}} {
		t.Def("is_"+name, "options=None", func(c py.Call) value.Value {
			return value.Bool(len(addresses(c, []value.Value{c.Self}, versions)) > 0)
		})
		if name == "ip" {
			name = "ipaddr"
		}
		t.Def(name, "options=None", func(c py.Call) value.Value {
			return mapAddresses(c, versions, func(a address.Address) value.Value { return value.Str(a.String()) })
		})
	}
	define := func(name string, convert func(py.Call, address.Address) value.Value) {
		t.Def(name, "options=None, version=None", func(c py.Call) value.Value {
			versions := []int{4, 6}
			if c.Bool(1) {
				versions = []int{c.Int(1)}
			}
			result := mapAddresses(c, versions, func(a address.Address) value.Value { return convert(c, a) })
			if !c.Truth(result) {
				return nil
			}
			return result
		})
	}
	define("ip_host", func(_ py.Call, a address.Address) value.Value { return value.Str(a.WithLength().String()) })
	define("network_hosts", hosts)
	define("network_size", func(c py.Call, a address.Address) value.Value {
		return c.Binary("**", value.Int(2), value.Int(a.BitLen()-a.Network().Bits()))
	})
	t.Def("ipwrap", "", bracketIPv6)
	t.Def("filter_by_networks", "networks", filterByNetworks)
	t.Def("mac_str_to_bytes", "", func(c py.Call) value.Value {
		text := c.SelfText()
		if len(text) == len("00:00:00:00:00:00") {
			text = strings.ReplaceAll(text, text[2:3], "")
		}
		mac, err := hex.DecodeString(text)
		if err != nil || len(mac) != 6 {
			py.Raise("Invalid MAC address")
		}
		return value.Bytes(mac)
	})
}

// addresses returns the candidates that pass the options in the first argument, by version.
func addresses(c py.Call, candidates []value.Value, versions []int) (found []address.Address) {
	options := ""
	if c.Bool(0) {
		options = c.Str(0)
	}
	for _, version := range versions {
		for _, candidate := range candidates {
			a, ok := parseAddress(c.Defined(candidate))
			for option := range strings.SplitSeq(options, ",") {
				c.Step()
				ok = ok && a.Is(strings.TrimSpace(option))
			}
			if ok && (a.Is4() && version == 4 || a.Is6() && version == 6) {
				found = append(found, a)
			}
		}
	}
	return found
}

// mapAddresses converts one address or a list of them. Anything else gives None.
func mapAddresses(c py.Call, versions []int, convert func(address.Address) value.Value) value.Value {
	if isText(c.Self) {
		if found := addresses(c, []value.Value{c.Self}, versions); len(found) > 0 {
			return convert(found[0])
		}
		return nil
	}
	if _, ok := value.AsItems(c.Defined(c.Self)); !ok && !isA[*py.Generator](c.Self) {
		return nil
	}
	converted := value.NewList()
	for _, a := range addresses(c, c.Items(c.Self), versions) {
		converted.Append(c.Made(convert(a)))
	}
	return converted
}

func hosts(c py.Call, a address.Address) value.Value {
	network := a.Network()
	py.Times(1<<min(a.BitLen()-network.Bits(), 30), 2*py.ItemBytes)
	var all []value.Value
	for host := network.Addr(); network.Contains(host); host = host.Next() {
		all = c.Push(all, c.Made(value.Str(host.String())))
	}
	if len(all) > 2 {
		if all = all[1:]; a.Is4() {
			all = all[:len(all)-1]
		}
	}
	return value.NewList(all...)
}

func bracketIPv6(c py.Call) value.Value {
	wrap := func(v value.Value) value.Value {
		if a, ok := parseAddress(v); ok && a.Is6() {
			if a.Bits >= 0 {
				py.Raise("'%s' does not appear to be an IPv4 or IPv6 address", a)
			}
			return c.Made(value.Str("[" + a.String() + "]"))
		}
		return v
	}
	items, ok := value.AsItems(c.Self)
	if !ok {
		return wrap(c.Self)
	}
	wrapped := value.NewList()
	for _, item := range items {
		wrapped.Append(wrap(item))
	}
	return wrapped
}

func filterByNetworks(c py.Call) value.Value {
	if c.Args[0] == nil {
		return c.Self
	}
	need := func(v value.Value) address.Address {
		a, ok := parseAddress(c.Defined(v))
		if !ok {
			py.Raise("%s does not appear to be an IPv4 or IPv6 address or network", c.Repr(v))
		}
		return a
	}
	networks := value.Tuple(c.Items(c.Args[0]))
	filter := func(ips value.Value) value.Value {
		var kept []value.Value
		for ip := range c.Each(ips) {
			for network := range c.Each(networks) {
				if need(network).Network().Contains(need(ip).Addr) {
					kept = c.Push(kept, ip)
				}
			}
		}
		return value.NewList(kept...)
	}
	interfaces, ok := c.Self.(*value.Dict)
	if !ok {
		return filter(c.Self)
	}
	filtered := value.NewDict()
	for name, ips := range interfaces.All() {
		filtered.SetKey(name, filter(ips))
	}
	return filtered
}

func parseAddress(v value.Value) (address.Address, bool) {
	if text, ok := py.AsText(v); ok {
		v = value.Str(text)
	}
	return address.Parse(v)
}
