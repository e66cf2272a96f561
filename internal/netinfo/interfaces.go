// Package netinfo describes this machine's network interfaces.
package netinfo

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"

	"brine/internal/value"
)

// Address is one of an interface's addresses, with the length of its network.
type Address struct {
	netip.Prefix

	broadcast    netip.Addr
	label, scope string
	secondary    bool
}

// Interface is a network interface.
type Interface struct {
	net.Interface
	Addresses []Address

	parent string
}

// Interfaces lists the interfaces.
func Interfaces() ([]Interface, error) {
	faces, errFaces := net.Interfaces()
	parents, errLinks := links()
	byIndex, err := addresses()
	names := map[int]string{}
	for _, face := range faces {
		names[face.Index] = face.Name
	}
	var all []Interface
	for _, face := range faces {
		described := Interface{Interface: face, Addresses: byIndex[face.Index]}
		if parent := parents[face.Index]; parent < 0 {
			described.parent = "if" + strconv.Itoa(-parent)
		} else if parent != face.Index {
			described.parent = names[parent]
		}
		all = append(all, described)
	}
	return all, cmp.Or(errFaces, errLinks, err)
}

// Netmask writes a network's length as an address.
func Netmask(network netip.Prefix) netip.Addr {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(network.Bits(), network.Addr().BitLen()))
	return mask
}

// Info is the interface as Salt's network.interfaces has it.
func (i Interface) Info() *value.Dict {
	info := value.NewDict().Set("up", value.Bool(i.Flags&net.FlagUp != 0)).SetStr("hwaddr", cmp.Or(i.HardwareAddr.String(), "00:00:00:00:00:00"))
	if i.parent != "" {
		info.SetStr("parent", i.parent)
	}
	for _, a := range i.Addresses {
		kind, row := "inet", value.NewDict().SetStr("address", a.Addr().String())
		if a.Addr().Is6() {
			kind = "inet6"
			row.SetStr("prefixlen", strconv.Itoa(a.Bits())).SetStr("scope", a.scope)
		} else if row.SetStr("netmask", Netmask(a.Prefix).String()).Set("broadcast", nil).SetStr("label", a.label); a.broadcast.IsValid() {
			row.SetStr("broadcast", a.broadcast.String())
		}
		if a.secondary {
			row.SetStr("type", kind)
			kind = "secondary"
		}
		info.Set(kind, value.NewList(append(info.Items(kind), row)...))
	}
	return info
}
