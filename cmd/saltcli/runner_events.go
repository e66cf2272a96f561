package saltcli

import (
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

// eventStream is the runner state.event. It runs here, since the master cannot print.
type eventStream struct {
	master config.Master
	out    *printer
	log    *slog.Logger

	matches   func(tag string) bool
	remaining int // negative for no end
}

func (s *eventStream) function() function.Function {
	off := value.Bool(false)
	return function.Function{
		Name: "state.event", Doc: "Prints the master's events as they happen.",
		Params: function.Params(function.Optional("tagmatch", function.Text, value.Str("*")), function.Optional("count", function.Int, value.Int(-1)),
			function.Optional("quiet", function.Bool, off), function.Optional("sock_dir", function.Text, nil),
			function.Optional("pretty", function.Bool, off), function.Lacking("node", value.Str("master"))),
		Run: func(ctx context.Context, c *function.Call) (value.Value, error) { return nil, s.run(ctx, c) },
	}
}

// run outlasts restarts of the master, and says once for each that events may have been missed.
func (s *eventStream) run(ctx context.Context, c *function.Call) error {
	s.matches, s.remaining = target.GlobOrRegexp(c.Text("tagmatch")), c.Int("count")
	if c.Bool("sock_dir") {
		s.master.SockDir = c.Text("sock_dir")
	}
	for warned := false; ; warned = true {
		subscription, err := client.New(&s.master).Subscribe(ctx)
		if err == nil {
			s.log.Info("listening", "sock_dir", s.master.SockDir)
			warned, err = false, s.follow(subscription, c)
			subscription.Close()
		}
		if err == nil || errors.Is(err, fs.ErrPermission) || ctx.Err() != nil {
			return err
		}
		if !warned {
			s.log.Warn("waiting for the master's event bus; events may be missed", "error", err)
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
