package source

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"brine/internal/config"
	"brine/internal/control"
	"brine/internal/event"
	"brine/internal/value"
)

const (
	minionPoll    = 500 * time.Millisecond
	minionTimeout = 10 * time.Second
	// A report that says nothing new is passed on this often, for its round trips.
	minionRepeat = 15 * time.Second
)

func openMinion(dir string) (*master, error) {
	settings, err := config.LoadMinion(dir)
	if err != nil {
		return nil, err
	}
	if settings.Opts.Str("ipc_mode") == "tcp" {
		return nil, errTCPBus
	}
	bus, _ := event.MinionSockets(settings.SockDir, settings.HashType, settings.ID)
	socket := control.Path(settings.SockDir)
	dial := func(ctx context.Context, options Options, _ func(Fact)) (stream, error) {
		reports := &reportStream{ctx: ctx, socket: socket, id: settings.ID, now: options.Now}
		err := reports.poll()
		if err == nil {
			return reports, nil
		}
		if !errors.Is(err, control.ErrNotRunning) || errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		subscription, err := event.Subscribe(ctx, bus)
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		} else if err != nil {
			return nil, &downError{reason: "the minion is not running: nothing answers in " + settings.SockDir}
		}
		return stockMinionStream{subscription}, nil
	}
	return &master{socket: bus, home: settings.ID, minion: settings.ID, dial: dial}, nil
}

// stockMinionStream leaves out the token with which the minion proves who it is.
type stockMinionStream struct{ *event.Subscription }

func (s stockMinionStream) Next() (event.Event, error) {
	e, err := s.Subscription.Next()
	if err == nil {
		e.Data.Delete("tok")
	}
	return e, err
}

// reportStream asks a brine minion for its link report, which it gives even when it holds no master.
type reportStream struct {
	ctx    context.Context
	socket string
	id     string
	now    func() time.Time

	latest event.Event
	given  event.LinkReport // the last that was passed on
}

func (r *reportStream) poll() error {
	ctx, cancel := context.WithTimeout(r.ctx, minionTimeout)
	defer cancel()
	data, err := value.RequireDict(control.Ask(ctx, r.socket, control.OpLinkReport, value.NewDict()))
	r.latest = event.Stamped(event.LinkTagPrefix+r.id, value.NewDict().SetStr("id", r.id).Set("data", data), r.now())
	return err
}

func (r *reportStream) unsettled() bool { return r.given.Epoch == "" }

func (r *reportStream) Next() (event.Event, error) {
	for {
		report, ok := event.ParseLinkReport(r.latest)
		if !ok {
			return event.Event{}, &downError{reason: "the minion's link report is of a version that this brine does not read"}
		}
		if report.Epoch != r.given.Epoch || report.Sequence != r.given.Sequence || report.Time.Sub(r.given.Time).Abs() > min(minionRepeat, report.TTL/2) {
			r.given = report
			return r.latest, nil
		}
		select {
		case <-r.ctx.Done():
			return event.Event{}, r.ctx.Err()
		case <-time.After(minionPoll):
		}
		if err := r.poll(); errors.Is(err, control.ErrNotRunning) {
			return event.Event{}, &downError{reason: "the minion has stopped"}
		} else if err != nil {
			return event.Event{}, err
		}
	}
}

func (*reportStream) Close() error { return nil }
