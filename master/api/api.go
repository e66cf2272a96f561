// Package api serves the protocol of salt-api's rest_cherrypy.
//
// It decides who is calling, and the master decides what they may do: jobs go
// through the master's own port with the caller's token, as those of salt -a do.
package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/httpserve"
	"brine/internal/metrics"
	"brine/internal/value"
	"brine/master/eauth"
	"brine/master/runners"
)

const (
	maxConnections = 1024
	// Large bodies of requests without a session may hold this much in all.
	strangersBytes = 64 << 20
	// Decoding takes many times a body's size, for a moment.
	decodedAtOnce = 2
)

// ErrForbidden and ErrBusy are how Env.Call refuses.
var (
	ErrForbidden = errors.New("external_auth does not allow it")
	ErrBusy      = errors.New("too many runner and wheel calls are under way")
)

// Env is what the API needs of its master.
type Env struct {
	Config  *config.Master // with the ports that were bound
	Logins  *eauth.Authority
	Log     *slog.Logger
	Metrics *metrics.Registry

	Fire      func(tag string, data *value.Dict)
	Functions func(runners.Kind) *function.Registry
	// Call starts a runner or wheel function. done gets the data of its ret event.
	Call func(login eauth.Login, kind runners.Kind, fun string, arg []value.Value) (jid string, done <-chan *value.Dict, err error)
}

// Server is the API of one master.
type Server struct {
	Env
	settings    *config.API
	listener    net.Listener
	certificate atomic.Pointer[tls.Certificate]
	answers     *metrics.Counters
	strangers   *semaphore.Weighted
	decoding    chan struct{}
	lifetime    context.Context // of what must not end because its client has gone
}

// Listen takes the port of env.Config.API.
func Listen(env Env) (*Server, error) {
	s := &Server{Env: env, settings: env.Config.API, strangers: semaphore.NewWeighted(strangersBytes), decoding: make(chan struct{}, decodedAtOnce)}
	err := s.LoadCertificate()
	if err != nil {
		return nil, err
	}
	network := "tcp"
	if address, _ := netip.ParseAddrPort(s.settings.Address); address.Addr().Is4() {
		network = "tcp4" // Go would otherwise take 0.0.0.0 to include IPv6
	}
	if s.listener, err = net.Listen(network, s.settings.Address); err != nil {
		return nil, err
	}
	s.answers = env.Metrics.Counters("brine_api_requests_total", "Requests to the API, by the status of the answer.", "code",
		"200", "202", "400", "401", "403", "404", "413", "429", "500", "503", "504")
	return s, nil
}

// Address is the ip:port that is served.
func (s *Server) Address() string { return s.listener.Addr().String() }

// LoadCertificate reads the certificate again, for new connections. After an error the old one stays.
func (s *Server) LoadCertificate() error {
	if s.settings.PlainHTTP {
		return nil
	}
	if s.settings.Cert == "" || s.settings.Key == "" {
		return errors.New("ssl_crt and ssl_key are needed, unless disable_ssl is True")
	}
	chain, err := os.ReadFile(s.settings.Cert)
	key, keyErr := os.ReadFile(s.settings.Key)
	if err = errors.Join(err, keyErr); err == nil && s.settings.Chain != "" {
		var more []byte
		more, err = os.ReadFile(s.settings.Chain)
		chain = append(append(chain, '\n'), more...)
	}
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("%s and %s: %w", s.settings.Cert, s.settings.Key, err)
	}
	s.certificate.Store(&certificate)
	return nil
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) {
	s.lifetime = ctx
	options := httpserve.Options{Handler: s, MaxConnections: maxConnections, Log: s.Log}
	if !s.settings.PlainHTTP {
		options.TLS = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil },
		}
	}
	httpserve.Serve(ctx, s.listener, options)
}
