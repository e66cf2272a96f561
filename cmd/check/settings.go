package check

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/modules"
	"brine/agent/state"
	"brine/internal/config"
	"brine/internal/process"
	"brine/internal/value"
)

type risk struct{ key, text string }

// multiMasterRisks also names what hurts only a stock minion, since one file serves both kinds.
func multiMasterRisks(m *config.Minion) (risks []risk) {
	if m.FileClient == "local" {
		return nil
	}
	several, failover := len(m.Masters) > 1, m.MasterType == config.MasterTypeFailover
	add := func(applies bool, key, text string) {
		if applies {
			risks = append(risks, risk{key, text})
		}
	}
	add(several && !failover, "master", "every master gets each event, so a reaction on more than one of them runs more than once, "+
		"unless the masters and the targets are all brine")
	add(several && !m.VerifyMasterPubkeySign, "master", "without verify_master_pubkey_sign, all of these masters must share one key pair")
	add(several && slices.ContainsFunc(m.Masters, func(a config.MasterAddress) bool { return strings.HasSuffix(a.Host, ".local") }), "master",
		"if no name resolves when a stock minion starts, it only ever tries the last again; brine keeps trying all")
	add(failover && !several, "master_type", "failover has no second master to go to")
	add(failover && several && m.MasterAliveInterval == 0, "master_type", "without master_alive_interval, a stock minion never notices that its master is gone; brine does")
	add(failover && several && m.MasterTries >= 0, "master_type", "unless master_tries is -1, a stock minion gives up when no master answers; brine keeps trying")
	add(failover && m.Opts.Bool("retry_dns"), "master_type", "unless retry_dns is 0, a stock minion complains at each start and overrides it")
	add(m.MasterFailback && !failover, "master_failback", "this has no effect without master_type: failover")
	add(m.MasterFailback && failover && m.MasterFailbackInterval == 0, "master_failback", "without master_failback_interval, a stock minion never goes back; brine does")
	add(m.MasterFailback && failover && m.RandomMaster, "master_failback", "with random_master, minions spread out at start but all go back to the first master")
	add(m.MasterFailback && failover && m.VerifyMasterPubkeySign, "master_failback", "with signed master keys, a stock minion on Windows may never go back; brine does")
	return risks
}

// checkMinionNeeds looks for the files and functions that a minion's settings name.
func (c *checker) checkMinionNeeds(m *config.Minion, locate func(key, message string) config.Notice) {
	if signer := filepath.Join(m.PKIDir, m.MasterSignKeyName+".pub"); m.VerifyMasterPubkeySign {
		if _, err := os.Stat(signer); os.IsNotExist(err) {
			c.addNotice(state.Doubtful, locate("verify_master_pubkey_sign", "no master can be trusted until "+signer+" is there"))
		}
	}
	if program := m.Opts.Dict("brine").Str("salt_fallback"); filepath.IsAbs(program) && process.Which(program, "") == "" {
		c.addNotice(state.Broken, locate("brine:salt_fallback", program+" is not a program on this machine"))
	}
	functions := modules.New(c.openHost(m.Opts, nil, nil)).Functions()
	need := func(key, name string) {
		if name != "" && !functions.Has(name) {
			c.addNotice(state.Unsupported, locate(key, "brine has no function "+name))
		}
	}
	for name, held := range m.Opts.Dict("schedule").All() {
		job, _ := held.(*value.Dict)
		need("schedule:"+value.Text(name), job.Str("function"))
	}
	for name, held := range m.Opts.Dict("mine_functions").All() {
		alias, _ := held.(*value.Dict)
		if items, _ := value.AsItems(held); len(items) > 0 {
			alias, _ = items[0].(*value.Dict)
		}
		need("mine_functions:"+value.Text(name), cmp.Or(alias.Str("mine_function"), value.Text(name)))
	}
}
