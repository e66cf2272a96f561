package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"brine/internal/pki"
	"brine/internal/stockcache"
	"brine/internal/value"
	"brine/master/runners"
	"brine/master/store"
)

// One minion's mine holds no more.
const (
	maxMineEntries   = 1000
	maxMineBytes     = 32 << 20
	maxMineNameBytes = 1024
)

// changeMine answers _mine, _mine_delete and _mine_flush, always for the signed-in minion.
func (m *Master) changeMine(id string, load *value.Dict) (value.Value, error) {
	command := load.Str("cmd")
	if data := load.Dict("data"); command == "_mine" && (data == nil || data.Len() > maxMineEntries) {
		return m.refuse(id, fmt.Errorf("mine data must be a map of up to %d entries", maxMineEntries))
	}
	var refused error
	err := m.store.Write(func(tx *store.Tx) (err error) {
		switch now := time.Now(); command {
		case "_mine_delete":
			return tx.DeleteMine(now, id, load.Str("fun"))
		case "_mine_flush":
			return tx.FlushMine(now, id)
		default:
			refused, err = storeMine(tx, now, id, load.Dict("data"), load.Bool("clear"))
			return err
		}
	})
	if err == nil && refused != nil {
		return m.refuse(id, refused)
	}
	return value.Bool(true), err
}

// storeMine keeps the entries that fit, and names the first that does not.
func storeMine(tx *store.Tx, at time.Time, id string, entries *value.Dict, replace bool) (refused, err error) {
	if replace {
		if err := tx.FlushMine(at, id); err != nil {
			return nil, err
		}
	}
	for key, data := range entries.All() {
		name := value.Text(key)
		packed, _ := value.Pack(data) // it came as msgpack
		count, size, err := tx.MineBesides(id, name)
		switch {
		case err != nil:
		case count >= maxMineEntries || size+len(packed) > maxMineBytes || len(name) > maxMineNameBytes:
			refused = cmp.Or(refused, fmt.Errorf("no room for %q: a minion's mine holds %d entries and %d bytes, with names of up to %d",
				clip(name), maxMineEntries, maxMineBytes, maxMineNameBytes))
		default:
			err = tx.SetMine(at, id, name, packed)
		}
		if err != nil {
			return nil, err
		}
	}
	return refused, nil
}

func (m *Master) serveMine(id string, load *value.Dict) (value.Value, error) {
	found, err := m.runners.ReadMine(m.ctx, runners.MineQuery{
		Reader: id, Target: load.Get("tgt"), TargetType: cmp.Or(load.Str("tgt_type"), load.Str("expr_form")), Fun: load.Get("fun"),
	})
	if errors.Is(err, runners.ErrBadTarget) {
		m.noise.Warn("a minion's mine.get matches nothing", "minion", id, "error", clip(err.Error()))
		return value.NewDict(), nil
	}
	return found, err
}

// importStockMine takes over the mine that a stock master left here, which its minions would not send again for an hour.
func (m *Master) importStockMine(ctx context.Context) error {
	accepted, listErr := pki.List(m.config.PKIDir, pki.Accepted)
	known, err := m.store.MineTimes(ctx)
	if err := cmp.Or(listErr, err); err != nil {
		return err
	}
	return m.store.Write(func(tx *store.Tx) error {
		for _, id := range accepted {
			// What is missing or damaged is only not known.
			path, info, _ := stockcache.Newest(filepath.Join(m.config.CacheDir, "mine", id+".p"), filepath.Join(m.config.CacheDir, "minions", id, "mine.p"))
			if info == nil || !info.ModTime().Truncate(time.Microsecond).After(known[id]) {
				continue
			}
			if entries, _ := stockcache.ReadFile(path, info); entries != nil {
				if _, err := storeMine(tx, info.ModTime(), id, entries, true); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
