package master

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"brine/internal/pki"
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
			grains, pillar, written := readStockCache(m.config.CacheDir, id, known[id])
			if grains == nil {
				continue
			}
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

// readStockCache returns a minion's data if it was written after a time, from the newer of Salt's two layouts.
func readStockCache(cacheDir, id string, after time.Time) (grains, pillar *value.Dict, written time.Time) {
	read := func(path string) *value.Dict {
		packed, _ := os.ReadFile(path) // what is missing or damaged is only not known
		data, _ := value.UnpackDict(packed)
		return data
	}
	isNewer := func(path string) bool {
		info, err := os.Stat(path)
		if err != nil || !info.ModTime().Truncate(time.Microsecond).After(after) {
			return false
		}
		after = info.ModTime()
		return true
	}
	if path := filepath.Join(cacheDir, "minions", id, "data.p"); isNewer(path) {
		data := read(path)
		grains, pillar = data.Dict("grains"), data.Dict("pillar")
	}
	if path := filepath.Join(cacheDir, "grains", id+".p"); isNewer(path) {
		grains, pillar = read(path), read(filepath.Join(cacheDir, "pillar", id+".p"))
	}
	return grains, pillar, after
}
