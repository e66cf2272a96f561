package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"brine/internal/accept"
	"brine/internal/control"
	"brine/internal/event"
	"brine/internal/value"
)

// What a salt-call asks of the daemon beside it.
const (
	opQueueEvent    = "queue-event"
	opRefreshPillar = "refresh-pillar"
	opReloadGrains  = "reload-grains"
	opRunningJobs   = "running-jobs"
	opSignalJob     = "signal-job"
	opLinksUp       = "links-up"
)

var errNoDaemon = control.ErrNotRunning

func (m *minion) controlPath() string { return control.Path(m.config.SockDir) }

func (a *Agent) listenForCalls() {
	a.keepTrying("salt-call will not reach this minion to refresh it or to see its jobs", func() error {
		listener, err := accept.ListenPrivately(a.controlPath())
		if err == nil {
			a.serveCalls(listener)
		}
		return err
	})
}

func (a *Agent) serveCalls(listener net.Listener) {
	a.tasks.Go(func() {
		accept.Serve(a.ctx, listener, a.Log(), func(conn net.Conn) {
			request, err := event.NewReader(conn).Next()
			if err != nil {
				return
			}
			result, err := a.control(request)
			reply := value.NewDict().Set("result", result)
			if err != nil {
				reply.SetStr("error", err.Error())
			}
			_ = control.Send(conn, event.Event{Tag: request.Tag, Data: reply}) // the caller notices
		})
	})
}

func (a *Agent) control(request event.Event) (value.Value, error) {
	list := value.NewList()
	switch request.Tag {
	case opQueueEvent:
		return nil, a.queueEvent(request.Data)
	case opRefreshPillar:
		return nil, a.RefreshPillar(a.ctx)
	case opReloadGrains:
		return nil, a.ReloadGrains(a.ctx)
	case opRoster, opChangeRoster, opScheduledStatus, opRunScheduled, opChangeMine:
		return a.controlRoutines(request)
	case opSignalJob:
		return value.Bool(a.SignalJob(request.Data.Str("jid"), syscall.Signal(request.Data.Int("signal")))), nil
	case control.OpLinkReport:
		return a.localReport().Data(), nil
	case opRunningJobs:
		for _, job := range a.RunningJobs() {
			list.Append(job)
		}
	case opLinksUp:
		for _, l := range a.Links() {
			if l.State == event.LinkUp {
				list.Append(value.Str(l.Master))
			}
		}
	default:
		return nil, fmt.Errorf("the running minion lacks the operation %q; restart it", request.Tag)
	}
	return list, nil
}

// askDaemon has the running minion do something. If there is none, the error is errNoDaemon.
func (m *minion) askDaemon(ctx context.Context, operation string, data *value.Dict) (value.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, m.config.RequestChannelTimeout)
	defer cancel()
	result, err := control.Ask(ctx, m.controlPath(), operation, data)
	if errors.Is(err, errNoDaemon) {
		return nil, errNoDaemon
	}
	return result, err
}
