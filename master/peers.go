package master

import (
	"slices"
	"strings"

	"brine/internal/acl"
	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/runners"
)

// peerUser is the user of what a minion starts. It is also how the master knows whose job it was.
func peerUser(id string) string { return "minion:" + id }

// denyPeer gives the empty answer by which Salt says no.
func (m *Master) denyPeer(id, setting string, fun value.Value) (value.Value, error) {
	m.noise.Warn("refused a minion something that "+setting+" does not allow it", "minion", id, "fun", clip(value.Text(fun)))
	return value.NewDict(), nil
}

// peerArgs types a minion's arguments as the words of a command line are, where they are text.
func peerArgs(items []value.Value, noParse []string) (arg []value.Value) {
	for _, item := range items {
		if word, isText := item.(value.Str); isText {
			arg = append(arg, function.ParseArgs([]string{string(word)}, noParse...)...)
		} else {
			arg = append(arg, item)
		}
	}
	return function.JoinArgs(function.SplitArgs(arg))
}

// peerJob reads what a minion wants published. Functions with commas between them make a compound job.
func peerJob(load *value.Dict) (job acl.Job, names []string) {
	noParse, given := value.Strings(load.Get("no_parse")), load.Items("arg")
	if names = strings.Split(load.Str("fun"), ","); len(names) == 1 {
		return acl.Job{Fun: value.Str(names[0]), Arg: peerArgs(given, noParse)}, names
	}
	job.Fun = value.FromStrings(names)
	for i := range names {
		var words []string
		if i < len(given) {
			words = strings.Fields(value.Text(given[i]))
		}
		job.Arg = append(job.Arg, value.NewList(function.ParseArgs(words, noParse...)...))
	}
	return job, names
}

// publishForPeer answers minion_pub.
func (m *Master) publishForPeer(id string, load *value.Dict) (value.Value, error) {
	granted := m.config.Current().Peers.Publish.ForPeer(id)
	job, names := peerJob(load)
	if len(granted) == 0 || slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.HasPrefix(name, "publish.") }) {
		return m.denyPeer(id, "peer", job.Fun)
	}
	if m.config.Current().Publishers.Blacklist.Forbids(peerUser(id), job.Fun) {
		return m.denyPeer(id, "publisher_acl_blacklist", job.Fun)
	}
	var err error
	if job.Minions, err = m.runners.Resolve(m.ctx, load.Get("tgt"), load.Str("tgt_type"), true); err != nil || len(job.Minions) == 0 {
		return value.NewDict(), nil
	}
	allowed, err := granted.AllowsJob(job, func(compound string) ([]string, error) {
		return m.runners.Resolve(m.ctx, value.Str(compound), "compound", false)
	})
	if err != nil || !allowed {
		return m.denyPeer(id, "peer", job.Fun)
	}
	// Minions match targets themselves, so the job names just those that were checked.
	reply, err := m.publish(value.NewDict().Set("fun", job.Fun).Set("arg", value.NewList(job.Arg...)).Set("tgt", value.FromStrings(job.Minions)).
		SetStr("tgt_type", "list").SetStr("ret", load.Str("ret")).SetStr("user", peerUser(id)).SetStr(wire.RequestField, wire.NewNonce()))
	fields, _ := reply.(*value.Dict)
	return fields.Dict("load").Copy(), err
}

// returnsForPeer answers pub_ret, for a job that the minion published itself.
func (m *Master) returnsForPeer(id string, load *value.Dict) (value.Value, error) {
	jid, returns := load.Str("jid"), value.NewDict()
	if !wire.ValidJobID(jid) {
		return returns, nil
	}
	owned := false
	for job, err := range m.store.Jobs(m.ctx, jid) {
		owned = err == nil && job.Load.Str("user") == peerUser(id)
	}
	if !owned {
		return returns, nil
	}
	for ret, err := range m.store.Returns(m.ctx, jid) {
		if err != nil {
			return nil, err
		}
		one := value.NewDict().Set("ret", ret.Data.Get("return"))
		if ret.Data.Bool("out") {
			one.Set("out", ret.Data.Get("out"))
		}
		returns.Set(ret.Minion, one)
	}
	return returns, nil
}

// runForPeer answers minion_runner.
func (m *Master) runForPeer(id string, load *value.Dict) (value.Value, error) {
	job := acl.Job{Fun: value.Str(load.Str("fun")), Arg: peerArgs(load.Items("arg"), value.Strings(load.Get("no_parse")))}
	if m.config.Current().Publishers.Blacklist.Forbids(peerUser(id), nil) {
		return m.denyPeer(id, "publisher_acl_blacklist", job.Fun)
	}
	noTargets := func(string) ([]string, error) { return nil, runners.ErrBadTarget }
	if allowed, err := m.config.Current().Peers.Run.ForPeer(id).AllowsJob(job, noTargets); err != nil || !allowed {
		return m.denyPeer(id, "peer_run", job.Fun)
	}
	return m.runReaction(m.ctx, runners.Runner, load.Str("fun"), job.Arg, peerUser(id)).Get("return"), nil
}
