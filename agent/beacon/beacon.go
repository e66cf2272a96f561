// Package beacon watches a minion's machine, and turns what it sees into Salt's beacon events.
package beacon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/value"
)

// Env is what beacons need of their minion.
type Env struct {
	ID  string
	Log *slog.Logger
	// Call runs an execution function.
	Call func(ctx context.Context, fun string, args ...value.Value) (value.Value, error)
	// InStateRun reports whether states are being applied, or were a moment ago.
	InStateRun func() bool
	// Send takes the events of one look, each with tag, data and beacon_name.
	Send func(events []*value.Dict)
}

// sighting is one thing that a beacon has seen. Its tag ends the event's.
type sighting struct {
	tag  string
	data *value.Dict
}

// look returns what there is to tell now. It may return sightings together with an error.
type look func(ctx context.Context, now time.Time) ([]sighting, error)

// watcher starts looking. What it leaves running belongs to tasks, and ends with ctx.
type watcher func(ctx context.Context, env Env, tasks *sync.WaitGroup) look

// Kinds lists the beacons that brine has.
func Kinds() []string {
	return []string{"diskusage", "inotify", "load", "memusage", "service", "status"}
}

// Beacon is a checked configuration.
type Beacon struct {
	name, kind             string
	interval               time.Duration
	enabled, once, pausing bool
	watch                  watcher
}

// Options returns a beacon's list of settings as one map.
func Options(config value.Value) *value.Dict {
	items, _ := value.AsItems(config)
	options := value.NewDict()
	for _, item := range items {
		fields, _ := item.(*value.Dict)
		options.Update(fields)
	}
	return options
}

// Kind returns which beacon a configuration is for: that of its name, unless it has beacon_module.
func Kind(name string, config value.Value) string {
	return cmp.Or(Options(config).Str("beacon_module"), name)
}

// Parse checks a beacon's configuration.
func Parse(name string, config value.Value) (*Beacon, error) {
	options, kind := Options(config), Kind(name, config)
	if !slices.Contains(Kinds(), kind) {
		return nil, lack.Errorf("brine lacks the beacon '%s'; it has %s", kind, strings.Join(Kinds(), ", "))
	}
	if platform.This != platform.Linux {
		return nil, lack.Errorf("brine lacks the beacon '%s' on %s", kind, platform.This)
	}
	items, isList := value.AsItems(config)
	if !isList || slices.ContainsFunc(items, func(item value.Value) bool { _, isMap := item.(*value.Dict); return !isMap }) {
		return nil, fmt.Errorf("the configuration of a %s beacon must be a list of 'name: value' items", kind)
	}
	b := &Beacon{
		name: name, kind: kind, enabled: !options.Has("enabled") || options.Bool("enabled"),
		once: options.Bool("run_once"), pausing: options.Bool("disable_during_state_run"),
	}
	var err error
	if b.interval, err = seconds(options, "interval"); err != nil {
		return nil, err
	}
	for _, key := range options.Keys() {
		if option := value.Text(key); strings.HasPrefix(option, "_") ||
			slices.Contains([]string{"enabled", "run_once", "disable_during_state_run", "interval", "beacon_module"}, option) {
			options.DeleteKey(key)
		}
	}
	b.watch, err = b.read(options)
	return b, err
}

func (b *Beacon) read(options *value.Dict) (watcher, error) {
	switch b.kind {
	case "diskusage":
		return diskUsage(options)
	case "inotify":
		return inotify(options, b.pausing)
	case "load":
		return load(options)
	case "memusage":
		return memoryUsage(options)
	case "service":
		return services(options)
	}
	return status(options), nil
}

func seconds(options *value.Dict, key string) (time.Duration, error) {
	const year = 365 * 24 * 3600
	n, ok := value.AsFloat(options.Get(key))
	if options.Bool(key) && (!ok || !(n > 0)) {
		return 0, fmt.Errorf("%s must be a number of seconds, and not %.60s", key, value.Repr(options.Get(key)))
	}
	return time.Duration(min(n, year) * float64(time.Second)), nil
}

func (b *Beacon) run(ctx context.Context, env Env, loop time.Duration) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	look := b.watch(ctx, env, &tasks)
	ticker := time.NewTicker(max(b.interval, loop))
	defer ticker.Stop()
	for lastFault := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if b.pausing && env.InStateRun() {
			continue
		}
		seen, err := look(ctx, time.Now())
		if ctx.Err() != nil {
			return
		}
		if fault := fmt.Sprint(err); fault != lastFault {
			if lastFault = fault; err != nil {
				env.Log.Error("a beacon failed", "beacon", b.name, "error", err)
			}
		}
		if len(seen) > 0 {
			env.Send(b.events(env.ID, seen))
		}
		if b.once && err == nil {
			return
		}
	}
}

func (b *Beacon) events(id string, seen []sighting) (events []*value.Dict) {
	for _, s := range seen {
		events = append(events, value.NewDict().SetStr("tag", "salt/beacon/"+id+"/"+b.name+"/"+s.tag).
			Set("data", s.data.SetStr("id", id)).SetStr("beacon_name", b.kind))
	}
	return events
}

// Set is the running beacons of one minion. Its methods are for one goroutine at a time.
type Set struct {
	env     Env
	tasks   sync.WaitGroup
	running map[string]started
}

type started struct {
	config value.Value
	loop   time.Duration
	stop   context.CancelFunc
}

// NewSet returns a set with no beacons.
func NewSet(env Env) *Set { return &Set{env: env, running: map[string]started{}} }

// Apply makes the set match Salt's beacons setting, until ctx ends. A beacon
// that is unchanged goes on undisturbed. None looks more often than loop.
func (s *Set) Apply(ctx context.Context, entries *value.Dict, loop time.Duration) {
	if entries.Has("enabled") && !entries.Bool("enabled") {
		entries = nil
	}
	for name, old := range s.running {
		if config, kept := entries.Lookup(name); !kept || old.loop != loop || !value.Equal(config, old.config) {
			old.stop()
			delete(s.running, name)
		}
	}
	for key, config := range entries.All() {
		name := value.Text(key)
		if _, isRunning := s.running[name]; isRunning || name == "enabled" {
			continue
		}
		own, stop := context.WithCancel(ctx)
		s.running[name] = started{config, loop, stop}
		if b, err := Parse(name, config); err != nil {
			s.env.Log.Error("a beacon will not run", "beacon", name, "error", err)
		} else if b.enabled {
			s.tasks.Go(func() { b.run(own, s.env, loop) })
		}
	}
}

// Wait returns once the context of every Apply has ended, and the beacons with it.
func (s *Set) Wait() { s.tasks.Wait() }
