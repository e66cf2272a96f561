package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"

	"brine/agent/grains"
	"brine/agent/link"
	"brine/agent/roster"
	"brine/internal/config"
	"brine/internal/pki"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/internal/wire/zmtp"
)

// Options are what a minion takes besides its configuration.
type Options struct {
	Log     *slog.Logger
	Dial    link.Dialer   // nil is the network
	Resolve link.Resolver // nil is the system's resolver, and mDNS for .local
}

// minion is what the daemon and a single call have in common.
type minion struct {
	config   *config.Minion
	options  Options
	epoch    string
	grains   atomic.Pointer[value.Dict]
	identity wire.Identity
	trust    link.TrustStore
	rosters  map[roster.Section]*roster.Roster
}

func newMinion(ctx context.Context, configured *config.Minion, options Options) (*minion, error) {
	if err := configured.Refused(); err != nil {
		return nil, err
	}
	if err := protectFolders(configured); err != nil {
		return nil, err
	}
	m := &minion{config: configured, options: options, epoch: newEpoch(), rosters: newRosters(configured)}
	return m, m.collectGrains(ctx)
}

func newEpoch() string { return fmt.Sprintf("%016x", rand.Uint64()) }

// Opts implements modules.Host.
func (m *minion) Opts() *value.Dict { return m.config.Opts }

// Grains implements modules.Host.
func (m *minion) Grains() *value.Dict { return m.grains.Load() }

// Log implements modules.Host.
func (m *minion) Log() *slog.Logger { return m.options.Log }

func (m *minion) collectGrains(ctx context.Context) error {
	collected, err := grains.Collect(ctx, m.config.Opts, net.DefaultResolver)
	if err == nil {
		m.grains.Store(collected)
	}
	return err
}

// prepareLinks loads what talking to a master takes.
func (m *minion) prepareLinks() error {
	c := m.config
	if err := pki.CheckID(c.ID); err != nil {
		return err
	}
	if len(c.Masters) == 0 {
		return fmt.Errorf("%s: master: no master is set", c.File)
	}
	keys, err := pki.LoadOrCreate(c.PKIDir, "minion", c.KeySize)
	if err != nil {
		return err
	}
	m.identity = wire.NewIdentity(c.ID, keys, wire.Algorithms{Encryption: wire.Encryption(c.EncryptionAlgorithm), Signing: wire.Signing(c.SigningAlgorithm)})
	m.identity.AutosignGrains = m.autosignGrains()
	m.trust.Dir, m.trust.Fingerprint = c.PKIDir, c.MasterFinger
	if c.VerifyMasterPubkeySign {
		m.trust.SignerName = c.MasterSignKeyName
	}
	network := link.Network{IPv6: c.IPv6, SourceAddress: c.SourceAddress, SourceInterface: c.SourceInterfaceName}
	if m.options.Dial == nil {
		m.options.Dial = network.Dial
	}
	if m.options.Resolve == nil {
		m.options.Resolve = network.Resolve
	}
	return nil
}

func (m *minion) failsOver() bool { return m.config.MasterType == config.MasterTypeFailover }

// masters returns the configured masters by preference, each once. With failback the primary stays first.
func (m *minion) masters() []config.MasterAddress {
	var masters []config.MasterAddress
	for _, master := range m.config.Masters {
		if !slices.ContainsFunc(masters, func(earlier config.MasterAddress) bool {
			return earlier.Host == master.Host && earlier.Port == master.Port
		}) {
			masters = append(masters, master)
		}
	}
	shuffled := masters
	if m.config.MasterFailback {
		shuffled = masters[1:]
	}
	if m.config.RandomMaster && m.failsOver() {
		rand.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	}
	return masters
}

func (m *minion) linkOptions(master config.MasterAddress) link.Options {
	c := m.config
	heartbeat := zmtp.Heartbeat{Interval: c.Brine.HeartbeatInterval, Timeout: c.Brine.HeartbeatTimeout}
	if alive := c.MasterAliveInterval; alive > 0 {
		// It can only make detection faster, and one late answer is never enough.
		heartbeat.Timeout = min(heartbeat.Timeout, max(alive, 3*heartbeat.Interval))
	}
	return link.Options{
		Host: master.Host, Port: master.Port, PublishPort: c.PublishPort, Identity: m.identity, Trust: &m.trust,
		Heartbeat: heartbeat, RequestTimeout: c.RequestChannelTimeout, Filtering: c.ZMQFiltering,
		Resolve: m.options.Resolve, Dial: m.options.Dial,
	}
}

func (m *minion) pillarRequest(saltenv, pillarenv string, override *value.Dict) *value.Dict {
	environment := func(asked, configured string) value.Value {
		if name := cmp.Or(asked, configured); name != "" {
			return value.Str(name)
		}
		return nil
	}
	return value.NewDict().SetStr("cmd", "_pillar").Set("grains", m.Grains()).SetStr("ver", "2").
		Set("saltenv", environment(saltenv, m.config.Saltenv)).Set("pillarenv", environment(pillarenv, m.config.Pillarenv)).
		Set("pillar_override", override.Copy()).Set("extra_minion_data", value.NewDict())
}

func eventRequest(tag string, data value.Value) *value.Dict {
	return value.NewDict().SetStr("cmd", "_minion_event").SetStr("tag", tag).Set("data", data).Set("pretag", nil)
}

// isNamed reports whether a user could mean master by name.
func isNamed(master config.MasterAddress, name string) bool {
	return name == master.Name || name == master.Host
}

// autosignGrains are those that a sign-in offers, or nil.
func (m *minion) autosignGrains() *value.Dict {
	if len(m.config.AutosignGrains) == 0 {
		return nil
	}
	offered := value.NewDict()
	for _, name := range m.config.AutosignGrains {
		offered.Set(name, m.Grains().Get(name))
	}
	return offered
}
