package master

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/client"
	"brine/internal/pki"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/store"
)

// publish answers a local client's publish.
func (m *Master) publish(load *value.Dict) (value.Value, error) {
	job, err := m.jobOf(load)
	if err != nil {
		return nil, err
	}
	m.guardKeys(time.Now())
	minions, missing, err := m.predict(job)
	if err != nil {
		return nil, err
	}
	if len(minions) == 0 {
		return wire.ClearReply(value.NewDict().Set("jid", nil).Set("minions", value.NewList()).
			SetStr("error", "Master could not resolve minions for target "+value.Text(job.Get("tgt")))), nil
	}
	audience := value.NewDict().Set("minions", value.FromStrings(minions)).Set("missing", value.FromStrings(missing))
	isNew, err := m.recordJob(job, audience, load.Str(wire.RequestField))
	if err != nil {
		return nil, err
	}
	if !isNew && load.Bool(restrictedField) && !m.isRecorded(job) {
		return nil, fmt.Errorf("the job id %s is another job's", job.Str("jid"))
	}
	m.guests.own(job.Str("user"), job.Str("jid"))
	if !load.Has(wire.RequestField) {
		if err := writeJobCache(m.config, job, minions); err != nil {
			return nil, err
		}
	}
	if isNew {
		m.tokenListeners.own(load.Dict("kwargs").Str("token"), job.Str("jid"))
		m.fire("salt/job/"+job.Str("jid")+"/new", job.Copy().Update(audience))
	}
	var listed []string
	if m.config.ZMQFiltering && slices.Contains([]string{"glob", "pcre", "list"}, job.Str("tgt_type")) {
		listed = minions
	}
	// A repeat goes out too, in case the first never did. Minions pass over a job id that they know.
	if err := m.publisher.publish(job, listed); err != nil {
		return nil, err
	}
	m.cluster.Relay(job, listed)
	return wire.ClearReply(audience.Copy().Set("jid", job.Get("jid")).Set(client.AbsentField, value.FromStrings(m.absent(minions)))), nil
}

// jobOf returns the fields that minions are sent.
func (m *Master) jobOf(load *value.Dict) (*value.Dict, error) {
	// Drawn even if unused, so that no later reaction is scattered back onto a client's id.
	jid := m.jobIDs.Next(time.Now())
	// With a request id, the client's job id is only a proposal.
	if given := load.Str("jid"); given != "" && (!m.config.UniqueJID || load.Str(wire.RequestField) == "") {
		jid = given
	}
	// takeReturn keeps no return under the ids that have a meaning of their own.
	if !wire.ValidJobID(jid) || jid == "req" || jid == "nocache" || strings.HasPrefix(jid, summonsPrefix) {
		return nil, fmt.Errorf("%q is not a job id", clip(jid))
	}
	if !load.Bool("fun") {
		return nil, errors.New("the job names no function")
	}
	expression, kind, err := target.ExpandNodegroup(load.Get("tgt"), cmp.Or(load.Str("tgt_type"), "glob"), m.config.Current().Nodegroups)
	if err != nil {
		return nil, err
	}
	job := value.NewDict().SetStr("jid", jid).Set("fun", load.Get("fun")).Set("arg", value.NewList(load.Items("arg")...)).
		Set("tgt", expression).SetStr("tgt_type", kind).SetStr("ret", load.Str("ret")).SetStr("user", load.Str("user"))
	options := load.Dict("kwargs")
	for _, field := range []string{"delimiter", "metadata", "master_id", "ret_config", "ret_kwargs", "module_executors", "executor_opts", "start_event"} {
		if options.Bool(field) {
			job.Set(field, options.Get(field))
		}
	}
	return job, nil
}

// recordJob stores a job and reports whether it is new. A repeated request gets its first job's id.
func (m *Master) recordJob(job, audience *value.Dict, request string) (isNew bool, err error) {
	packed, err := value.Pack(job.Copy().Update(audience))
	if err != nil {
		return false, err
	}
	jid := job.Str("jid")
	err = m.store.Write(func(tx *store.Tx) error {
		first, err := tx.JobOfRequest(request)
		if first != "" || err != nil {
			jid = first
			return err
		}
		// Two requests may have drawn the same microsecond. Without a request id, the job id is meant as given.
		for {
			if isNew, err = tx.AddJob(time.Now(), jid, request, packed); isNew || err != nil || request == "" {
				return err
			}
			jid = m.jobIDs.Next(time.Now())
		}
	})
	job.SetStr("jid", jid)
	return isNew, err
}

// isRecorded reports whether the job stored under this one's id has its user, function and arguments.
// A repeat is neither stored nor announced, so nothing else may pass for one.
func (m *Master) isRecorded(job *value.Dict) bool {
	gist := func(load *value.Dict) string {
		return value.Digest(value.Tuple{load.Get("user"), load.Get("fun"), load.Get("arg")})
	}
	for stored, err := range m.store.Jobs(m.ctx, job.Str("jid")) {
		return err == nil && gist(stored.Load) == gist(job)
	}
	return false
}

// predict returns the accepted minions that a job's target names, by their last
// grains and pillar, and those that it lists but that have no accepted key.
func (m *Master) predict(job *value.Dict) (minions, missing []string, err error) {
	matcher, err := target.Compile(job.Get("tgt"), job.Str("tgt_type"), target.Options{Delimiter: job.Str("delimiter"), Nodegroups: m.config.Current().Nodegroups})
	if err != nil {
		return nil, nil, err
	}
	accepted, err := pki.List(m.config.PKIDir, pki.Accepted)
	if err != nil {
		return nil, nil, err
	}
	known := map[string]bool{}
	if matcher.NeedsGrains() || matcher.NeedsPillar() {
		for minion, err := range m.store.Minions(m.ctx, "", matcher.NeedsPillar()) {
			if err != nil {
				return nil, nil, err
			}
			known[minion.ID] = matcher.Match(target.Minion(minion))
		}
	}
	for _, id := range accepted {
		if matches, ok := known[id]; matches || !ok && matcher.Match(target.Minion{ID: id}) {
			minions = append(minions, id)
		}
	}
	for _, id := range matcher.Listed() {
		if _, found := slices.BinarySearch(accepted, id); !found {
			missing = append(missing, id)
		}
	}
	return minions, missing, nil
}
