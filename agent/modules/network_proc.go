package modules

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"brine/internal/function"
	"brine/internal/value"
)

// netRows reads a table of /proc/net. One that is missing, as without IPv6, is empty.
func netRows(name string, least int) [][]string {
	data, _ := os.ReadFile("/proc/net/" + name)
	return columnsOf(string(data), least)
}

func fromHex(text string) int {
	n, _ := strconv.ParseInt(text, 16, 64)
	return int(n)
}

// kernelAddress reads an address in hex, whose words of four bytes are in an order.
func kernelAddress(text string, order binary.ByteOrder) netip.Addr {
	raw, _ := hex.DecodeString(text)
	for i := 0; i+4 <= len(raw); i += 4 {
		order.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	ip, _ := netip.AddrFromSlice(raw)
	return ip.Unmap()
}

func routeFlags(text string) (letters string) {
	for bit, letter := range "UGHRDM" {
		if fromHex(text)>>bit&1 == 1 {
			letters += string(letter)
		}
	}
	return letters
}

func networkRoutes(onlyDefault bool) func(context.Context, *function.Call) (value.Value, error) {
	return func(_ context.Context, c *function.Call) (value.Value, error) {
		family, routes := c.Text("family"), value.NewList()
		if family != "" && family != "inet" && family != "inet6" {
			return nil, fmt.Errorf("Invalid address family %s", family)
		}
		add := func(isDefault bool, fields ...string) {
			if (isDefault || !onlyDefault) && (family == "" || family == fields[0]) && fields[4] != "" {
				routes.Append(wordsAs("addr_family destination gateway netmask flags interface", fields))
			}
		}
		four := func(text string) string { return kernelAddress(text, binary.NativeEndian).String() }
		six := func(text string) string { return kernelAddress(text, binary.BigEndian).String() }
		for _, row := range netRows("route", 8) {
			if row[0] != "Iface" {
				add(fromHex(row[7]) == 0, "inet", four(row[1]), four(row[2]), four(row[7]), routeFlags(row[3]), row[0])
			}
		}
		for _, row := range netRows("ipv6_route", 10) {
			add(fromHex(row[1]) == 0, "inet6", fmt.Sprintf("%s/%d", six(row[0]), fromHex(row[1])), six(row[4]), "", routeFlags(row[8]), row[9])
		}
		return routes, nil
	}
}

func socketEnd(text string) (ip string, port int) {
	address, number, _ := strings.Cut(text, ":")
	return kernelAddress(address, binary.NativeEndian).String(), fromHex(number)
}

func networkActiveTCP(context.Context, *function.Call) (value.Value, error) {
	connections := value.NewDict()
	for _, row := range append(netRows("tcp", 10), netRows("tcp6", 10)...) {
		if row[3] == "01" {
			local, localPort := socketEnd(row[1])
			remote, remotePort := socketEnd(row[2])
			connections.SetKey(value.Int(connections.Len()), value.NewDict().SetStr("local_addr", local).Set("local_port", value.Int(localPort)).
				SetStr("remote_addr", remote).Set("remote_port", value.Int(remotePort)))
		}
	}
	return connections, nil
}

// socketHolders maps sockets' inodes to "pid/name".
func socketHolders() map[string]string {
	holders := map[string]string{}
	open, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, path := range open {
		target, _ := os.Readlink(path)
		if inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:["); isSocket && holders[inode] == "" {
			pid := strings.Split(path, "/")[2]
			name, _ := os.ReadFile("/proc/" + pid + "/comm")
			holders[inode] = pid + "/" + strings.TrimSpace(string(name))
		}
	}
	return holders
}

func networkNetstat(context.Context, *function.Call) (value.Value, error) {
	states := strings.Fields("UNKNOWN ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING")
	end := func(text string) string {
		ip, port := socketEnd(text)
		if port == 0 {
			return ip + ":*"
		}
		return ip + ":" + strconv.Itoa(port)
	}
	holders, sockets := socketHolders(), value.NewList()
	for _, proto := range []string{"tcp", "tcp6", "udp", "udp6"} {
		for _, row := range netRows(proto, 10) {
			sent, received, isSocket := strings.Cut(row[4], ":")
			if !isSocket {
				continue
			}
			socket := wordsAs("proto recv-q send-q local-address remote-address user inode program",
				[]string{proto, strconv.Itoa(fromHex(received)), strconv.Itoa(fromHex(sent)), end(row[1]), end(row[2]), row[7], row[9], cmp.Or(holders[row[9]], "-")})
			if sockets.Append(socket); proto[0] == 't' {
				socket.SetStr("state", states[fromHex(row[3])%len(states)])
			}
		}
	}
	return sockets, nil
}
