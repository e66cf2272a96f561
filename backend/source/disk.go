package source

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"brine/internal/history"
	"brine/internal/keys"
	"brine/internal/pki"
)

const (
	diskTick = time.Second
	// Every so many ticks all files are looked at, for masters that fire no refresh events.
	ticksPerSweep = 15
	// A refresh event can come before its write, so the file is looked at for this many more ticks.
	rereads = 3
	// Past this many waiting refreshes, the next sweep finds the rest.
	maxRefreshes = 4096
)

// disk follows what a master keeps in files: its keys, and the pillar that it served.
type disk struct {
	*watcher
	refreshes chan string
	rescans   chan struct{}

	keyTimes   []time.Time
	prints     Fingerprints
	sums       map[keys.Entry]keySum
	grains     map[string]grainsState
	file       *history.Reader // nil until there is one
	generation int64           // the last read from it
	cache      stockCache
	notice     string
}

func newDisk(w *watcher) *disk {
	return &disk{
		watcher: w, refreshes: make(chan string, maxRefreshes), rescans: make(chan struct{}, 1),
		grains: map[string]grainsState{}, cache: stockCache{dir: w.cache, read: map[cacheKey]cacheState{}},
	}
}

// refresh asks for one minion's pillar to be read again. A nil disk reads nothing.
func (d *disk) refresh(id string) {
	if d != nil && pki.CheckID(id) == nil {
		select {
		case d.refreshes <- id:
		default:
		}
	}
}

func (d *disk) rescan() {
	if d != nil {
		select {
		case d.rescans <- struct{}{}:
		default:
		}
	}
}

func (d *disk) run(ctx context.Context) {
	defer func() {
		if d.file != nil {
			_ = d.file.Close()
		}
	}()
	ticker := time.NewTicker(diskTick)
	defer ticker.Stop()
	d.sweep(ctx)
	d.settle(ctx)
	again := map[string]int{} // ticks to go
	for ticks := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-d.rescans:
			d.sweep(ctx)
		case id := <-d.refreshes:
			ids := []string{id}
			for len(d.refreshes) > 0 && len(ids) < maxRefreshes {
				ids = append(ids, <-d.refreshes)
			}
			for _, id := range ids {
				again[id] = rereads
				d.cache.distrust(id)
			}
			d.warn(ctx, errors.Join(d.readPillar(ctx, ids), d.readGrains(ctx, ids)))
		case <-ticker.C:
			if ticks++; ticks%ticksPerSweep == 0 {
				d.sweep(ctx)
			} else {
				d.warn(ctx, errors.Join(d.readKeys(ctx), d.readPillar(ctx, slices.Collect(maps.Keys(again)))))
			}
			for id := range again {
				if again[id]--; again[id] == 0 {
					delete(again, id)
				}
			}
		}
	}
}

// sweep reads everything that changed. Only it can tell that all trouble is over.
func (d *disk) sweep(ctx context.Context) {
	d.keyTimes = nil
	keysErr := d.readKeys(ctx)
	ids, listErr := d.cache.minions()
	if err := errors.Join(keysErr, listErr, d.readGenerations(ctx), d.readPillar(ctx, ids), d.sweepGrains(ctx, ids)); err != nil {
		d.warn(ctx, err)
	} else {
		d.notify(ctx, d.limitation)
	}
}

func (d *disk) warn(ctx context.Context, err error) {
	for {
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			break
		}
		err = joined.Unwrap()[0]
	}
	if err != nil && ctx.Err() == nil {
		d.notify(ctx, err.Error())
	}
}

func (d *disk) notify(ctx context.Context, notice string) {
	if notice != d.notice {
		d.notice = notice
		d.queue.put(ctx, d.observe(Notice{notice}))
	}
}

func (d *disk) readPillar(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	failure := d.readGenerations(ctx)
	for _, id := range ids {
		pillars, err := d.cache.changed(id)
		for _, p := range pillars {
			d.queue.put(ctx, d.observe(p))
		}
		if failure == nil {
			failure = err
		}
	}
	return failure
}

func (d *disk) readGenerations(ctx context.Context) error {
	if d.file == nil {
		file, err := history.Open(ctx, d.historyPath())
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		d.file = file
	}
	for g, err := range d.file.Generations(ctx, "", d.generation) {
		if err != nil {
			return err
		}
		d.generation = g.ID
		d.queue.put(ctx, d.observe(generationFact(g)))
		// What a stock master cached before brine took its place is not the latest.
		if g.Time.After(d.cache.superseded) {
			d.cache.superseded = g.Time
		}
	}
	return nil
}

func generationFact(g history.Generation) Pillar {
	return Pillar{Minion: g.Minion, Env: g.Env, Compiled: g.Time, Digest: g.Digest, Revision: g.Revision, Data: g.Data, Member: g.Member}
}
