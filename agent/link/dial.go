package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

const (
	resolveTimeout = 10 * time.Second
	dialTimeout    = 5 * time.Second
	// Each address gets this head start on the next.
	addressStagger = 300 * time.Millisecond
)

// Resolver returns a host's addresses as they are now.
type Resolver func(ctx context.Context, host string) ([]netip.Addr, error)

// Dialer opens a TCP connection to an ip:port.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

func (o *Options) resolve(ctx context.Context) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(o.Host); err == nil {
		return []netip.Addr{address}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	addresses, err := o.Resolve(ctx, o.Host)
	if err == nil && len(addresses) == 0 {
		err = fmt.Errorf("%s has no address", o.Host)
	}
	if err != nil {
		return nil, &Fault{event.ReasonResolve, err}
	}
	// Each attempt starts at another, in case one takes connections and is no use.
	first := o.Attempt % len(addresses)
	return slices.Concat(addresses[first:], addresses[:first]), nil
}

// reach returns a request channel to whichever address answers first.
func (o *Options) reach(ctx context.Context, addresses []netip.Addr) (*wire.Requester, netip.AddrPort, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		tries    sync.WaitGroup
		claim    sync.Once
		winner   *wire.Requester
		at       netip.AddrPort
		failures = make([]error, len(addresses))
	)
	for i, ip := range addresses {
		failed := make(chan struct{})
		tries.Go(func() {
			address := netip.AddrPortFrom(ip.Unmap(), uint16(o.Port))
			requester, err := o.dialRequests(ctx, address)
			if failures[i] = err; err != nil {
				close(failed)
				return
			}
			if claim.Do(func() { winner, at = requester, address }); winner != requester {
				requester.Close()
			}
			cancel()
		})
		select {
		case <-failed:
		case <-time.After(addressStagger):
		case <-ctx.Done():
		}
	}
	if tries.Wait(); winner == nil {
		return nil, at, &Fault{event.ReasonUnreachable, errors.Join(failures...)}
	}
	return winner, at, nil
}

func (o *Options) dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, max(dialTimeout, o.Heartbeat.Timeout))
	defer cancel()
	return o.Dial(ctx, address.String())
}

func (o *Options) dialRequests(ctx context.Context, address netip.AddrPort) (*wire.Requester, error) {
	socket, err := o.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	requester, err := wire.NewRequester(ctx, socket, o.Heartbeat)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return requester, nil
}

func (o *Options) dialPublications(ctx context.Context, address netip.AddrPort) (*zmtp.Conn, error) {
	socket, err := o.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return wire.Handshake(ctx, socket, zmtp.Options{Role: zmtp.Subscribe, Heartbeat: o.Heartbeat})
}
