package modules

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/process"
	"brine/internal/value"
)

func (m *Modules) networkFunctions() []function.Function {
	host, family := arg.Text("host"), arg.MaybeText("family")
	return []function.Function{
		declared("network.get_fqdn", "Returns the full host name, as the fqdn grain has it.", func(context.Context, *function.Call) (value.Value, error) {
			name, err := os.Hostname()
			if grains := m.host.Grains(); grains.Str("localhost") == name {
				name = cmp.Or(grains.Str("fqdn"), name)
			}
			return value.Str(name), err
		}),
		declared("network.ping", "Pings a host four times.", networkPing, host, arg.Maybe("timeout"), arg.Off("return_boolean")),
		declared("network.dig", "Runs dig for a name.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			return printedBy(ctx, c, "dig", "-q", c.Text("host"))
		}, host),
		declared("network.connect", "Tries to reach a port, by `tcp` or `udp`.", networkConnect, host, arg.MaybeText("port"), function.ByName(),
			arg.TextOr("proto", "tcp"), function.Optional("timeout", function.Number, value.Int(5)), family),
		declared("network.get_route", "Returns the way that packets to an address take.", networkGetRoute, arg.Text("ip")),
		declared("network.routes", "Lists the routes, of the family `inet` or `inet6` or both.", networkRoutes(false), family),
		declared("network.default_route", "Lists the default routes.", networkRoutes(true), family),
		declared("network.netstat", "Lists the TCP and UDP sockets, with their programs.", networkNetstat),
		declared("network.active_tcp", "Returns the TCP connections that are established.", networkActiveTCP),
		procTable("network.arp", "Maps the neighbours' hardware addresses to their IPv4 addresses.", "net/arp", func(table *value.Dict, words []string) {
			if len(words) == 6 && words[2] != "0x0" {
				table.SetStr(words[3], words[0])
			}
		}),
	}
}

// printedBy returns all that a program prints, as cmd.run would.
func printedBy(ctx context.Context, c *function.Call, args ...string) (value.Value, error) {
	text, err := program.Run(ctx, process.Command{Args: args, MergeStderr: true})
	if c.Retcode = program.Status(err); c.Retcode != 0 {
		err = nil
	}
	return value.FromRaw(strings.TrimRight(text, "\n")), err
}

func networkPing(ctx context.Context, c *function.Call) (value.Value, error) {
	args := []string{"ping", "-c", "4"}
	if c.Bool("timeout") {
		args = append(args, "-W", value.Text(c.Value("timeout")))
	}
	text, err := printedBy(ctx, c, append(args, "--", c.Text("host"))...)
	if c.Bool("return_boolean") {
		return value.Bool(c.Retcode == 0), err
	}
	return text, err
}

func networkConnect(ctx context.Context, c *function.Call) (value.Value, error) {
	answer := func(result bool, format string, args ...any) (value.Value, error) {
		return value.NewDict().Set("result", value.Bool(result)).SetStr("comment", fmt.Sprintf(format, args...)), nil
	}
	host, port, proto := c.Text("host"), c.Text("port"), "tcp"
	if c.Text("proto") == "udp" {
		proto = "udp"
	}
	for _, param := range []string{"host", "port"} {
		if !c.Bool(param) {
			return answer(false, "Required argument, %s, is missing.", param)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.Seconds("timeout"))
	defer cancel()
	found, err := net.DefaultResolver.LookupIP(ctx, cmp.Or(map[string]string{"ipv4": "ip4", "ipv6": "ip6"}[c.Text("family")], "ip"), host)
	if err != nil {
		return answer(false, "Unable to resolve host %s on %s port %s", host, proto, port)
	}
	if reachPort(ctx, proto, net.JoinHostPort(found[0].String(), port)) != nil {
		return answer(false, "Unable to connect to %s (%s) on %s port %s", host, found[0], proto, port)
	}
	return answer(true, "Successfully connected to %s (%s) on %s port %s", host, found[0], proto, port)
}

func reachPort(ctx context.Context, proto, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, proto, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	// Only an answer shows that a datagram arrived.
	if proto == "udp" {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if _, err = conn.Write([]byte("\n")); err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
	}
	return err
}

func networkGetRoute(ctx context.Context, c *function.Call) (value.Value, error) {
	text, err := program.Output(ctx, "ip", "route", "get", "to", c.Text("ip"))
	words := strings.Fields(text)
	after := func(word string) value.Value {
		if at := slices.Index(words, word); at >= 0 && at+1 < len(words) {
			return value.Str(words[at+1])
		}
		return nil
	}
	return value.NewDict().Set("destination", c.Value("ip")).Set("gateway", after("via")).Set("interface", after("dev")).Set("source", after("src")), err
}
