package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// maxHandover bounds the events that are remembered while two connections carry them.
const maxHandover = 100_000

// apiConnection is one GET of /events, which salt-api ends at the first event after its token expires.
type apiConnection struct {
	body  io.Closer
	lines *bufio.Scanner
	token apiToken
}

func (a *api) subscribe(ctx context.Context) (*apiConnection, error) {
	return authorized(ctx, a, func(token apiToken) (*apiConnection, error) {
		body, err := a.send(ctx, "/events", token.text, nil)
		if err != nil {
			return nil, err
		}
		c := &apiConnection{body: body, lines: bufio.NewScanner(body), token: token}
		c.lines.Buffer(nil, event.MaxMessageBytes)
		// Its first line comes once it listens to the bus.
		giveUp := time.AfterFunc(apiTimeout, func() { _ = body.Close() })
		if began := c.lines.Scan(); !giveUp.Stop() || !began || !bytes.HasPrefix(c.lines.Bytes(), []byte("retry:")) {
			return nil, errors.Join(&downError{reason: "salt-api did not start its event stream"}, body.Close())
		}
		return c, nil
	})
}

// next takes the last data line of a record: the tag comes before it unescaped, and a minion chooses its tags.
func (c *apiConnection) next() (event.Event, error) {
	var data string
	for c.lines.Scan() {
		if text, found := bytes.CutPrefix(c.lines.Bytes(), []byte("data: ")); found {
			data = string(text)
		}
		if len(c.lines.Bytes()) > 0 || data == "" {
			continue
		}
		record, err := value.RequireDict(value.DecodeJSON(data))
		if err != nil || record.Dict("data") == nil {
			return event.Event{}, fmt.Errorf("%w: salt-api sent a record that is no event", event.ErrMalformed)
		}
		return event.Event{Tag: record.Str("tag"), Data: record.Dict("data")}, nil
	}
	if err := c.lines.Err(); err != nil {
		return event.Event{}, &downError{reason: "salt-api's event stream broke: " + err.Error()}
	}
	return event.Event{}, io.EOF
}

// apiStream opens its next connection just before the token expires, so that no event falls between two.
type apiStream struct {
	api      *api
	ctx      context.Context
	stop     context.CancelFunc
	tell     func(Fact)
	current  *apiConnection
	next     chan *apiConnection
	renewing sync.WaitGroup
	given    map[stamped]int // from the current connection, since the next was due
	skip     map[stamped]int // from the one before
}

func (a *api) dial(ctx context.Context, options Options, tell func(Fact)) (stream, error) {
	ctx, stop := context.WithCancel(ctx)
	first, err := a.subscribe(ctx)
	if err != nil {
		stop()
		return nil, err
	}
	s := &apiStream{api: a, ctx: ctx, stop: stop, tell: tell, next: make(chan *apiConnection, 1)}
	s.use(first)
	if options.KeysAndData {
		a.tellKeys(ctx, tell)
	}
	return s, nil
}

func (s *apiStream) use(c *apiConnection) {
	s.current, s.skip, s.given = c, s.given, map[stamped]int{}
	s.tell(c.token.skew)
	s.renewing.Go(func() {
		select {
		case <-s.ctx.Done():
		case <-time.After(time.Until(c.token.renew)):
			// After a failure the stream ends with its token, and the next dial tells why.
			if next, err := s.api.subscribe(s.ctx); err == nil {
				s.next <- next
			}
		}
	})
}

func (s *apiStream) Next() (event.Event, error) {
	for {
		e, err := s.current.next()
		key := stampOf(e)
		switch {
		case errors.Is(err, io.EOF) && len(s.next) > 0:
			_ = s.current.body.Close()
			s.use(<-s.next)
		case errors.Is(err, io.EOF):
			return e, &downError{reason: "salt-api ended its event stream: it stopped, or the token expired"}
		case err != nil:
			return e, err
		case s.skip[key] > 0:
			s.skip[key]--
		default:
			if len(s.given) < maxHandover && !time.Now().Before(s.current.token.renew) {
				s.given[key]++
			}
			return e, nil
		}
	}
}

func (s *apiStream) Close() error {
	s.stop()
	s.renewing.Wait()
	if len(s.next) > 0 {
		_ = (<-s.next).body.Close()
	}
	return s.current.body.Close()
}
