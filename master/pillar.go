package master

import (
	"cmp"
	"context"
	"time"

	"brine/internal/pillar"
	"brine/internal/value"
	"brine/internal/wire"
	"brine/master/store"
)

// servePillar compiles the signed-in minion's pillar, afresh every time, unless it hangs up first.
func (m *Master) servePillar(ctx context.Context, request wire.Request, session *session) (value.Value, error) {
	id, load := request.Minion, request.Load
	asked := pillar.Request{
		ID: id, Grains: load.Dict("grains").Copy().SetStr("id", id),
		Saltenv: load.Str("saltenv"), Pillarenv: load.Str("pillarenv"), Override: load.Dict("pillar_override"),
	}
	version := m.freshness.version()
	var compiled pillar.Result
	if load.Bool("ext") {
		// A minion that names its own ext_pillar could have the master run anything.
		compiled.Data = value.NewDict().Set("_errors", value.NewList(value.Str("brine does not run on-demand ext_pillar (pillar.ext)")))
	} else {
		compiled = m.sources.Pillar.Compile(ctx, asked)
	}
	if err := cmp.Or(ctx.Err(), compiled.Shortage); err != nil {
		return nil, err
	}
	if !load.Bool("ext") {
		digest := value.Digest(compiled.Data)
		m.recordPillar(asked, compiled, digest)
		if load.Bool(wire.HoldField) {
			m.freshness.hold(id, holding{Saltenv: asked.Saltenv, Pillarenv: asked.Pillarenv, Digest: digest}, version)
		}
	}
	if err := m.cores.acquire(ctx); err != nil {
		return nil, err
	}
	defer m.cores.release()
	return request.PillarReply(m.keyring.pair.Private, session.public.RSA, wire.Pillar{Data: compiled.Data, Revision: compiled.Revision})
}

// recordPillar keeps the minion's grains and, unless the minion added to it, the pillar.
func (m *Master) recordPillar(asked pillar.Request, compiled pillar.Result, digest string) {
	grains, err := value.Pack(asked.Grains)
	generation := store.Pillar{Env: asked.Pillarenv, Digest: digest, Revision: compiled.Revision}
	if err == nil {
		generation.Data, err = value.Pack(compiled.Data)
	}
	if err == nil {
		stored := make(chan error, 1)
		m.store.QueueUnhurried(func(tx *store.Tx) error {
			if err := tx.SetGrains(time.Now(), asked.ID, grains); err != nil || asked.Override.Len() > 0 {
				return err
			}
			return tx.SetPillar(time.Now(), asked.ID, generation)
		}, func(err error) { stored <- err })
		err = <-stored
	}
	if err != nil {
		m.noise.Warn("a minion's grains and pillar are not in the history", "minion", asked.ID, "error", err)
		return
	}
	m.fireUnhurried("minion/refresh/"+asked.ID, value.NewDict().SetStr("Minion data cache refresh", asked.ID))
}
