package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/value"
)

// server is the far side of an ssh source.
type server struct {
	source Source
	out    *bufio.Writer
	now    func() time.Time
}

// Serve answers one request about the source at path. It stops early if in ends,
// and otherwise leaves a read of in waiting, which ends with the process.
func Serve(ctx context.Context, path string, in io.Reader, out io.Writer, now func() time.Time) error {
	s := &server{out: bufio.NewWriterSize(out, 64<<10), now: now}
	result, err := s.serve(ctx, path, event.NewReader(in))
	if err != nil {
		return cmp.Or(s.send(frameError, value.NewDict().SetStr("error", err.Error())), s.out.Flush())
	}
	return cmp.Or(s.send(frameDone, result.Copy()), s.out.Flush())
}

func (s *server) serve(ctx context.Context, path string, in *event.Reader) (*value.Dict, error) {
	request, err := in.Next()
	for ; err == nil && request.Tag == opClock; request, err = in.Next() {
		if version := request.Data.Int("version"); version != remoteVersion {
			return nil, fmt.Errorf("the brine there speaks version %d over ssh, and this one %d; install the same on both", remoteVersion, version)
		}
		if err := cmp.Or(s.send(opClock, value.NewDict().SetStr("time", timeText(s.now()))), s.out.Flush()); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	if s.source, err = (Source{name: path, where: path}).openPath(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if !s.source.Live() {
		return nil, fmt.Errorf("%s is a recording; copy it here to replay it", path)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = in.Next()
		stop()
	}()
	return s.answer(ctx, request.Tag, request.Data)
}

func (s *server) answer(ctx context.Context, op string, data *value.Dict) (*value.Dict, error) {
	since, limit := time.UnixMicro(data.Int("since")), int(data.Int("limit"))
	switch op {
	case opFollow:
		return nil, s.follow(ctx, data.Bool("data"))
	case opHistory:
		for e, err := range s.source.master.stored(ctx, since, limit) {
			if err != nil {
				return nil, err
			}
			if err := s.sendEvent(e); err != nil {
				return nil, err
			}
		}
		return nil, nil
	case opSearch:
		found, err := s.source.Stored(ctx, Query{since, time.UnixMicro(data.Int("before")), value.Strings(data.Get("words")), limit})
		for _, o := range found {
			err = cmp.Or(err, s.sendObservation(o))
		}
		return nil, err
	}
	return s.act(ctx, op, data)
}

func (s *server) act(ctx context.Context, op string, data *value.Dict) (*value.Dict, error) {
	actor, err := s.source.Actor()
	if err != nil {
		return nil, err
	}
	lists := func(minions, missing []string) *value.Dict {
		return value.NewDict().Set("minions", value.FromStrings(minions)).Set("missing", value.FromStrings(missing))
	}
	switch op {
	case opPredict:
		p, err := actor.Predict(ctx, unpackJob(data))
		return lists(p.Minions, p.Missing).Set("unsure", value.FromStrings(p.Unsure)), err
	case opPublish:
		p, err := actor.Publish(ctx, unpackJob(data))
		if errors.Is(err, client.ErrNoMinions) {
			err = nil // told by the lack of a jid
		}
		return lists(p.Minions, p.Missing).SetStr("jid", p.JID), err
	case opKeys:
		return nil, actor.ChangeKeys(ctx, KeyAction(data.Str("action")), value.Strings(data.Get("ids")))
	}
	return nil, fmt.Errorf("the brine there lacks the operation %q; upgrade it", op)
}

func (s *server) follow(ctx context.Context, withData bool) error {
	feed := Start(ctx, []Source{s.source}, Options{KeysAndData: withData, Settle: true, Verbatim: true, Now: s.now})
	defer feed.Close()
	for {
		batch, err := feed.Next(ctx)
		for _, o := range batch {
			err = cmp.Or(err, s.sendObservation(o))
		}
		if err := cmp.Or(err, s.out.Flush()); err != nil {
			return err
		}
	}
}

func (s *server) sendObservation(o Observation) error {
	switch o.Fact.(type) {
	case Event:
		e, _ := ForHistory(o.Fact)
		return s.sendEvent(history.Event{Received: o.Time, Event: e})
	case Settled:
		return s.send(frameSettled, value.NewDict())
	}
	return s.send(frameLine, o.line())
}

func (s *server) sendEvent(e history.Event) error {
	return s.send(frameEvent, value.NewDict().Set("id", value.Int(e.ID)).Set("time", micros(e.Received)).Set("tag", value.FromRaw(e.Tag)).Set("data", e.Data))
}

func (s *server) send(tag string, data *value.Dict) error {
	message, err := event.Event{Tag: tag, Data: data}.Encode()
	if err == nil {
		_, err = s.out.Write(message)
	}
	return err
}
