package source

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/value"
)

// The requests, and the frames that answer them. After any number of opClock comes one other request.
const (
	opClock   = "clock"
	opFollow  = "follow"
	opHistory = "history"
	opSearch  = "search"
	opPredict = "predict"
	opPublish = "publish"
	opKeys    = "keys"

	frameEvent   = "event" // id, time, tag and data
	frameLine    = "line"  // any other observation, as in a recording
	frameSettled = "settled"
	frameDone    = "done" // with the result, if there is one
	frameError   = "error"
)

// errRemoteDown marks a failure of the source itself, with ssh and brine at work.
var errRemoteDown = errors.New("over ssh")

func (r *remote) request(ctx context.Context, op string, data func(ahead time.Duration) *value.Dict) (*session, error) {
	s, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.send(op, data(s.skew.Ahead)); err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

func (r *remote) dial(ctx context.Context, options Options, tell func(Fact)) (stream, error) {
	s, err := r.request(ctx, opFollow, func(time.Duration) *value.Dict { return value.NewDict().Set("data", value.Bool(options.KeysAndData)) })
	if err != nil {
		return nil, err
	}
	tell(s.skew)
	following := &remoteStream{session: s, tell: tell}
	for !following.connected {
		if _, _, err := following.take(); err != nil {
			s.end()
			return nil, err
		}
	}
	return following, nil
}

type remoteStream struct {
	*session
	tell      func(Fact)
	connected bool
}

func (*remoteStream) unsettled() bool { return true } // the far side tells when

func (r *remoteStream) Next() (event.Event, error) {
	for {
		if e, isEvent, err := r.take(); isEvent || err != nil {
			return e, err
		}
	}
}

func (r *remoteStream) take() (_ event.Event, isEvent bool, _ error) {
	frame, err := r.receive()
	if err != nil || frame.Tag == frameEvent {
		return r.storedEvent(frame.Data).Event, err == nil, err
	}
	var fact Fact = Settled{}
	if frame.Tag != frameSettled {
		if fact, err = parseFact(frame.Data); err != nil {
			return frame, false, nil //nolint:nilerr // a newer brine may tell of more
		}
	}
	if gap, ok := fact.(Gap); ok && gap.Down {
		return frame, false, fmt.Errorf("%w (%w)", &downError{reason: gap.Reason}, errRemoteDown)
	}
	if _, connected := fact.(Connected); connected {
		r.connected = true
	} else {
		r.tell(fact)
	}
	return frame, false, nil
}

// storedEvent gives its time by our clock.
func (s *session) storedEvent(frame *value.Dict) history.Event {
	return history.Event{
		ID: frame.Int("id"), Received: time.UnixMicro(frame.Int("time")).Add(-s.skew.Ahead).UTC(),
		Event: event.Event{Tag: frame.Str("tag"), Data: frame.Dict("data")},
	}
}

func micros(t time.Time) value.Value { return value.Int(t.UnixMicro()) }

func (r *remote) events(ctx context.Context, op string, data func(ahead time.Duration) *value.Dict) iter.Seq2[history.Event, error] {
	return func(yield func(history.Event, error) bool) {
		s, err := r.request(ctx, op, data)
		if err != nil {
			yield(history.Event{}, err)
			return
		}
		defer s.end()
		for {
			frame, err := s.receive()
			if frame.Tag == frameDone || !yield(s.storedEvent(frame.Data), err) || err != nil {
				return
			}
		}
	}
}

func (r *remote) history(ctx context.Context, since time.Time, limit int) iter.Seq2[history.Event, error] {
	return r.events(ctx, opHistory, func(ahead time.Duration) *value.Dict {
		return value.NewDict().Set("since", micros(since.Add(ahead))).Set("limit", value.Int(limit))
	})
}

func (r *remote) search(ctx context.Context, name string, q Query) (found []Observation, _ error) {
	for e, err := range r.events(ctx, opSearch, func(ahead time.Duration) *value.Dict {
		return value.NewDict().Set("since", micros(q.Since.Add(ahead))).Set("before", micros(q.Before.Add(ahead))).
			Set("words", value.FromStrings(q.Words)).Set("limit", value.Int(q.Limit))
	}) {
		if err != nil {
			return nil, err
		}
		if len(found) == q.Limit {
			break
		}
		found = append(found, Observation{name, e.Received, NewEvent(e.Event)})
	}
	return found, nil
}

func (r *remote) call(ctx context.Context, op string, data *value.Dict) (*value.Dict, error) {
	s, err := r.request(ctx, op, func(time.Duration) *value.Dict { return data })
	if err != nil {
		return nil, err
	}
	defer s.end()
	frame, err := s.receive()
	if err != nil && frame.Tag != frameError && op != opPredict {
		err = fmt.Errorf("%w; the request may have been carried out", err)
	}
	return frame.Data, err
}

func (r *remote) Predict(ctx context.Context, job client.Job) (Prediction, error) {
	result, err := r.call(ctx, opPredict, packJob(job))
	return Prediction{value.Strings(result.Get("minions")), value.Strings(result.Get("unsure")), value.Strings(result.Get("missing"))}, err
}

func (r *remote) Publish(ctx context.Context, job client.Job) (client.Published, error) {
	return published(r.call(ctx, opPublish, packJob(job)))
}

func published(result *value.Dict, err error) (client.Published, error) {
	if err == nil && result.Str("jid") == "" {
		err = client.ErrNoMinions
	}
	return client.Published{JID: result.Str("jid"), Minions: value.Strings(result.Get("minions")), Missing: value.Strings(result.Get("missing"))}, err
}

func (r *remote) ChangeKeys(ctx context.Context, action KeyAction, ids []string) error {
	_, err := r.call(ctx, opKeys, value.NewDict().SetStr("action", string(action)).Set("ids", value.FromStrings(ids)))
	return err
}

func packJob(job client.Job) *value.Dict {
	data := value.NewDict().Set("tgt", job.Target).SetStr("tgt_type", job.TargetType).SetStr("delimiter", job.Delimiter).Set("fun", job.Fun).
		Set("arg", value.NewList(job.Arg...)).SetStr("jid", job.JID).SetStr("ret", job.Returner).SetStr("once", job.Once)
	if job.Metadata != nil {
		data.Set("metadata", job.Metadata)
	}
	return data
}

func unpackJob(data *value.Dict) client.Job {
	return client.Job{
		Target: data.Get("tgt"), TargetType: data.Str("tgt_type"), Delimiter: data.Str("delimiter"), Fun: data.Get("fun"),
		Arg: data.Items("arg"), JID: data.Str("jid"), Returner: data.Str("ret"), Once: data.Str("once"), Metadata: data.Dict("metadata"),
	}
}
