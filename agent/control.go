package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"syscall"

	"brine/internal/accept"
	"brine/internal/event"
	"brine/internal/value"
)

// A salt-call reaches the daemon beside it through this socket, which only their
// user can open. Each connection carries one event each way: the tag of the
// request names an operation, and the reply's data holds result or error.
const controlSocket = "brine.ipc"

const (
	opQueueEvent    = "queue-event"
	opRefreshPillar = "refresh-pillar"
	opReloadGrains  = "reload-grains"
	opRunningJobs   = "running-jobs"
	opSignalJob     = "signal-job"
	opLinksUp       = "links-up"
)

var errNoDaemon = errors.New("the minion is not running")

func (m *minion) controlPath() string { return filepath.Join(m.config.SockDir, controlSocket) }

func (a *Agent) listenForCalls() {
	listener, err := accept.ListenPrivately(a.controlPath())
	if err != nil {
		a.Log().Error("salt-call will not reach this minion to refresh it or to see its jobs", "error", err)
		return
	}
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
			_ = send(conn, event.Event{Tag: request.Tag, Data: reply}) // the caller notices
		})
	})
}

func send(conn net.Conn, e event.Event) error {
	message, err := e.Encode()
	if err == nil {
		_, err = conn.Write(message)
	}
	return err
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
	case opSignalJob:
		return value.Bool(a.SignalJob(request.Data.Str("jid"), syscall.Signal(request.Data.Int("signal")))), nil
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
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", m.controlPath())
	if err != nil {
		return nil, errNoDaemon
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := send(conn, event.Event{Tag: operation, Data: data}); err != nil {
		return nil, err
	}
	reply, err := event.NewReader(conn).Next()
	if err != nil {
		return nil, fmt.Errorf("the running minion did not answer: %w", err)
	}
	if reply.Data.Has("error") {
		return nil, errors.New(reply.Data.Str("error"))
	}
	return reply.Data.Get("result"), nil
}
