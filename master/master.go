// Package master is the Salt master: it signs minions in, publishes jobs, serves
// pillar and files, and keeps what comes back.
package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/accept"
	"brine/internal/atomicfile"
	"brine/internal/bus"
	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/logging"
	"brine/internal/metrics"
	"brine/internal/metrics/fleet"
	"brine/internal/onmaster"
	"brine/internal/schedule"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
	"brine/master/api"
	"brine/master/cluster"
	"brine/master/eauth"
	"brine/master/reactor"
	"brine/master/runners"
	"brine/master/store"
)

// Half-received large messages may hold this much across all connections.
const receiveBudget = 512 << 20

// Options are what a master takes besides its configuration.
type Options struct {
	Log *slog.Logger
	// Caller runs a function on this machine, for a reactor's caller actions.
	Caller reactor.Caller
	// Here runs execution functions and states as the master, for orchestration.
	Here onmaster.Caller
	// Metrics receives the master's metrics and health checks. It may be nil.
	Metrics *metrics.Registry
}

// Master is a running master.
type Master struct {
	config *config.Master // with the ports that were bound
	log    *slog.Logger
	noise  *slog.Logger // for what peers can cause at will
	quiet  *logging.Quiet
	secret string // lets local commands publish
	budget *zmtp.Budget

	overloads *overloads
	cores     cores
	metrics   *metrics.Registry // may be nil, and still hands out instruments
	tally     *fleet.Tally

	store     *store.Store
	bus       *bus.Bus
	keyring   *keyring
	doorway   *doorway
	publisher *publisher
	presence  *presence
	freshness *freshness
	sources   runners.Sources
	runners   *runners.Runners
	reactor   *reactor.Reactor
	scheduler *schedule.Scheduler
	cluster   *cluster.Cluster // nil for a master on its own
	jobIDs    *wire.JobIDs
	guests    guests

	logins         *eauth.Authority
	tokenListeners tokenListeners
	usersCalls     atomic.Int64
	api            *api.Server // nil unless it is served

	requests, publications net.Listener
	ctx                    context.Context
	tasks                  sync.WaitGroup
	stop                   func()
	stopping               atomic.Bool
}

// Start returns once the master serves. It runs until Stop. A port of 0 is any free one.
func Start(ctx context.Context, configured *config.Master, options Options) (*Master, error) {
	if err := errors.Join(errPlatform, configured.Refused()); err != nil {
		return nil, err
	}
	bound, quiet := *configured, logging.QuietOf(options.Log)
	m := &Master{
		config: &bound, log: options.Log, metrics: options.Metrics, noise: slog.New(quiet), quiet: quiet, secret: wire.NewNonce() + wire.NewNonce(),
		jobIDs: newJobIDs(&bound),
		budget: zmtp.NewBudget(receiveBudget), presence: newPresence(), freshness: newFreshness(), sources: runners.NewSources(configured, options.Log),
	}
	m.overloads, m.cores = newOverloads(m.metrics), newCores()
	if err := m.open(ctx); err != nil {
		m.close()
		return nil, err
	}
	m.runners = runners.New(runners.Env{Config: m.config, Sources: m.sources, History: m.store.Reader, Store: m.store, Present: m.presentAnywhere, Elsewhere: m.heldElsewhere,
		Log: m.log, Here: options.Here, Start: m.runReaction})
	m.reactor = reactor.New(reactor.Env{
		Config: m.config, Files: m.sources.Files, Log: m.log, Fire: m.fire,
		Publish: m.publishReaction, Call: m.runReaction, Caller: options.Caller, Claim: m.reactionClaims(),
	})
	m.scheduler = m.newScheduler()
	m.SetSchedule(m.config.Schedule)
	m.logins = eauth.New(m.config, m.log, time.Now, m.metrics)
	m.describe()
	m.serve(context.WithoutCancel(ctx))
	m.log.Info("master started", "requests", m.RequestAddress(), "publications", m.PublishAddress())
	return m, nil
}

// open takes the ports last, since to others an open port means that all is ready.
func (m *Master) open(ctx context.Context) (err error) {
	if m.bus, err = bus.Listen(m.config.SockDir, m.log); err != nil {
		return err
	}
	m.bus.Dropped = func() { m.overloads.note(event.ListenerBehind, "") }
	if err := os.MkdirAll(m.config.CacheDir, 0o700); err != nil {
		return err
	}
	if m.keyring, err = newKeyring(m.config, time.Now()); err != nil {
		return err
	}
	if m.doorway, err = newDoorway(m.config, m.keyring.pair, m.noise); err != nil {
		return err
	}
	if m.store, err = store.Open(ctx, history.Path(m.config.CacheDir), m.log); err != nil {
		return err
	}
	if err := errors.Join(m.importStockCache(ctx), m.importStockMine(ctx), m.openCluster(ctx)); err != nil {
		return err
	}
	if err := m.writeSecret(); err != nil {
		return err
	}
	if err := errors.Join(prepareJobCache(m.config.CacheDir), m.admitGuests(ctx)); err != nil {
		return err
	}
	m.publisher = newPublisher(m.config, m.keyring, m.noise, m.overloads)
	if m.publications, err = m.listen("publish_port", &m.config.PublishPort); err != nil {
		return err
	}
	m.requests, err = m.listen("ret_port", &m.config.RetPort)
	return err
}

func (m *Master) writeSecret() error {
	// Root looks for its own file first, whoever the master runs as.
	for _, user := range slices.Compact([]string{client.UserName(), "root"}) {
		if err := atomicfile.Write(client.KeyPath(m.config.CacheDir, user), []byte(m.secret), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (m *Master) listen(setting string, port *int) (net.Listener, error) {
	network, host := "tcp", m.config.Interface
	if ip, _ := netip.ParseAddr(host); ip.Is4() && (!m.config.IPv6 || !ip.IsUnspecified()) {
		network = "tcp4" // Go would otherwise take 0.0.0.0 to include IPv6
	}
	listener, err := net.Listen(network, net.JoinHostPort(host, strconv.Itoa(*port)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	*port = int(addressOf(listener.Addr()).Port())
	return listener, nil
}

func addressOf(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

func (m *Master) serve(parent context.Context) {
	var stopServing context.CancelFunc
	m.ctx, stopServing = context.WithCancel(parent)
	// Listeners that connected while the master was opening hear of its start, and before any writer's event.
	m.tasks.Go(func() { m.bus.ServeListeners(m.ctx) })
	m.bus.AwaitListeners()
	m.fire("brine/master/start", value.NewDict().SetStr("id", m.config.ID))
	m.tasks.Go(func() { m.bus.ServeWriters(m.ctx, m.relay) })
	m.joinCluster()
	m.tasks.Go(func() { accept.Serve(m.ctx, m.publications, m.log, m.publisher.serve) })
	m.tasks.Go(func() { accept.Serve(m.ctx, m.requests, m.log, m.serveRequests) })
	m.tasks.Go(func() { m.sources.Run(m.ctx, m.freshness.sourcesChanged) })
	for _, each := range m.guests.byName {
		m.tasks.Go(func() { each.bus.ServeListeners(m.ctx) })
	}
	m.tasks.Go(m.keepPillarFresh)
	m.tasks.Go(m.maintain)
	m.tasks.Go(m.prune)
	m.tasks.Go(func() { m.scheduler.Run(m.ctx) })
	m.tasks.Go(func() { m.reactor.Run(m.ctx) })
	m.serveTokenListeners()
	m.serveAPI()
	m.stop = sync.OnceFunc(func() {
		// What is acknowledged from now on might get no reaction.
		m.stopping.Store(true)
		m.reactor.Drain()
		stopServing()
		m.tasks.Wait()
		m.close()
	})
}

// Stop ends every connection, writes out what is waiting and returns when all is closed.
func (m *Master) Stop() { m.stop() }

func (m *Master) close() {
	for _, listener := range []net.Listener{m.requests, m.publications} {
		if listener != nil {
			_ = listener.Close()
		}
	}
	if m.store != nil {
		if err := m.store.Close(); err != nil {
			m.log.Error("cannot close the history", "error", err)
		}
	}
	m.guests.close()
	if m.bus != nil {
		m.bus.Close()
	}
}

// RequestAddress is the ip:port of ret_port.
func (m *Master) RequestAddress() string { return m.requests.Addr().String() }

// PublishAddress is the ip:port of publish_port.
func (m *Master) PublishAddress() string { return m.publications.Addr().String() }
