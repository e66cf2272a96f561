package saltcli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/target"
	"brine/internal/value"
)

const resubscribeWait = 100 * time.Millisecond

// eventStream is state.event, of a master or a minion. It runs here, since a daemon cannot print.
type eventStream struct {
	node string // "master" or "minion"
	// subscribe takes the argument sock_dir, which may be empty.
	subscribe func(ctx context.Context, sockDir string) (*event.Subscription, error)
	out       *printer
	log       *slog.Logger

	matches   func(tag string) bool
	remaining int // negative for no end
}

func masterEvents(master config.Master, out *printer, log *slog.Logger) function.Function {
	return (&eventStream{node: "master", out: out, log: log, subscribe: func(ctx context.Context, sockDir string) (*event.Subscription, error) {
		master.SockDir = cmp.Or(sockDir, master.SockDir)
		return client.New(&master).Subscribe(ctx)
	}}).function()
}

func minionEvents(minion *config.Minion, out *printer, log *slog.Logger) function.Function {
	return (&eventStream{node: "minion", out: out, log: log, subscribe: func(ctx context.Context, sockDir string) (*event.Subscription, error) {
		socket, _ := event.MinionSockets(cmp.Or(sockDir, minion.SockDir), minion.HashType, minion.ID)
		return event.Subscribe(ctx, socket)
	}}).function()
}

func (s *eventStream) function() function.Function {
	off := value.Bool(false)
	return function.Function{
		Name: "state.event", Doc: "Prints the " + s.node + "'s events as they happen.",
		Params: function.Params(function.Optional("tagmatch", function.Text, value.Str("*")), function.Optional("count", function.Int, value.Int(-1)),
			function.Optional("quiet", function.Bool, off), function.Optional("sock_dir", function.Text, nil),
			function.Optional("pretty", function.Bool, off), function.Lacking("node", value.Str(s.node))),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) { return nil, s.run(ctx, c) },
	}
}

// run outlasts restarts of the daemon, and says once for each that events may have been missed.
func (s *eventStream) run(ctx context.Context, c *function.Call) error {
	s.matches, s.remaining = target.GlobOrRegexp(c.Text("tagmatch")), c.Int("count")
	for warned := false; ; warned = true {
		subscription, err := s.subscribe(ctx, c.Text("sock_dir"))
		if err == nil {
			s.log.Info("listening", "node", s.node)
			warned, err = false, s.follow(subscription, c)
			subscription.Close()
		}
		if err == nil || errors.Is(err, fs.ErrPermission) || ctx.Err() != nil {
			return err
		}
		if !warned {
			s.log.Warn("waiting for the "+s.node+"'s event bus; events may be missed", "error", err)
		}
		select {
		case <-time.After(resubscribeWait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *eventStream) follow(subscription *event.Subscription, c *function.Call) error {
	for s.out.err == nil {
		e, err := subscription.Next()
		switch {
		case errors.Is(err, event.ErrMalformed):
			s.log.Warn("skipped an event", "error", err)
			continue
		case err != nil:
			return err
		case !s.matches(e.Tag):
			continue
		case !c.Bool("quiet"):
			// A minion chooses its tags, and one must not pass for two events.
			s.out.say("%s\t%s", strings.NewReplacer("\n", "?", "\t", "?").Replace(e.Tag), eventJSON(e.Data, c.Bool("pretty")))
		}
		if s.remaining > 0 {
			s.remaining--
		}
		if s.remaining == 0 {
			break
		}
	}
	return nil
}

// eventJSON writes binary data as Salt does here: as text where it is, and otherwise in base64.
func eventJSON(data value.Value, pretty bool) string {
	options := value.JSONOptions{Strict: true, SortKeys: pretty, Default: func(v value.Value) value.Value {
		raw, isBytes := v.(value.Bytes)
		if !isBytes {
			decoded, _ := value.DecodeJSON(value.JSON(v))
			return decoded
		}
		if text, isText := value.FromRaw(string(raw)).(value.Str); isText {
			return text
		}
		return value.Str(base64.StdEncoding.EncodeToString([]byte(raw)))
	}}
	if pretty {
		options.Indent = "    "
	}
	text, _ := value.EncodeJSON(data, options) // strict encoding has no failures
	return text
}
