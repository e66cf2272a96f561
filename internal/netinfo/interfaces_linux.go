package netinfo

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"syscall"
)

// dump asks the kernel for a table, and gives each row's header and attributes to add.
func dump(request int, kind uint16, add func(header []byte, attributes map[uint16][]byte)) error {
	data, err := syscall.NetlinkRIB(request, syscall.AF_UNSPEC)
	if err != nil {
		return err
	}
	messages, err := syscall.ParseNetlinkMessage(data)
	for _, message := range messages {
		if message.Header.Type != kind {
			continue
		}
		list, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return err
		}
		attributes := map[uint16][]byte{}
		for _, attribute := range list {
			attributes[attribute.Attr.Type] = attribute.Value
		}
		add(message.Data, attributes)
	}
	return err
}

// links maps each interface that rests on another to that one, by their numbers.
func links() (map[int]int, error) {
	parents := map[int]int{}
	return parents, dump(syscall.RTM_GETLINK, syscall.RTM_NEWLINK, func(header []byte, attributes map[uint16][]byte) {
		const otherNamespace = 37 // IFLA_LINK_NETNSID
		if parent := attributes[syscall.IFLA_LINK]; len(parent) == 4 {
			index := int(binary.NativeEndian.Uint32(parent))
			if attributes[otherNamespace] != nil {
				index = -index
			}
			parents[int(binary.NativeEndian.Uint32(header[4:]))] = index
		}
	})
}

// addresses lists each interface's addresses, by its number.
func addresses() (map[int][]Address, error) {
	all := map[int][]Address{}
	scopes := map[byte]string{syscall.RT_SCOPE_UNIVERSE: "global", syscall.RT_SCOPE_SITE: "site", syscall.RT_SCOPE_LINK: "link", syscall.RT_SCOPE_HOST: "host"}
	return all, dump(syscall.RTM_GETADDR, syscall.RTM_NEWADDR, func(header []byte, attributes map[uint16][]byte) {
		ip, found := netip.AddrFromSlice(attributes[syscall.IFA_LOCAL])
		if !found {
			ip, found = netip.AddrFromSlice(attributes[syscall.IFA_ADDRESS])
		}
		broadcast, _ := netip.AddrFromSlice(attributes[syscall.IFA_BROADCAST])
		if index := int(binary.NativeEndian.Uint32(header[4:])); found {
			all[index] = append(all[index], Address{
				Prefix: netip.PrefixFrom(ip, int(header[1])), broadcast: broadcast, scope: scopes[header[3]],
				label: strings.TrimRight(string(attributes[syscall.IFA_LABEL]), "\x00"), secondary: ip.Is4() && header[2]&syscall.IFA_F_SECONDARY != 0,
			})
		}
	})
}
