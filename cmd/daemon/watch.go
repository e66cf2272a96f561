package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/metrics"
	"brine/internal/value"
	"brine/master/store"
)

const pruneEvery = 10 * time.Minute

// watchRole keeps the history of sources that keep none themselves.
func watchRole(specs []string) role {
	return role{"watch", func(string) (loadedRole, error) {
		sources, err := source.Open(specs)
		if err != nil {
			return loadedRole{}, cli.Usagef("--watch: %w", err)
		}
		settings := &config.Common{LogLevel: slog.LevelInfo, LogLevelLogfile: slog.LevelInfo}
		for _, s := range sources {
			if theirs := s.Settings(); theirs != nil {
				settings.Daemon.LogAsJSON = settings.Daemon.LogAsJSON || theirs.Daemon.LogAsJSON
				settings.Daemon.MetricsAddress = cmp.Or(settings.Daemon.MetricsAddress, theirs.Daemon.MetricsAddress)
			}
		}
		// Its history goes in that master's cachedir, where root must not write for another user.
		if theirs := sources[0].Settings(); len(sources) == 1 && theirs != nil && os.Geteuid() == 0 {
			settings.User, settings.CacheDir = theirs.User, theirs.CacheDir
		}
		return loadedRole{
			settings: func() *config.Common { return settings },
			start: func(ctx context.Context, log *slog.Logger, registry *metrics.Registry) (service, error) {
				return startWatch(ctx, sources, log, registry)
			},
		}, nil
	}}
}

// watch runs a keeper for each source.
type watch struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
	keepers []*keeper
}

func startWatch(ctx context.Context, sources []source.Source, log *slog.Logger, registry *metrics.Registry) (*watch, error) {
	w := &watch{}
	ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for _, s := range sources {
		path, release, err := s.ClaimHistory(ctx)
		if err != nil {
			w.Stop()
			return nil, fmt.Errorf("--watch: %w", err)
		}
		file, err := store.Open(ctx, path, log)
		if err != nil {
			release()
			w.Stop()
			return nil, err
		}
		k := &keeper{source: s, file: file, log: log.With("source", s.Names()[0]), meter: newMeter(registry, s.Names()[0], file)}
		k.log.Info("keeping history", "file", path)
		w.keepers = append(w.keepers, k)
		w.running.Go(func() {
			defer release()
			k.run(ctx)
		})
	}
	return w, nil
}

func (w *watch) Probe() {
	for _, k := range w.keepers {
		_ = k.file.Check() // a failure is an answer too
	}
}

// Reloaded has nothing to do: what is watched is on the command line.
func (w *watch) Reloaded() {}

func (w *watch) Stop() {
	w.cancel()
	w.running.Wait()
}

// keeper writes one source's history.
type keeper struct {
	source source.Source
	file   *store.Store
	log    *slog.Logger
	meter  *meter

	minions map[string]bool // those with a key, when the keys were last listed
	lost    time.Time       // when writes began to fail
}

func (k *keeper) run(ctx context.Context) {
	var pruning sync.WaitGroup
	pruning.Go(func() { k.prune(ctx) })
	k.closeLastWatch(ctx)
	feed := source.Start(ctx, []source.Source{k.source}, source.Options{KeysAndData: true, Keeper: true, Now: time.Now})
	for batch, err := feed.Next(ctx); err == nil; batch, err = feed.Next(ctx) {
		k.write(batch)
	}
	feed.Close()
	k.write([]source.Observation{{Time: time.Now(), Fact: source.WatchEnded()}})
	pruning.Wait()
	if err := k.file.Close(); err != nil {
		k.log.Error("the history was not closed", "error", err)
	}
}

// closeLastWatch marks the gap since a watch that was killed.
func (k *keeper) closeLastWatch(ctx context.Context) {
	gap, _ := source.ForHistory(source.WatchEnded())
	for last, err := range k.file.EventsBack(ctx, time.Time{}, time.Now()) {
		if err == nil && (last.Tag != gap.Tag || !last.Data.Bool("down")) {
			k.write([]source.Observation{{Time: last.Received, Fact: source.WatchEnded()}})
		}
		return
	}
}

// write loses a batch that cannot be stored, and leaves a gap in its place once it can.
func (k *keeper) write(batch []source.Observation) {
	if !k.lost.IsZero() {
		batch = append([]source.Observation{{Time: k.lost, Fact: source.Gap{Reason: "the history could not be written"}}}, batch...)
	}
	err := k.file.Write(func(tx *store.Tx) error {
		for _, o := range batch {
			if err := k.add(tx, o); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		k.lost = time.Time{}
	} else if k.lost.IsZero() {
		k.lost = batch[0].Time
		k.log.Error("events are being lost", "error", err)
	}
	for _, o := range batch {
		k.say(o.Fact)
	}
	k.meter.observe(batch)
}

func (k *keeper) say(fact source.Fact) {
	switch fact := fact.(type) {
	case source.Connected:
		k.log.Info("listening")
	case source.Gap:
		if fact != source.WatchEnded() {
			k.log.Warn("events may be missed", "reason", fact.Reason)
		}
	case source.Notice:
		if fact.Text != "" {
			k.log.Warn(fact.Text)
		}
	}
}

// add passes over what cannot be packed, so that one odd value does not cost its whole batch.
func (k *keeper) add(tx *store.Tx, o source.Observation) error {
	switch fact := o.Fact.(type) {
	case source.Pillar:
		if packed, err := value.Pack(fact.Data); err == nil {
			return tx.SetPillar(fact.Compiled, fact.Minion, store.Pillar{Env: fact.Env, Digest: fact.Digest, Revision: fact.Revision, Data: packed})
		}
	case source.Grains:
		if packed, err := value.Pack(fact.Data); err == nil {
			return tx.SetGrains(o.Time, fact.Minion, packed)
		}
	case source.Keys:
		return k.forgetKeyless(tx, fact)
	}
	e, stored := source.ForHistory(o.Fact)
	if !stored {
		return nil
	}
	packed, err := value.Pack(e.Data)
	if err != nil {
		return k.add(tx, source.Observation{Time: o.Time, Fact: source.Gap{Reason: "an event could not be stored: " + err.Error(), Missed: 1}})
	}
	return tx.AddEvent(o.Time, e.Tag, packed)
}

func (k *keeper) forgetKeyless(tx *store.Tx, keys source.Keys) (err error) {
	for id := range k.minions {
		if keys[id] != source.KeyAccepted {
			err = errors.Join(err, tx.ForgetMinion(id))
		}
	}
	k.minions = map[string]bool{}
	for id, state := range keys {
		if state == source.KeyAccepted {
			k.minions[id] = true
		}
	}
	return err
}

func (k *keeper) prune(ctx context.Context) {
	keep := store.Retention{MaxAge: config.DefaultHistoryMaxAge, MaxEvents: config.DefaultHistoryMaxEvents}
	if settings := k.source.Settings(); settings != nil {
		keep = store.Retention{MaxAge: settings.Brine.HistoryMaxAge, MaxEvents: int64(settings.Brine.HistoryMaxEvents)}
	}
	for ctx.Err() == nil {
		if err := k.file.Prune(ctx, time.Now(), keep); err != nil {
			k.log.Error("old history was not removed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pruneEvery):
		}
	}
}

// isWatched reports whether one of the sources is the master that dir configures.
func isWatched(dir string, specs []string) bool {
	own, err := os.Stat(dir)
	sources, _ := source.Open(specs) // loading the role says what is wrong with them
	return err == nil && slices.ContainsFunc(sources, func(s source.Source) bool {
		if s.Settings() == nil {
			return false
		}
		theirs, err := os.Stat(s.Settings().Dir)
		return err == nil && os.SameFile(own, theirs)
	})
}
