package master

import (
	"cmp"
	"context"
	"time"

	"brine/internal/pki"
	"brine/internal/stockcache"
	"brine/internal/value"
	"brine/master/store"
)

// importStockCache takes over the grains and pillar that a stock master left here.
// Its minions sign in again without sending theirs, and until they did, no grain or pillar target would match them.
func (m *Master) importStockCache(ctx context.Context) error {
	accepted, err := pki.List(m.config.PKIDir, pki.Accepted)
	if err != nil {
		return err
	}
	known, err := m.store.MinionTimes(ctx)
	if err != nil {
		return err
	}
	return m.store.Write(func(tx *store.Tx) error {
		for _, id := range accepted {
			// Stored times are in whole microseconds. What is missing or damaged is only not known.
			grains, written, _ := stockcache.Read(m.config.CacheDir, "grains", id, known[id].Add(time.Microsecond-1))
			if grains == nil {
				continue
			}
			pillar, _, _ := stockcache.Read(m.config.CacheDir, "pillar", id, time.Time{})
			packed, _ := value.Pack(grains) // both came as msgpack
			err := tx.SetGrains(written, id, packed)
			if packed, _ = value.Pack(pillar); pillar != nil {
				err = cmp.Or(err, tx.SetPillar(written, id, store.Pillar{Digest: value.Digest(pillar), Data: packed}))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
