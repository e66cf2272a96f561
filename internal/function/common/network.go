package common

import (
	"context"
	"fmt"

	"brine/internal/address"
	"brine/internal/function"
	"brine/internal/value"
)

func networkFunctions() []function.Function {
	ip := function.Required("ip_addr", function.Any)
	property := func(name string) function.Function {
		return function.Function{
			Name: "network.is_" + name, Doc: "Reports whether an address is a " + name + " one.", Params: function.Params(ip),
			Run: func(_ context.Context, c *function.Call) (value.Value, error) {
				a, err := bareAddress(c.Value("ip_addr"))
				return value.Bool(a.Is(name)), err
			},
		}
	}
	return append(interfaceFunctions(), property("private"), property("loopback"), function.Function{
		Name: "network.ip_in_subnet", Doc: "Reports whether an address, or any of a list, lies in a network.",
		Params: function.Params(ip, function.Required("cidr", function.Any)),
		Run:    inSubnet,
	})
}

func bareAddress(v value.Value) (address.Address, error) {
	a, ok := address.Parse(v)
	if !ok || a.Bits >= 0 {
		return a, fmt.Errorf("%s does not appear to be an IPv4 or IPv6 address", value.Repr(v))
	}
	return a, nil
}

func inSubnet(_ context.Context, c *function.Call) (value.Value, error) {
	// To Salt, a network with host bits set is no network, and holds nothing.
	cidr, ok := address.Parse(c.Value("cidr"))
	if !ok || cidr.Network().Addr() != cidr.Addr {
		return no, nil
	}
	candidates, several := value.AsItems(c.Value("ip_addr"))
	if !several {
		candidates = []value.Value{c.Value("ip_addr")}
	}
	for _, candidate := range candidates {
		if a, err := bareAddress(candidate); err != nil || cidr.Network().Contains(a.Addr) {
			return yes, err
		}
	}
	return no, nil
}
