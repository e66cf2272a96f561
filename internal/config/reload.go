package config

import (
	"slices"
	"strings"
	"sync/atomic"

	"brine/internal/value"
)

// The settings that a reload puts in force. Whatever uses one must read it from Current each time.
const (
	reloadedInBoth   = `log_level log_level_logfile log_file log_dir brine:log_format `
	reloadedInMaster = reloadedInBoth + `reactor nodegroups file_roots pillar_roots schedule
		publisher_acl publisher_acl_blacklist sudo_acl peer peer_run mine_get file_recv file_recv_max_size
		external_auth netapi_enable_clients token_expire token_expire_user_override keep_acl_in_token permissive_acl
		sharedsecret auth.pam.service auth.pam.python token_file`
	reloadedInMinion = reloadedInBoth + `nodegroups schedule beacons loop_interval mine_enabled mine_interval mine_return_job`
)

// Changes names the settings that differ between the files and a running daemon, sorted.
type Changes struct {
	Applied     []string
	NeedRestart []string
	Notices     []Notice // about the files as they are now
}

// successor holds the value that has taken the place of the one first loaded. Copies share it.
type successor[T any] struct{ latest *atomic.Pointer[T] }

func newSuccessor[T any]() successor[T] { return successor[T]{new(atomic.Pointer[T])} }

func (s successor[T]) or(first *T) *T {
	if s.latest == nil || s.latest.Load() == nil {
		return first
	}
	return s.latest.Load()
}

// Current returns the settings in force, which are m until a Reload.
func (m *Master) Current() *Master { return m.successor.or(m) }

// Current returns the settings in force, which are m until a Reload.
func (m *Minion) Current() *Minion { return m.successor.or(m) }

// Current returns the sources in force, which are s until their master's Reload.
func (s *Sources) Current() *Sources { return s.successor.or(s) }

// Reload reads the files again, and has Current return a whole new value in which only the
// settings that are safe to change have changed. After an error nothing has. Call it from one goroutine.
func (m *Master) Reload() (Changes, error) {
	next, changes, err := reread(&m.Current().Common, roleMaster, reloadedInMaster, func(r *reader) (*Master, *Common) {
		read := r.master()
		return read, &read.Common
	})
	if err == nil {
		m.Sources.successor.latest.Store(&next.Sources)
		m.successor.latest.Store(next)
	}
	return changes, err
}

// Reload is as for a master.
func (m *Minion) Reload() (Changes, error) {
	next, changes, err := reread(&m.Current().Common, roleMinion, reloadedInMinion, func(r *reader) (*Minion, *Common) {
		read := r.minion()
		return read, &read.Common
	})
	if err == nil {
		m.successor.latest.Store(next)
	}
	return changes, err
}

func reread[T any](running *Common, role, reloaded string, read func(*reader) (*T, *Common)) (*T, Changes, error) {
	files, err := newReader(running.Dir, role, thisHost())
	if err != nil {
		return nil, Changes{}, err
	}
	readFrom := func(written *value.Dict) (*T, *Common, error) {
		r := *files
		r.written, r.opts, r.read = written, r.defaults.Copy().Update(written.Clone()), map[string]bool{"include": true, "default_include": true}
		settings, common := read(&r)
		if err := r.finish(common); err != nil {
			return nil, nil, err
		}
		return settings, common, common.Refused()
	}
	// All of it must be sound, or else the next start would fail.
	_, whole, err := readFrom(files.written)
	if err != nil {
		return nil, Changes{}, err
	}
	changes, inForce := Changes{Notices: whole.Notices}, running.written.Clone()
	for _, key := range differences(running.written, files.written, files.defaults) {
		if slices.Contains(strings.Fields(reloaded), key) {
			changes.Applied = append(changes.Applied, key)
			copySetting(inForce, files.written, key)
		} else {
			changes.NeedRestart = append(changes.NeedRestart, key)
		}
	}
	next, _, err := readFrom(inForce)
	return next, changes, err
}

// differences counts a change of order too, which decides among environments and reactor rules.
func differences(before, after, defaults *value.Dict) (keys []string) {
	for _, name := range before.Copy().Update(after).Keys() {
		key := value.Text(name)
		if key == "brine" {
			for _, inner := range differences(before.Dict(key), after.Dict(key), nil) {
				keys = append(keys, "brine:"+inner)
			}
		} else if shown(before, defaults, key) != shown(after, defaults, key) && key != "include" && key != "default_include" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func shown(written, defaults *value.Dict, key string) string {
	if written.Has(key) {
		return value.Repr(written.Get(key))
	}
	return value.Repr(defaults.Get(key))
}

func copySetting(to, from *value.Dict, key string) {
	if inner, isOwn := strings.CutPrefix(key, "brine:"); isOwn {
		to.Set("brine", to.Dict("brine").Copy().Set(inner, from.Dict("brine").Get(inner)))
	} else if from.Has(key) {
		to.Set(key, from.Get(key))
	} else {
		to.Delete(key)
	}
}
