package config

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"brine/internal/value"
)

// Master is the configuration of a master.
type Master struct {
	Common
	successor successor[Master]

	Interface   string // without brackets
	IPv6        bool
	PublishPort int
	RetPort     int

	AutoAccept               bool
	MaxMinions               int // 0 for no limit
	AllowMinionKeyRevoke     bool
	MasterSignPubkey         bool
	MasterUsePubkeySignature bool
	MasterPubkeySignature    string // a file name in PKIDir
	PublishSigningAlgorithm  string
	RotateAESKey             bool
	PublishSession           time.Duration // 0 for never
	RequestServerTTL         time.Duration // 0 for no check
	PubHWM                   int

	Autosign   Autosign
	Publishers Publishers

	AuthEvents     bool
	PresenceEvents bool
	UniqueJID      bool
	LoopInterval   time.Duration
	MaxEventSize   int
	KeepJobs       time.Duration // 0 for ever

	Timeout          time.Duration
	GatherJobTimeout time.Duration

	Schedule *value.Dict
	Peers    Peers

	Logins     Logins
	API        *API     // nil unless rest_cherrypy is set
	APIClients []string // netapi_enable_clients
	APITimeout time.Duration

	Reactor []ReactorRule
	// StateOptions is the reply to _master_opts, less file_roots.
	StateOptions *value.Dict

	Brine MasterBrine
}

// ReactorRule names the files to render for events whose tag matches a glob.
type ReactorRule struct {
	Tag   string
	Files []string
}

// How much history is kept unless a master's file says otherwise.
const (
	DefaultHistoryMaxAge    = 7 * 24 * time.Hour
	DefaultHistoryMaxEvents = 1_000_000
)

// MasterBrine holds the settings under brine: in a master's file.
type MasterBrine struct {
	HistoryMaxAge        time.Duration
	HistoryMaxEvents     int
	MaxPendingKeys       int
	MaxMinionMessageRate int           // of one minion's returns and events, a second
	MaxSignInRate        int           // a second
	HeartbeatInterval    time.Duration // 0 unless set
	Cluster              string        // the URL of a PostgreSQL database, perhaps with its password; empty for none
}

// LoadMaster reads dir/master and what it includes. Without that file it returns the defaults.
func LoadMaster(dir string) (*Master, error) { return loadMaster(dir, thisHost()) }

func loadMaster(dir string, h host) (*Master, error) {
	r, err := newReader(dir, roleMaster, h)
	if err != nil {
		return nil, err
	}
	m := r.master()
	if err := r.finish(&m.Common); err != nil {
		return nil, err
	}
	return m, nil
}

func (r *reader) master() *Master {
	r.settleID()
	m := &Master{
		Common:                   r.common(),
		successor:                newSuccessor[Master](),
		Interface:                strings.Trim(r.text("interface"), "[]"),
		IPv6:                     r.flag("ipv6"),
		PublishPort:              r.port("publish_port"),
		RetPort:                  r.port("ret_port"),
		AutoAccept:               r.flag("auto_accept"),
		MaxMinions:               r.integer("max_minions", 0, unbounded),
		AllowMinionKeyRevoke:     r.flag("allow_minion_key_revoke"),
		MasterSignPubkey:         r.flag("master_sign_pubkey"),
		MasterUsePubkeySignature: r.flag("master_use_pubkey_signature"),
		MasterPubkeySignature:    r.text("master_pubkey_signature"),
		PublishSigningAlgorithm:  r.signingAlgorithm("publish_signing_algorithm"),
		RotateAESKey:             r.flag("rotate_aes_key"),
		PublishSession:           r.seconds("publish_session"),
		RequestServerTTL:         r.seconds("request_server_ttl"),
		PubHWM:                   r.integer("pub_hwm", 0, unbounded),
		AuthEvents:               r.flag("auth_events"),
		PresenceEvents:           r.flag("presence_events"),
		UniqueJID:                r.flag("unique_jid"),
		LoopInterval:             r.interval("loop_interval"),
		MaxEventSize:             r.integer("max_event_size", 1, unbounded),
		KeepJobs:                 r.keepJobs(),
		Timeout:                  r.seconds("timeout"),
		GatherJobTimeout:         r.seconds("gather_job_timeout"),
		Schedule:                 r.schedule(),
		Peers:                    r.peers(),
		Logins:                   r.logins(),
		API:                      r.api(),
		APIClients:               r.texts("netapi_enable_clients"),
		APITimeout:               cmp.Or(r.seconds("rest_timeout"), 5*time.Minute),
		Reactor:                  r.reactor(),
		StateOptions:             r.stateOptions(),
		Brine:                    r.masterBrine(),
	}
	if m.AutoAccept && r.get("auto_accept") != value.Bool(true) {
		r.expected("auto_accept", "True or False", r.get("auto_accept")) // Salt reads 1 as False here
	}
	m.Autosign, m.Publishers = r.autosign(m.RootDir), r.publishers()
	if m.MasterPubkeySignature == "" {
		m.MasterPubkeySignature = usualSignatureFile(m.PKIDir, m.ID)
	}
	if _, err := netip.ParseAddr(m.Interface); err != nil && !isHostName(m.Interface) {
		r.expected("interface", "an address to listen on", r.get("interface"))
	}
	return m
}

func (r *reader) signingAlgorithm(key string) string {
	return r.choice(key, "PKCS1v15-SHA1", "PKCS1v15-SHA224")
}

// keepJobs prefers keep_jobs_seconds to the older keep_jobs, in hours, unless it is at its default.
func (r *reader) keepJobs() time.Duration {
	hours := r.asDuration("keep_jobs", r.get("keep_jobs"), time.Hour)
	if seconds := r.seconds("keep_jobs_seconds"); seconds != 24*time.Hour {
		return seconds
	}
	return hours
}

func (r *reader) reactor() []ReactorRule {
	rules := r.get("reactor")
	if _, isFile := rules.(value.Str); isFile {
		r.noticeLack("reactor", "brine does not read the rules from a file of their own; list them here")
		return nil
	}
	var parsed []ReactorRule
	for _, rule := range r.pairs("reactor", rules) {
		if rule.value == nil {
			r.invalid("reactor", "the rule '%s' names no files", rule.name)
		}
		parsed = append(parsed, ReactorRule{rule.name, r.asTexts("reactor", rule.value)})
	}
	return parsed
}

func (r *reader) stateOptions() *value.Dict {
	options := value.NewDict()
	for _, key := range []string{
		"top_file_merging_strategy", "env_order", "default_top", "renderer", "failhard", "state_top",
		"state_top_saltenv", "nodegroups", "state_auto_order", "state_events", "state_aggregate",
		"jinja_env", "jinja_sls_env", "jinja_lstrip_blocks", "jinja_trim_blocks",
	} {
		options.Set(key, r.get(key))
	}
	return options
}

func (r *reader) masterBrine() MasterBrine {
	b := r.brine()
	defer b.rejectOthers()
	return MasterBrine{
		HistoryMaxAge:        b.duration("history_max_age", DefaultHistoryMaxAge),
		HistoryMaxEvents:     b.count("history_max_events", DefaultHistoryMaxEvents),
		MaxPendingKeys:       b.count("max_pending_keys", 10_000),
		MaxMinionMessageRate: b.count("max_minion_message_rate", 500),
		MaxSignInRate:        b.count("max_sign_in_rate", 500),
		HeartbeatInterval:    b.duration("heartbeat_interval", 0),
		Cluster:              b.cluster(),
	}
}
