package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/mdns/v2"
	"golang.org/x/net/ipv4"

	"brine/agent"
	"brine/internal/accept"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/testfleet"
	"brine/internal/wire/zmtp"
)

// inProcess runs a minion in the test's own process, where its network can be replaced.
func (m *minion) inProcess(options agent.Options) *agent.Agent {
	m.t.Helper()
	settings, err := config.LoadMinion(m.dir)
	testfleet.Must(m.t, err)
	options.Log = slog.New(slog.NewTextHandler(m.t.Output(), nil))
	running, err := agent.Start(m.t.Context(), settings, options)
	testfleet.Must(m.t, err)
	m.t.Cleanup(running.Stop)
	return running
}

// serve handles connections to an address until the test ends.
func serve(t *testing.T, address string, handle func(net.Conn)) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	testfleet.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { accept.Serve(t.Context(), listener, slog.Default(), handle) })
	t.Cleanup(serving.Wait)
}

func TestEveryNameIsTriedAgainAndEveryAddressOfIt(t *testing.T) {
	f := newFleet(t)
	m, mute := f.master("m1", ""), newAddress()
	serve(t, net.JoinHostPort(mute, requestPort), func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	var resolves atomic.Bool
	running := f.newMinion("web1", "master_type: failover\n", "first.test", "last.test").inProcess(agent.Options{
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host != "first.test" || !resolves.Load() {
				return nil, errors.New("no such host")
			}
			return []netip.Addr{netip.MustParseAddr(newAddress()), netip.MustParseAddr(mute), netip.MustParseAddr(m.address)}, nil
		},
	})
	f.eventually("both names to fail", func() bool { return running.Links()[1].Reason == event.ReasonResolve })
	resolves.Store(true)
	m.reach("web1")
	testfleet.Expect(t, "the address in use", running.Links()[0].Address, net.JoinHostPort(m.address, requestPort))
}

func TestAMasterThatAnswersOnlyHeartbeatsIsLeft(t *testing.T) {
	f := newFleet(t)
	m, wedged := f.master("m1", ""), newAddress()
	serve(t, net.JoinHostPort(wedged, requestPort), func(socket net.Conn) {
		conn, err := zmtp.Open(socket, zmtp.Options{Role: zmtp.Router})
		for err == nil {
			_, err = conn.Receive()
		}
	})
	f.minion("web1", "master_type: failover\nrequest_channel_timeout: 4\n", wedged, m.address)
	m.report("web1", "why it left", func(r event.LinkReport) bool { return r.Links[0].Reason == event.ReasonUnanswered })
}

// slowly forwards with a delay before each small piece, as a long, thin line does.
func slowly(to, from net.Conn) {
	defer to.Close()
	piece := make([]byte, 8<<10)
	for n, err := from.Read(piece); err == nil; n, err = from.Read(piece) {
		time.Sleep(250 * time.Millisecond)
		_, _ = to.Write(piece[:n]) // the other direction notices
	}
}

func TestAHealthyLinkIsKeptOnASlowNetworkAndBesideASlowPillar(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base: {'*': [slow]}\n")
	f.write("pillar/slow.sls", "waited: {{ salt['cmd.retcode']('sleep 6') }}\n")
	m, far := f.master("m1", ""), newAddress()
	for _, port := range []string{publishPort, requestPort} {
		serve(t, net.JoinHostPort(far, port), func(near net.Conn) {
			if conn, err := net.Dial("tcp", net.JoinHostPort(m.address, port)); err == nil {
				go slowly(near, conn)
				slowly(conn, near)
			}
		})
	}
	f.minion("web1", "", far)
	m.reach("web1")
	// This takes longer than the heartbeat timeout each way.
	text := strings.Repeat("x", 200<<10)
	jid := m.publish("web1", "cmd.run", "wc -c", "stdin="+text)
	expect(t, "the job", m.await(event.ReturnTag(jid, "web1")).Data.Get("return"), fmt.Sprintf("'%d'", len(text)))
	report := m.report("web1", "its pillar", func(r event.LinkReport) bool { return r.Pillar.Digest != "" })
	testfleet.Expect(t, "the link's story", story(report, far), "connecting:start up:start")
	testfleet.Expect(t, "sign-ins and starts", []int{len(m.events("salt/auth")), len(m.events("salt/minion/web1/start"))}, "[1 1]")
}

func TestSourceAddressAndPerMasterPorts(t *testing.T) {
	f := newFleet(t)
	address, source, seen := net.JoinHostPort(newAddress(), "24507"), newAddress(), make(chan string, 100)
	serve(t, address, func(conn net.Conn) { seen <- conn.RemoteAddr().String() })
	f.minion("web1", "source_address: "+source+"\n", "'"+address+"'")
	f.eventually("a connection", func() bool { return len(seen) > 0 })
	testfleet.ExpectText(t, "its source", <-seen, source+":")
}

// inOwnNetwork runs the calling test again in a network namespace that has only
// loopback, and reports whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	t.Helper()
	return inNamespaces(t, "-rn", "ip link set lo up multicast on && ip route add 224.0.0.0/4 dev lo src 127.0.0.1")
}

// inNamespaces runs the calling test again under unshare, after a shell line, and reports whether this is that run.
func inNamespaces(t *testing.T, flags, setUp string) bool {
	t.Helper()
	const marker = "BRINE_TEST_OWN_NAMESPACES"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	if output, err := exec.Command("unshare", flags, "sh", "-c", setUp).CombinedOutput(); err != nil {
		t.Skipf("this test needs unshare, ip and leave to make namespaces: %v %s", err, output)
	}
	again := exec.CommandContext(t.Context(), "unshare", flags, "sh", "-c", setUp+` && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), marker+"=1", builtBinVariable+"="+brineBin)
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	} else if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	}
	return false
}

func TestALocalNameResolvesByMulticast(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	f := newFleet(t)
	m := f.master("m1", "")
	group, err := net.ResolveUDPAddr("udp4", mdns.DefaultAddressIPv4)
	testfleet.Must(t, err)
	socket, err := net.ListenUDP("udp4", group)
	testfleet.Must(t, err)
	responder, err := mdns.NewServer(ipv4.NewPacketConn(socket), nil, mdns.WithLocalNames("boss.local"), mdns.WithLocalAddress(net.ParseIP(m.address)), mdns.WithIncludeLoopback(true))
	testfleet.Must(t, err)
	defer responder.Close()
	f.minion("web1", "master_type: failover\n", "boss", "Boss.local")
	m.report("web1", "the second name", inStates(event.LinkDown, event.LinkUp))
}

func TestIPv6(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skipf("this machine has no IPv6: %v", err)
	}
	_ = probe.Close()
	f := newFleet(t)
	m := f.newMaster("m1", "ipv6: true\ninterface: '::'\n")
	m.start()
	f.minion("web1", "ipv6: true\nmaster: '[::1]:"+requestPort+"'\n", "unused")
	testfleet.Expect(t, "the address", m.report("web1", "its link", inStates(event.LinkUp)).Links[0].Address, "[::1]:"+requestPort)
	m.reach("web1")
}
