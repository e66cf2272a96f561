package state

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"brine/agent/state/compile"
	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
)

// readers lists, as globs, the functions that only read.
const readers = `
	config.* defaults.* log.* match.* slsutil.* hashutil.*digest* hashutil.*_b64* hashutil.*string hashutil.*_encodefile hashutil.hmac_* hashutil.*_signature sys.* status.* disk.* environ.get environ.item* environ.has_value
	pillar.* grains.get grains.item* grains.filter_by grains.ls grains.has_value grains.equals grains.fetch
	cmd.which* cmd.has_exec cp.list_* cp.get_file_str cp.envs cp.hash_file cp.stat_file mine.get mine.valid sdb.get
	file.*_exists file.basename file.dirname file.join file.normpath file.pardir file.get_* file.is_* file.read file.readdir
	file.readlink file.stats file.lstat file.search file.contains* file.*_to_* file.access file.check_hash file.path_exists_glob file.diskusage file.source_list
	network.interface* network.ip* network.hw* network.in_subnet network.subnets* network.get_hostname network.get_fqdn network.calc_net network.convert_cidr
	user.info user.list_* user.getent user.primary_group group.info group.getent pkg.version pkg.version_cmp pkg.list_pkgs
	service.available service.status service.enabled service.missing timezone.get_* sysctl.get test.ping test.echo test.true test.false test.version
	state.show_* state.sls_exists state.id_exists
`

// templateWatch is the execution functions as templates see them. It notes what they could not have.
type templateWatch struct {
	*function.Registry
	missed, withheld []string
	disarmed         bool
}

func (w *templateWatch) Has(name string) bool {
	has := w.Registry.Has(name)
	if !has && strings.Contains(name, ".") && !slices.Contains(w.missed, name) {
		w.missed = append(w.missed, name)
	}
	return has
}

// readOnlyKey marks the calls of a template that must change nothing, so that a session which it opens does not either.
type readOnlyKey struct{}

func (w *templateWatch) Call(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	if w.disarmed {
		ctx = context.WithValue(ctx, readOnlyKey{}, true)
	}
	return w.Registry.Call(ctx, name, args, kwargs)
}

// disarm replaces each function that may change something with one that gives an empty answer.
func (w *templateWatch) disarm() {
	w.disarmed = true
	globs := strings.Fields(readers)
	for _, name := range w.Names() {
		if slices.ContainsFunc(globs, func(glob string) bool { return target.Glob(glob, name) }) {
			continue
		}
		standIn := *w.Lookup(name)
		standIn.Run = func(context.Context, *function.Call) (value.Value, error) {
			if !slices.Contains(w.withheld, name) {
				w.withheld = append(w.withheld, name)
			}
			switch name {
			case "cmd.retcode":
				return value.Int(0), nil
			case "cmd.run_all":
				return value.NewDict().Set("pid", value.Int(0)).Set("retcode", value.Int(0)).SetStr("stdout", "").SetStr("stderr", ""), nil
			}
			return value.Str(""), nil
		}
		w.Add(standIn)
	}
}

// uncertain marks a failed render that was given an empty answer in place of a real one.
type uncertain struct{ error }

func (u uncertain) Unwrap() error { return u.error }

// review turns what the watch saw of one render into doubts.
func (s *Session) review(file sls.File, err error) error {
	missed, withheld := s.watch.missed, s.watch.withheld
	s.watch.missed, s.watch.withheld = nil, nil
	for _, name := range withheld {
		s.doubts = append(s.doubts, compile.Problem{At: placeOfCall(file, name),
			Text: fmt.Sprintf("The template calls %s, which was not run since it may change something; what depends on its answer is unchecked", name)})
	}
	switch {
	case err != nil && len(withheld) > 0 && !lack.Is(err):
		return uncertain{err}
	case err != nil:
		return err
	case len(missed) > 0 && s.request.Cautious:
		return lack.Errorf("the template asks whether there is a function %s, and brine lacks it", missed[0])
	}
	for _, name := range missed {
		s.doubts = append(s.doubts, compile.Problem{At: placeOfCall(file, name),
			Text: fmt.Sprintf("The template asks whether there is a function %s; brine lacks it, so Salt may take another branch", name)})
	}
	return nil
}

// placeOfCall tells a template's call from a state of the same name.
func placeOfCall(file sls.File, name string) compile.Place {
	for _, written := range []string{"['" + name + "']", `["` + name + `"]`, "salt." + name} {
		if bytes.Contains(file.Source, []byte(written)) {
			return compile.PlaceOfFile(file, written)
		}
	}
	return compile.PlaceOfFile(file, name)
}

// templateScan finds the managed templates that would fail in mid-run for lack of a function.
type templateScan struct {
	*Session
	// suspect says, by environment and path, whether a file or one that it imports names such a function.
	suspect        map[[2]string]bool
	calls, imports *regexp.Regexp
	trial          *Session
}

func (t *templateScan) isSuspect(ctx context.Context, env, path string) bool {
	if verdict, seen := t.suspect[[2]string{env, path}]; seen {
		return verdict
	}
	if t.suspect == nil {
		t.suspect = map[[2]string]bool{}
		t.calls = regexp.MustCompile(`\bsalt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+)\s*\()`)
		t.imports = regexp.MustCompile(`\{%[-+]?\s*(?:from|import|import_\w+|include|extends)\s+(?:['"]([^'"]+)['"]\s*(?:import|as|with|-?%))?`)
	}
	t.suspect[[2]string{env, path}] = false
	content, _ := t.run.Files.ReadFile(ctx, env, path) // the state itself reports a file that it cannot have
	source := string(content)
	verdict := strings.Contains(source, "salt") &&
		slices.ContainsFunc(t.calls.FindAllStringSubmatch(source, -1), func(m []string) bool { return !t.run.Functions.Has(m[1] + m[2]) }) ||
		strings.Contains(source, "{%") && slices.ContainsFunc(t.imports.FindAllStringSubmatch(source, -1), func(m []string) bool {
			// Only a render can tell where a computed or relative name leads.
			return m[1] == "" || strings.HasPrefix(m[1], ".") || t.isSuspect(ctx, env, m[1])
		})
	t.suspect[[2]string{env, path}] = verdict
	return verdict
}

// try renders a managed template without side effects, to see whether it reaches what brine lacks.
func (t *templateScan) try(ctx context.Context, chunk *compile.Chunk, file sls.File) (err error) {
	if file.Source, err = t.run.Files.ReadFile(ctx, file.Saltenv, file.Path); err != nil || !utf8.Valid(file.Source) {
		return nil // that is for the state to judge
	}
	if t.trial == nil {
		if t.trial, err = t.engine.Open(ctx, Request{Settings: t.run.Opts, Pillar: t.run.Pillar, Force: true, ReadOnly: true}); err != nil {
			return err
		}
	}
	low := chunk.Low
	file.Context = value.NewDict().SetStr("source", "salt://"+file.Path)
	for _, key := range []string{"name", "user", "group", "mode"} {
		file.Context.Set(key, low.Get(key))
	}
	file.Context.Update(value.Merge(low.Dict("defaults").Copy(), low.Dict("context").Copy(), "recurse", false))
	_, err = t.trial.renderText(ctx, file)
	return err
}
