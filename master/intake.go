package master

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"brine/internal/event"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/duplicate"
	"brine/master/store"
)

const (
	maxEventsInRequest = 10000
	maxOriginBytes     = 64
)

// takeReturn stores a job's return under the signed-in minion, whatever the load claims.
func (m *Master) takeReturn(id string, load *value.Dict) (value.Value, error) {
	jid, now := load.Str("jid"), time.Now()
	if strings.HasPrefix(jid, summonsPrefix) {
		return nil, nil
	}
	if !wire.ValidJobID(jid) || !load.Has("return") {
		return m.refuse(id, fmt.Errorf("a return needs a result and a job id, which %q is not", clip(jid)))
	}
	ret := load.Copy()
	ret.Delete("resource_id")
	ret.Delete("sig")
	var job []byte
	if jid == "req" { // salt-call: the job is known only by its return
		jid = m.jobIDs.Next(now)
		ret.SetStr("jid", jid).Set("arg", value.NewList(load.Items("fun_args")...)).SetStr("tgt_type", "glob").SetStr("tgt", id)
		asked := value.NewDict().Set("minions", value.NewList(value.Str(id)))
		for _, field := range []string{"jid", "fun", "arg", "tgt", "tgt_type"} {
			asked.Set(field, ret.Get(field))
		}
		job, _ = value.Pack(asked) // it came as msgpack
	}
	e := event.Stamped(event.ReturnTag(jid, id), ret, now)
	if jid == "nocache" { // a scheduled job that asks not to be kept
		return m.take(id, load, []event.Event{e}, nil)
	}
	whole, err := value.Pack(ret)
	if err != nil {
		return m.refuse(id, err)
	}
	return m.take(id, load, []event.Event{e}, func(tx *store.Tx) error {
		if job != nil {
			if _, err := tx.AddJob(now, jid, "", job); err != nil {
				return err
			}
		}
		return tx.AddReturn(now, jid, id, whole)
	})
}

// takeEvents fires a minion's events, in either of their two forms.
func (m *Master) takeEvents(id string, load *value.Dict) (value.Value, error) {
	now := time.Now()
	if !load.Bool("events") {
		if err := checkMinionTag(id, load.Str("tag")); err != nil {
			return m.refuse(id, err)
		}
		return m.take(id, load, []event.Event{event.Stamped(load.Str("tag"), load.Copy(), now)}, nil)
	}
	if len(load.Items("events")) > maxEventsInRequest {
		return m.refuse(id, fmt.Errorf("a request may hold %d events", maxEventsInRequest))
	}
	var events []event.Event
	for _, item := range load.Items("events") {
		fields, _ := item.(*value.Dict)
		data := fields.Dict("data")
		if data == nil {
			data = fields
		}
		tags := []string{fields.Str("tag")}
		if pretag := load.Str("pretag"); pretag != "" {
			tags = append(tags, pretag+"/"+fields.Str("tag"))
		}
		for _, tag := range tags {
			if err := checkMinionTag(id, tag); err != nil {
				m.noise.Warn("refused a message", "minion", id, "error", err)
				continue
			}
			// Reactors target data['id'], so it must be the sender's.
			events = append(events, event.Stamped(tag, data.Copy().SetStr("id", id), now))
		}
	}
	return m.take(id, load, events, nil)
}

// refuse answers a message that must not be sent again.
func (m *Master) refuse(id string, why error) (value.Value, error) {
	m.noise.Warn("refused a message", "minion", id, "error", why)
	return value.Bool(false), nil
}

// postpone answers a message that should be sent again. A stock minion can be told only that its request failed.
func (m *Master) postpone(id string, load *value.Dict, why error) (value.Value, error) {
	m.noise.Warn("did not acknowledge a message", "minion", id, "error", why)
	if load.Has(event.OriginKey) {
		return value.NewDict().SetStr(wire.RetryField, why.Error()), nil
	}
	return nil, why
}

// take stores a request's events, with whatever also adds, announces them, and only
// then acknowledges. A repeat is shown as a duplicate and has no other effect.
func (m *Master) take(id string, load *value.Dict, events []event.Event, also func(*store.Tx) error) (value.Value, error) {
	if len(load.Str(event.OriginKey)) > maxOriginBytes {
		return m.refuse(id, errors.New("its origin id is too long"))
	}
	prepared := make([]outgoing, len(events))
	for i, e := range events {
		var err error
		if prepared[i], err = m.prepare(e); err != nil {
			return m.refuse(id, err)
		}
	}
	if m.stopping.Load() {
		return m.postpone(id, load, errors.New("the master is stopping"))
	}
	var repeat bool
	stored := make(chan error, 1)
	m.store.Queue(func(tx *store.Tx) (err error) {
		now := time.Now()
		if repeat, err = duplicate.IsRepeat(tx, now, id, load); repeat || err != nil {
			return err
		}
		for _, out := range prepared {
			if err := tx.AddEvent(now, out.Tag, out.packed); err != nil {
				return err
			}
		}
		if also == nil {
			return nil
		}
		return also(tx)
	}, func(err error) {
		for i := 0; err == nil && !repeat && i < len(prepared); i++ {
			m.announce(prepared[i])
		}
		stored <- err
	})
	if err := <-stored; err != nil {
		return m.postpone(id, load, err)
	}
	for i := 0; repeat && i < len(prepared); i++ {
		m.fire(event.DuplicateTag, event.WrapDuplicate(prepared[i].Event))
	}
	return nil, nil
}
