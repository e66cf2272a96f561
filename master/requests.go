package master

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"brine/internal/accept"
	"brine/internal/files"
	"brine/internal/pki"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

// peerHeartbeat is generous, because a stock minion that is behind on its jobs stops answering.
func peerHeartbeat() zmtp.Heartbeat {
	return zmtp.Heartbeat{Interval: 10 * time.Second, Timeout: 40 * time.Second}
}

// peer is one connection to the request port. Nothing is trusted because of it.
type peer struct {
	address string
	local   bool
	minion  string // for presence: who has made a request here
}

func (m *Master) serveRequests(socket net.Conn) {
	from := &peer{address: socket.RemoteAddr().String(), local: accept.IsLocal(socket.RemoteAddr(), socket.LocalAddr())}
	conn, err := zmtp.Open(socket, zmtp.Options{Role: zmtp.Router, Heartbeat: peerHeartbeat(), Budget: m.budget})
	// Answers are worked out beside the reading, which keeps heartbeats going and sees a peer hang up.
	var answering sync.WaitGroup
	ctx, hungUp := context.WithCancel(m.ctx)
	for err == nil {
		var frames [][]byte
		if frames, err = receiveRequest(conn); err == nil {
			last := len(frames) - 1
			release := m.budget.Hold(socket, len(frames[last]))
			answering.Wait()
			answering.Go(func() {
				frames[last] = m.answer(ctx, from, frames[last])
				release()
				_ = conn.Send(frames...) // a failure closes the connection, which ends the loop
			})
		}
	}
	hungUp()
	_ = socket.Close()
	answering.Wait()
	m.presence.leave(from.minion, time.Now())
	noteClosed(m.noise, from.address, err)
}

// receiveRequest bounds the frames before the request, which go back with its reply.
func receiveRequest(conn *zmtp.Conn) ([][]byte, error) {
	const maxRoutingBytes = 255
	frames, err := conn.Receive()
	if err == nil && slices.ContainsFunc(frames[:len(frames)-1], func(frame []byte) bool { return len(frame) > maxRoutingBytes }) {
		return nil, fmt.Errorf("%w: a routing frame of over %d bytes", zmtp.ErrTooLarge, maxRoutingBytes)
	}
	return frames, err
}

// noteClosed passes over plain closes: a minion opens a bare connection at start just to see that it can.
func noteClosed(log *slog.Logger, address string, err error) {
	if _, broke := errors.AsType[*net.OpError](err); !broke && !errors.Is(err, io.EOF) {
		log.Warn("closed a connection", "peer", address, "error", err)
	}
}

// answer always gives a reply, since the peer can do nothing until it has one.
func (m *Master) answer(ctx context.Context, from *peer, frame []byte) (packed []byte) {
	badLoad := func() { packed, _ = value.Pack(wire.BadLoad) }
	defer func() {
		if problem := recover(); problem != nil {
			m.noise.Warn("a request crashed its handler", "peer", from.address, "panic", problem, "stack", string(debug.Stack()))
			badLoad()
		}
	}()
	reply, err := m.dispatch(ctx, from, frame)
	if err == nil {
		packed, err = value.Pack(reply)
	}
	if err != nil {
		// A stale session key is routine after a restart.
		if !errors.Is(err, wire.ErrWrongKey) && ctx.Err() == nil {
			m.noise.Warn("refused a request", "peer", from.address, "error", err)
		}
		badLoad()
	}
	return packed
}

func (m *Master) dispatch(ctx context.Context, from *peer, frame []byte) (value.Value, error) {
	envelope, err := wire.UnpackEnvelope(frame)
	if err != nil {
		return nil, err
	}
	if version := envelope.Int("version"); version < wire.Version {
		return nil, fmt.Errorf("it speaks protocol version %d, and %d is the least; upgrade that Salt", version, wire.Version)
	}
	switch envelope.Str("enc") {
	case "clear":
		return m.dispatchClear(ctx, from, envelope.Dict("load"))
	case "aes":
		return m.dispatchSealed(ctx, from, envelope)
	}
	return nil, errors.New("its envelope is neither clear nor aes")
}

func (m *Master) dispatchClear(ctx context.Context, from *peer, load *value.Dict) (value.Value, error) {
	var handle func(*value.Dict) (value.Value, error)
	switch command := load.Str("cmd"); command {
	case "_auth":
		return m.signIn(ctx, load)
	case "mk_token", "get_token":
		return m.serveLogin(ctx, from, load), nil
	case "publish":
		handle = m.publish
	case "runner", "wheel":
		handle = m.runForClient
	default:
		m.noise.Warn("a peer asked for a clear command that brine lacks", "peer", from.address, "cmd", clip(command))
		return value.NewDict(), nil
	}
	if credentialsOf(load) != nil {
		return m.serveLogin(ctx, from, load), nil
	}
	caller, known := m.identify(load.Str("key"))
	if !from.local || !known {
		m.noise.Warn("refused a command: it needs the master's key, from this machine", "peer", from.address)
		return clientError("AuthenticationError", "Authentication error occurred."), nil
	}
	load.Delete("key")
	m.bus.AwaitListeners()
	if caller != nil {
		caller.bus.AwaitListeners()
	}
	var reply value.Value
	err := m.permit(caller, load)
	if errors.Is(err, errNotAllowed) {
		m.noise.Warn("refused a command", "user", clip(load.Str("user")), "fun", clip(value.Text(load.Get("fun"))), "error", err)
		return clientError("AuthorizationError", "Authorization error occurred."), nil
	}
	if err == nil {
		reply, err = handle(load)
	}
	if err != nil {
		return clientError("SaltInvocationError", err.Error()), nil
	}
	return reply, nil
}

func clientError(name, message string) value.Value {
	return value.NewDict().Set("error", value.NewDict().SetStr("name", name).SetStr("message", message))
}

func (m *Master) dispatchSealed(ctx context.Context, from *peer, envelope *value.Dict) (value.Value, error) {
	id, now := envelope.Str("id"), time.Now()
	if err := pki.CheckID(id); err != nil {
		return nil, err
	}
	var request wire.Request
	session, err := m.keyring.session(id, now)
	if err == nil {
		request, err = wire.OpenRequest(envelope, session.key)
	}
	if err == nil {
		err = session.vouch(request, m.config.RequestServerTTL, now)
	}
	if err != nil {
		return nil, fmt.Errorf("minion %s: %w", id, err)
	}
	if request.Load.Str("cmd") == "_pillar" {
		return m.servePillar(ctx, request, session)
	}
	if from.minion == "" {
		from.minion = id
		m.arrive(id, from.address)
	}
	result, err := m.servePaced(ctx, request, &session.allowance, len(envelope.Str("load")))
	if err != nil {
		return nil, fmt.Errorf("minion %s: %w", id, err)
	}
	return request.Reply(result)
}

// serveMinion is the whole list of what a signed-in minion may ask, but for pillar.
func (m *Master) serveMinion(id string, load *value.Dict) (value.Value, error) {
	command := load.Str("cmd")
	switch command {
	case "_return":
		return m.takeReturn(id, load)
	case "_minion_event":
		return m.takeEvents(id, load)
	case "_master_opts":
		return m.masterOptions(), nil
	case "_master_tops":
		return value.NewDict(), nil
	case "_register_resources":
		if load.Dict("resources").Len() > 0 {
			m.noise.Warn("a minion has resources, which brine cannot target", "minion", id)
		}
		return value.Bool(true), nil
	case "revoke_auth":
		return m.revokeKey(id)
	case "_mine", "_mine_delete", "_mine_flush":
		return m.changeMine(id, load)
	case "_mine_get":
		return m.serveMine(id, load)
	case "minion_pub":
		return m.publishForPeer(id, load)
	case "pub_ret":
		return m.returnsForPeer(id, load)
	case "minion_runner":
		return m.runForPeer(id, load)
	case "_file_recv":
		return m.takeUpload(id, load)
	}
	if reply, err := m.sources.Files.Handle(command, load); !errors.Is(err, files.ErrOtherCommand) {
		return reply, err
	}
	m.noise.Warn("a minion asked for something that brine lacks, and got an empty answer", "minion", id, "cmd", clip(command))
	return value.NewDict(), nil
}

func (m *Master) masterOptions() *value.Dict {
	roots := value.NewDict()
	for _, env := range m.sources.Files.Envs(m.ctx) {
		roots.Set(env, value.NewList())
	}
	return m.config.Current().StateOptions.Copy().Set("file_roots", roots)
}

// clip shortens a peer's text for the log.
func clip(text string) string { return fmt.Sprintf("%.200s", text) }
