package source

import (
	"context"
	"time"

	"brine/internal/stockcache"
	"brine/internal/value"
)

type grainsState struct {
	modified time.Time // of the stock master's file
	digest   string
}

// sweepGrains reads a brine master's grains only once: it fires an event for each later change.
func (d *disk) sweepGrains(ctx context.Context, cached []string) error {
	if d.file != nil && len(d.grains) == 0 {
		if err := d.readStoredGrains(ctx, ""); err != nil {
			return err
		}
	}
	return d.readCachedGrains(ctx, cached)
}

func (d *disk) readGrains(ctx context.Context, ids []string) error {
	for i := 0; d.file != nil && i < len(ids); i++ {
		if err := d.readStoredGrains(ctx, ids[i]); err != nil {
			return err
		}
	}
	return d.readCachedGrains(ctx, ids)
}

func (d *disk) readStoredGrains(ctx context.Context, id string) error {
	for m, err := range d.file.Minions(ctx, id, false) {
		if err != nil {
			return err
		}
		d.tellGrains(ctx, m.ID, m.Grains, d.grains[m.ID].modified)
	}
	return nil
}

func (d *disk) readCachedGrains(ctx context.Context, ids []string) (failure error) {
	for _, id := range ids {
		after := d.grains[id].modified
		if d.cache.superseded.After(after) {
			after = d.cache.superseded
		}
		data, modified, err := stockcache.Read(d.cache.dir, "grains", id, after)
		if err != nil {
			failure = err
		} else if data != nil {
			d.tellGrains(ctx, id, data, modified)
		}
	}
	return failure
}

func (d *disk) tellGrains(ctx context.Context, id string, data *value.Dict, modified time.Time) {
	before, digest := d.grains[id].digest, value.Digest(data)
	if d.grains[id] = (grainsState{modified, digest}); digest != before {
		d.queue.put(ctx, d.observe(Grains{Minion: id, Data: data}))
	}
}
