// Package address reads and classifies IP addresses as Python's ipaddress does.
package address

import (
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"brine/internal/value"
)

// Address is an IP address, with the length of its network if one was written.
type Address struct {
	netip.Addr
	Bits int // -1 if none
}

// Parse reads text such as 10.0.0.1, ::1/64 or 10.0.0.1/255.0.0.0, or an IPv4 address as an integer.
func Parse(v value.Value) (Address, bool) {
	if n, ok := v.(value.Int); ok && n >= 0 && n <= math.MaxUint32 {
		return Address{netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(n)))), -1}, true
	}
	text, _ := value.AsString(v)
	host, mask, hasMask := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(host)
	if err != nil || !hasMask {
		return Address{addr, -1}, err == nil
	}
	if bits, err := strconv.ParseUint(mask, 10, 8); err == nil {
		return Address{addr, int(bits)}, int(bits) <= addr.BitLen()
	}
	dotted, err := netip.ParseAddr(mask)
	bits, total := net.IPMask(dotted.AsSlice()).Size()
	return Address{addr, bits}, err == nil && addr.Is4() && total == addr.BitLen()
}

func (a Address) String() string {
	if a.Bits < 0 {
		return a.Addr.String()
	}
	return a.Addr.String() + "/" + strconv.Itoa(a.Bits)
}

// WithLength makes a bare address a network of one.
func (a Address) WithLength() Address {
	if a.Bits < 0 {
		a.Bits = a.BitLen()
	}
	return a
}

// Network is the network that a lies in.
func (a Address) Network() netip.Prefix {
	return netip.PrefixFrom(a.Addr, a.WithLength().Bits).Masked()
}

func (a Address) within(networks string) bool {
	for network := range strings.FieldsSeq(networks) {
		if netip.MustParsePrefix(network).Contains(a.WithZone("")) {
			return true
		}
	}
	return false
}

// private follows Python, which counts all that is not globally reachable.
func (a Address) private() bool {
	a.Addr = a.Unmap()
	return a.within(`0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
		192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
		::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/10`) &&
		!a.within(`192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/27`)
}

// Is reports whether a has the property that one of Salt's options names.
func (a Address) Is(option string) bool {
	switch option {
	case "global", "public":
		return !a.private()
	case "private":
		return a.private()
	case "link-local", "linklocal", "ll", "link_local":
		return a.IsLinkLocalUnicast()
	case "loopback", "lo":
		return a.IsLoopback()
	case "multicast":
		return a.IsMulticast()
	case "unspecified":
		return a.IsUnspecified()
	case "site-local", "sl", "site_local":
		return a.within("fec0::/10")
	case "reserved":
		return a.within("240.0.0.0/4") || a.Is6() && !a.within("2000::/3 fc00::/7 fe80::/9 ff00::/8")
	}
	// Salt ignores an option that it does not know.
	return true
}
