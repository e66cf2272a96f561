package master

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/api"
	"brine/master/eauth"
	"brine/master/runners"
)

// Runner and wheel calls of users that may be under way at once.
const maxUsersCalls = 1000

// credentialsOf returns the map in which a command holds a token or a password, or nil if it relies on a key.
func credentialsOf(load *value.Dict) *value.Dict {
	if load.Str("cmd") == "publish" {
		load = load.Dict("kwargs")
	}
	if load.Bool("token") || load.Bool("eauth") {
		return load
	}
	return nil
}

// serveLogin answers the commands of external_auth's users. Passwords and tokens
// cross this port in the clear, so they are taken only from this machine.
func (m *Master) serveLogin(ctx context.Context, from *peer, load *value.Dict) value.Value {
	denied := clientError("AuthenticationError", "Authentication error occurred.")
	if !from.local {
		m.noise.Warn("refused a login that does not come from this machine", "peer", from.address)
		return denied
	}
	fields := credentialsOf(load)
	token, offered := fields.Str("token"), eauth.CredentialsIn(fields, netip.Addr{})
	login, good := m.logins.Lookup(token)
	switch load.Str("cmd") {
	case "get_token":
		if !good {
			return value.NewDict()
		}
		return login.Data(token)
	case "mk_token":
		token, login, err := m.logins.LogIn(ctx, offered)
		if err != nil {
			return value.Str("")
		}
		return login.Data(token)
	}
	if token == "" {
		var err error
		login, err = m.logins.Verify(ctx, offered)
		good = err == nil
	}
	if !good {
		return denied
	}
	reply, err := m.commandAs(login, load)
	if errors.Is(err, errNotAllowed) || errors.Is(err, api.ErrForbidden) {
		return clientError("AuthorizationError", "Authorization error occurred.")
	}
	if err != nil {
		return clientError("SaltInvocationError", err.Error())
	}
	return reply
}

func (m *Master) commandAs(login eauth.Login, load *value.Dict) (value.Value, error) {
	m.bus.AwaitListeners()
	if load.Str("cmd") == "publish" {
		return m.publishAs(login, load)
	}
	kind := runners.Kind(load.Str("cmd"))
	jid, done, err := m.callAs(login, kind, load.Str("fun"), argumentsOf(load))
	switch {
	case err != nil:
		return nil, err
	case load.Has(wire.RequestField):
		return <-done, nil
	}
	return value.NewDict().SetStr("tag", kind.Tag(jid)).SetStr("jid", jid), nil
}

func (m *Master) publishAs(login eauth.Login, load *value.Dict) (value.Value, error) {
	load.SetStr("user", login.User)
	if request := load.Str(wire.RequestField); request != "" { // so that nobody repeats another's request
		load.SetStr(wire.RequestField, login.Backend+":"+login.User+":"+request)
	}
	err := errNotAllowed
	if !m.config.Current().Publishers.Blacklist.Forbids(login.User, load.Get("fun")) {
		err = m.permitJob(nil, m.logins.Permissions(login), load)
	}
	if errors.Is(err, errNotAllowed) {
		m.noteRefusal(login, value.Text(load.Get("fun")))
	}
	if err != nil {
		return nil, err
	}
	return m.publish(load)
}

func (m *Master) noteRefusal(login eauth.Login, fun string) {
	m.noise.Warn("external_auth does not allow a command", "user", login.User, "eauth", login.Backend, "fun", clip(fun))
}

// callAs starts a runner or wheel function, if the login may. done gets the data of its ret event.
func (m *Master) callAs(login eauth.Login, kind runners.Kind, fun string, arg []value.Value) (jid string, _ <-chan *value.Dict, _ error) {
	if !m.logins.Permissions(login).AllowsCall(string(kind), fun, arg) || m.config.Current().Publishers.Blacklist.Forbids(login.User, nil) {
		m.noteRefusal(login, string(kind)+"."+fun)
		return "", nil, api.ErrForbidden
	}
	if m.usersCalls.Add(1) > maxUsersCalls {
		m.usersCalls.Add(-1)
		return "", nil, api.ErrBusy
	}
	jid, done := m.jobIDs.Next(time.Now()), make(chan *value.Dict, 1)
	m.tasks.Go(func() {
		defer m.usersCalls.Add(-1)
		done <- m.run(m.ctx, kind, jid, fun, arg, login.User)
	})
	return jid, done, nil
}

// serveAPI leaves the master running if the API cannot start, as a failed salt-api would.
func (m *Master) serveAPI() {
	if m.config.API == nil {
		return
	}
	server, err := api.Listen(api.Env{
		Config: m.config, Logins: m.logins, Log: m.log, Metrics: m.metrics, Fire: m.fire, Functions: m.runners.Registry, Call: m.callAs,
	})
	m.metrics.Check("api", func(context.Context) error { return err })
	if err != nil {
		m.log.Error("the API of rest_cherrypy is not served", "error", err)
		return
	}
	m.api = server
	m.tasks.Go(func() { server.Serve(m.ctx) })
	m.log.Info("serving the API", "address", server.Address())
}
