package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"brine/internal/value"
)

// Values of Minion.MasterType.
const (
	MasterTypeStr      = "str" // every master at once
	MasterTypeFailover = "failover"
)

// Minion is the configuration of a minion, and of salt-call.
type Minion struct {
	Common
	successor successor[Minion]

	Masters     []MasterAddress
	PublishPort int // 0 unless set: the master names it at sign-in

	AutosignGrains []string

	MasterType             string
	RandomMaster           bool // random_master or master_shuffle
	MasterFailback         bool
	MasterFailbackInterval time.Duration
	MasterAliveInterval    time.Duration
	MasterTries            int // -1 for no limit
	AcceptanceWaitTime     time.Duration
	AcceptanceWaitTimeSet  bool
	AcceptanceWaitTimeMax  time.Duration
	AuthTimeout            time.Duration
	RequestChannelTimeout  time.Duration

	VerifyMasterPubkeySign bool
	MasterFinger           string
	EncryptionAlgorithm    string
	SigningAlgorithm       string

	IPv6                *bool // nil unless set
	SourceAddress       string
	SourceInterfaceName string

	StartEventGrains          []string
	EnableLegacyStartupEvents bool

	Saltenv    string // empty unless set
	Pillarenv  string // empty unless set
	FileClient string // "remote" or "local"

	Routines Routines
	Brine    MinionBrine

	uncachedID idCache
}

// MinionBrine holds the settings under brine: in a minion's file.
type MinionBrine struct {
	HeartbeatInterval  time.Duration
	HeartbeatTimeout   time.Duration
	FailbackHold       time.Duration
	LinkReportInterval time.Duration
	OutboxMaxBytes     int64
	OutboxMaxAge       time.Duration
	StopGrace          time.Duration
}

// LoadMinion reads dir/minion and what it includes. Without that file it returns the defaults.
func LoadMinion(dir string) (*Minion, error) { return loadMinion(dir, thisHost()) }

func loadMinion(dir string, h host) (*Minion, error) { return loadMinionWith(dir, nil, h) }

// LoadMinionWith is LoadMinion with some settings replaced, as a command's flags do.
func LoadMinionWith(dir string, overrides *value.Dict) (*Minion, error) {
	return loadMinionWith(dir, overrides, thisHost())
}

func loadMinionWith(dir string, overrides *value.Dict, h host) (*Minion, error) {
	r, err := newReader(dir, roleMinion, h)
	if err != nil {
		return nil, err
	}
	r.written.Update(overrides)
	r.opts.Update(overrides)
	m := r.minion()
	if err := r.finish(&m.Common); err != nil {
		return nil, err
	}
	return m, nil
}

func (r *reader) minion() *Minion {
	uncached := r.settleID()
	for _, key := range r.texts("append_minionid_config_dirs") {
		if key == "pki_dir" || key == "cachedir" {
			r.opts.SetStr(key, filepath.Join(r.text(key), r.text("id")))
		}
	}
	m := &Minion{
		Common:                    r.common(),
		successor:                 newSuccessor[Minion](),
		VerifyMasterPubkeySign:    r.flag("verify_master_pubkey_sign"),
		AutosignGrains:            r.texts("autosign_grains"),
		MasterFinger:              r.text("master_finger"),
		EncryptionAlgorithm:       r.choice("encryption_algorithm", "OAEP-SHA1", "OAEP-SHA224"),
		SigningAlgorithm:          r.signingAlgorithm("signing_algorithm"),
		StartEventGrains:          r.texts("start_event_grains"),
		EnableLegacyStartupEvents: r.flag("enable_legacy_startup_events"),
		FileClient:                r.choice("file_client", "remote", "local"),
		Routines:                  r.routines(),
		Brine:                     r.minionBrine(),
		uncachedID:                uncached,
	}
	m.Saltenv, m.Pillarenv = m.Sources.Saltenv, m.Sources.Pillarenv
	if m.Pillarenv == "" && m.Sources.PillarenvFromSaltenv {
		m.Pillarenv = m.Saltenv
	}
	r.masters(m)
	r.linkTimers(m)
	r.checkGrains()
	r.stateSettings()
	return m
}

func (r *reader) linkTimers(m *Minion) {
	m.MasterFailbackInterval = r.seconds("master_failback_interval")
	m.MasterAliveInterval = r.seconds("master_alive_interval")
	m.MasterTries = r.integer("master_tries", -1, unbounded)
	m.AcceptanceWaitTime = r.seconds("acceptance_wait_time")
	m.AcceptanceWaitTimeSet = r.isSet("acceptance_wait_time")
	m.AcceptanceWaitTimeMax = r.seconds("acceptance_wait_time_max")
	m.AuthTimeout = r.interval("auth_timeout")
	m.RequestChannelTimeout = r.interval("request_channel_timeout")
}

func (r *reader) minionBrine() MinionBrine {
	b := r.brine()
	defer b.rejectOthers()
	settings := MinionBrine{
		HeartbeatInterval:  b.duration("heartbeat_interval", time.Second),
		HeartbeatTimeout:   b.duration("heartbeat_timeout", 5*time.Second),
		FailbackHold:       b.wait("failback_hold", 3*time.Second),
		LinkReportInterval: b.duration("link_report_interval", time.Minute),
		OutboxMaxBytes:     int64(b.count("outbox_max_bytes", 64<<20)),
		OutboxMaxAge:       b.duration("outbox_max_age", 7*24*time.Hour),
		StopGrace:          b.wait("stop_grace", 2*time.Second),
	}
	if b.has("salt_fallback") && !filepath.IsAbs(r.text("brine:salt_fallback")) {
		r.invalid("brine:salt_fallback", "must be the full path of a stock salt-call")
	}
	if settings.HeartbeatTimeout <= settings.HeartbeatInterval {
		r.invalid("brine:heartbeat_timeout", "must be longer than heartbeat_interval (%v), but is %v",
			settings.HeartbeatInterval, settings.HeartbeatTimeout)
	}
	return settings
}

// checkGrains checks what the grains are collected from. It refuses a broken
// grains file: without its roles the minion would be given another's pillar.
func (r *reader) checkGrains() {
	r.dict("grains")
	r.flag("grains_deep_merge")
	r.flag("enable_fqdns_grains")
	file := filepath.Join(filepath.Dir(r.mainFile), "grains")
	_, _, err := readMapping(file)
	if notice, ok := errors.AsType[Notice](err); ok {
		addNotice(&r.refusals, notice)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		addNotice(&r.refusals, Notice{File: file, Message: err.Error()})
	}
}
