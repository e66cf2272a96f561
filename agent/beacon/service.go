package beacon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"brine/internal/value"
)

// service is one service of the service beacon, and what was last seen of it.
type service struct {
	name    string
	options *value.Dict
	delay   time.Duration

	known, running bool
	changed        time.Time // of a change that is yet to be told
}

func services(options *value.Dict) (watcher, error) {
	if options.Dict("services") == nil {
		return nil, errors.New("services must map each service to its options")
	}
	var all []*service
	for name, v := range options.Dict("services").All() {
		fields, isMap := v.(*value.Dict)
		delay, err := seconds(fields, "delay")
		if !isMap && v != nil {
			err = errors.New("its options must be 'name: value' lines")
		}
		if err != nil {
			return nil, fmt.Errorf("service %s: %w", value.Text(name), err)
		}
		all = append(all, &service{name: value.Text(name), options: fields, delay: delay})
	}
	return func(_ context.Context, env Env, _ *sync.WaitGroup) look {
		return func(ctx context.Context, now time.Time) (seen []sighting, failures error) {
			for _, s := range all {
				running, err := env.Call(ctx, "service.status", value.Str(s.name))
				if failures = errors.Join(failures, err); err == nil && s.isNews(value.Truthy(running), now) {
					seen = append(seen, s.sighting(running))
				}
			}
			return seen, failures
		}
	}, nil
}

func (s *service) isNews(running bool, now time.Time) bool {
	first := !s.known
	if first && (!s.options.Has("emitatstartup") || s.options.Bool("emitatstartup")) || !first && running != s.running {
		s.changed = now
	}
	s.known, s.running = true, running
	if s.options.Bool("onchangeonly") {
		if s.changed.IsZero() || now.Sub(s.changed) < s.delay {
			return false
		}
		s.changed = time.Time{}
	}
	wanted, picky := s.options.Get("is_running_state").(value.Bool)
	return !picky || bool(wanted) == running
}

func (s *service) sighting(running value.Value) sighting {
	state := value.NewDict().Set("running", running)
	if s.options.Has("uncleanshutdown") && !s.running {
		_, err := os.Stat(s.options.Str("uncleanshutdown"))
		state.Set("uncleanshutdown", value.Bool(err == nil))
	}
	return sighting{s.name, value.NewDict().Set(s.name, state).SetStr("service_name", s.name)}
}
