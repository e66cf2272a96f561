package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/pion/logging"
	"github.com/pion/mdns/v2"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const multicastTimeout = 2 * time.Second

type lookup func(context.Context) ([]netip.Addr, error)

// either returns a lookup that takes the first answer of two.
func either(one, other lookup) lookup {
	return func(ctx context.Context) ([]netip.Addr, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var (
			both      sync.WaitGroup
			addresses [2][]netip.Addr
			failures  [2]error
		)
		for i, ask := range []lookup{one, other} {
			both.Go(func() {
				if addresses[i], failures[i] = ask(ctx); failures[i] == nil {
					cancel()
				}
			})
		}
		if both.Wait(); failures[0] != nil && failures[1] != nil {
			return nil, fmt.Errorf("%w; %w", failures[0], failures[1])
		}
		return append(addresses[0], addresses[1]...), nil
	}
}

// lookupMulticast asks the local network for a name. Its sockets last for one
// lookup, so that it always uses the interfaces that the machine has now.
func lookupMulticast(ctx context.Context, name string, withIPv6 bool) ([]netip.Addr, error) {
	var v4 *ipv4.PacketConn
	var v6 *ipv6.PacketConn
	socket, err4 := listenMulticast("udp4", mdns.DefaultAddressIPv4)
	if err4 == nil {
		defer socket.Close()
		v4 = ipv4.NewPacketConn(socket)
	}
	if withIPv6 {
		if socket, err := listenMulticast("udp6", mdns.DefaultAddressIPv6); err == nil {
			defer socket.Close()
			v6 = ipv6.NewPacketConn(socket)
		}
	}
	quiet := logging.NewDefaultLoggerFactory()
	quiet.Writer = io.Discard
	conn, err := mdns.NewServer(v4, v6, mdns.WithIncludeLoopback(true), mdns.WithLoggerFactory(quiet))
	if err != nil {
		return nil, fmt.Errorf("mDNS: %w", errors.Join(err4, err))
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, multicastTimeout)
	defer cancel()
	_, address, err := conn.QueryAddr(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("mDNS: nobody answers for %s", name)
	}
	return []netip.Addr{address}, nil
}

func listenMulticast(network, group string) (*net.UDPConn, error) {
	address, err := net.ResolveUDPAddr(network, group)
	if err != nil {
		return nil, err
	}
	return net.ListenUDP(network, address)
}
