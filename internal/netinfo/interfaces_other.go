//go:build !linux

package netinfo

import (
	"net"
	"net/netip"
)

// links knows of none: only Linux says which interface rests on which.
func links() (map[int]int, error) { return nil, nil }

// addresses lists each interface's addresses, by its number.
func addresses() (map[int][]Address, error) {
	faces, err := net.Interfaces()
	all := map[int][]Address{}
	for _, face := range faces {
		networks, _ := face.Addrs() // it may have gone meanwhile
		for _, network := range networks {
			prefix, err := netip.ParsePrefix(network.String())
			if err != nil {
				continue
			}
			address := Address{Prefix: prefix, label: face.Name, scope: "global"}
			if prefix.Addr().IsLoopback() {
				address.scope = "host"
			} else if prefix.Addr().IsLinkLocalUnicast() {
				address.scope = "link"
			}
			all[face.Index] = append(all[face.Index], address)
		}
	}
	return all, err
}
