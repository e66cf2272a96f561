// Package client drives a master on this machine, stock or brine, as Salt's
// commands do: through its request port with the root key, and its event sockets.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/process"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

const requestTimeout = 60 * time.Second

// ErrMasterDown means that no master is running on this configuration.
var ErrMasterDown = errors.New("the master is not running")

// Refused is a master's own error for a request.
type Refused struct{ Name, Message string }

func (r *Refused) Error() string { return r.Message }

// Client talks to the master that a configuration describes. It holds no connection.
type Client struct {
	config *config.Master
	token  string // of external_auth; without one, the user's key is shown
}

// New returns a client.
func New(master *config.Master) *Client { return &Client{config: master} }

// KeyPath is the file that holds the secret which lets a user publish.
func KeyPath(cacheDir, userName string) string {
	return filepath.Join(cacheDir, "."+strings.ReplaceAll(userName, `\`, "_")+"_key")
}

// GuestSocket is where a brine master sends a user of publisher_acl the returns of that user's jobs.
func GuestSocket(sockDir string, uid int) string {
	return filepath.Join(sockDir, "returns_"+strconv.Itoa(uid)+".ipc")
}

// IsBrine reports whether the master that runs, or was last killed, on this configuration is brine.
func (c *Client) IsBrine() bool {
	marker, err := os.Stat(filepath.Join(c.config.SockDir, event.RunningMarker))
	return err == nil && marker.Mode().IsRegular()
}

// UserName is the name of the user that this process runs as.
func UserName() string {
	if current, err := process.Self(); err == nil {
		return current.Username
	}
	// A static binary cannot ask a directory service itself.
	if name, err := exec.CommandContext(context.Background(), "id", "-un").Output(); err == nil {
		return strings.TrimSpace(string(name))
	}
	return strconv.Itoa(os.Getuid())
}

// publisher is who jobs are said to come from.
func publisher() string {
	if sudoer := os.Getenv("SUDO_USER"); sudoer != "" {
		return "sudo_" + sudoer
	}
	return UserName()
}

func (c *Client) secret() (string, error) {
	first, second := UserName(), cmp.Or(c.config.User, "root")
	// A stock master that has a user of its own leaves root's file as an earlier master wrote it.
	if first == "root" {
		first, second = second, first
	}
	secret, err := os.ReadFile(KeyPath(c.config.CacheDir, first))
	if errors.Is(err, fs.ErrNotExist) {
		secret, err = os.ReadFile(KeyPath(c.config.CacheDir, second))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %w", ErrMasterDown, err)
	}
	if err != nil {
		return "", fmt.Errorf("run this as the master's user, or as one that publisher_acl names: %w", err)
	}
	return string(secret), nil
}

func (c *Client) address() string {
	host := c.config.Interface
	if ip, err := netip.ParseAddr(host); host == "" || err == nil && ip.IsUnspecified() {
		if host = "127.0.0.1"; ip.Is6() {
			host = "::1"
		}
	}
	return net.JoinHostPort(host, strconv.Itoa(c.config.RetPort))
}

// send makes one clear request. The bool says whether the master may have received it.
func (c *Client) send(ctx context.Context, load *value.Dict, timeout time.Duration) (*value.Dict, bool, error) {
	socket, err := (&net.Dialer{Timeout: requestTimeout}).DialContext(ctx, "tcp", c.address())
	if err != nil {
		return nil, false, fmt.Errorf("%w: %w", ErrMasterDown, err)
	}
	requester, err := wire.NewRequester(ctx, socket, zmtp.Heartbeat{Interval: 5 * time.Second, Timeout: requestTimeout})
	if err != nil {
		return nil, false, fmt.Errorf("the master at %s: %w", c.address(), err)
	}
	defer requester.Close()
	if load, err = c.vouch(load); err != nil {
		return nil, false, err
	}
	answer, err := requester.Exchange(ctx, wire.ClearRequest(load), timeout)
	if err != nil {
		return nil, true, fmt.Errorf("the master at %s: %w", c.address(), err)
	}
	reply, ok := answer.(*value.Dict)
	if !ok {
		return nil, false, &Refused{Message: "the master refused the request: " + value.Text(answer)}
	}
	if problem := reply.Dict("error"); problem != nil {
		return nil, false, &Refused{Name: problem.Str("name"), Message: problem.Str("message")}
	}
	if reply.Has("error") {
		return nil, false, &Refused{Message: value.Text(reply.Get("error"))}
	}
	return reply, true, nil
}

// Subscribe connects to the master's event bus.
func (c *Client) Subscribe(ctx context.Context) (*event.Subscription, error) {
	subscription, err := event.Subscribe(ctx, filepath.Join(c.config.SockDir, event.PubSocket))
	if errors.Is(err, fs.ErrPermission) && c.token != "" {
		return c.subscribeWithToken(ctx)
	}
	if errors.Is(err, fs.ErrPermission) {
		if own, err := event.Subscribe(ctx, GuestSocket(c.config.SockDir, os.Getuid())); err == nil {
			return own, nil
		}
		return nil, fmt.Errorf("run this as the master's user, or as one that publisher_acl names: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMasterDown, err)
	}
	return subscription, nil
}

// await returns the next event that wanted accepts.
func await(subscription *event.Subscription, wanted func(event.Event) bool) (event.Event, error) {
	for {
		e, err := subscription.Next()
		if err != nil && !errors.Is(err, event.ErrMalformed) {
			return e, fmt.Errorf("the master's event bus: %w", err)
		}
		if err == nil && wanted(e) {
			return e, nil
		}
	}
}

// Fire stamps events and puts them on the master's bus.
func (c *Client) Fire(ctx context.Context, events ...event.Event) error {
	const echoWait = 3 * time.Second
	if len(events) == 0 {
		return nil
	}
	stamped := make([]event.Event, len(events))
	for i, e := range events {
		stamped[i] = event.Stamped(e.Tag, e.Data.Copy(), time.Now())
	}
	socket, first := filepath.Join(c.config.SockDir, event.PullSocket), stamped[0]
	// A brine master reads both framings, so it must never be tried with both.
	if c.IsBrine() {
		if err := event.Fire(ctx, socket, event.LengthFirst, stamped...); err != nil {
			return fmt.Errorf("%w: %w", ErrMasterDown, err)
		}
		return nil
	}
	listening, stop := context.WithTimeout(ctx, echoWait)
	defer stop()
	subscription, err := c.Subscribe(listening)
	if err != nil {
		return err
	}
	defer subscription.Close()
	if err := event.Fire(ctx, socket, event.LengthFirst, first); err != nil {
		return err
	}
	// Nothing shows that a master is a 3007 but that it passes over this framing.
	if _, err := await(subscription, func(e event.Event) bool { return e.Tag == first.Tag }); err != nil {
		return event.Fire(ctx, socket, event.Bare, stamped...)
	}
	return event.Fire(ctx, socket, event.LengthFirst, stamped[1:]...)
}
