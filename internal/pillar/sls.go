package pillar

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/value"
)

// compile merges the minion's SLS files into data, and returns it with what went wrong.
func (t *tree) compile(ctx context.Context, top topFile, data *value.Dict) (*value.Dict, []string) {
	assignments, errs := t.assign(top)
	for _, a := range assignments {
		e := environment{tree: t, name: a.env, rendered: map[string]*value.Dict{}}
		var names []string
		for _, glob := range a.names {
			matched, unknownEnv := e.expand(glob)
			errs = append(errs, unknownEnv...)
			names = append(names, orElse(matched, glob)...)
		}
		for _, sls := range names {
			state, failures := e.load(ctx, sls, nil)
			errs = append(errs, failures...)
			if state != nil {
				t.merge(data, state)
			}
		}
	}
	return data, errs
}

func orElse(names []string, fallback string) []string {
	if len(names) == 0 {
		return []string{fallback}
	}
	return names
}

// environment renders the SLS files of one environment.
type environment struct {
	*tree
	name string
	// rendered holds each file's own data, without what it includes. A file is
	// rendered once for all its includers, whatever defaults the later ones give.
	rendered map[string]*value.Dict
}

func (e environment) expand(glob string) (names, errs []string) {
	if !slices.Contains(e.envs, e.name) {
		return nil, []string{fmt.Sprintf("No matching pillar environment for environment '%s' found", e.name)}
	}
	return e.matching(e.name, glob), nil
}

// load returns the data of sls and of what it includes; nil if there is none.
func (e environment) load(ctx context.Context, sls string, defaults *value.Dict) (*value.Dict, []string) {
	var result value.Value
	found, err := e.findSLS(e.name, sls)
	if errors.Is(err, fs.ErrNotExist) {
		if e.optional[[2]string{e.name, sls}] || len(e.roots[e.name]) == 0 {
			return nil, nil
		}
		return nil, []string{fmt.Sprintf("Specified SLS '%s' in environment '%s' is not available on the salt master", sls, e.name)}
	} else if err == nil {
		result, err = e.render(ctx, found, sls, defaults)
	}
	state, isDict := result.(*value.Dict)
	e.rendered[sls] = state
	switch {
	case err != nil:
		return nil, []string{e.renderFailure(sls, err)}
	case !isDict && value.Truthy(result):
		return nil, []string{fmt.Sprintf("SLS '%s' does not render to a dictionary", sls)}
	case !state.Has("include"):
		return state, nil
	}
	includes, isList := state.Get("include").(*value.List)
	if !isList {
		return state, []string{fmt.Sprintf("Include Declaration in SLS '%s' is not formed as a list", sls)}
	}
	state = state.Copy()
	state.Delete("include")
	e.rendered[sls] = state
	included, errs := e.include(ctx, includer{sls, found.Path}, includes.Items, defaults)
	return e.combine(state, included), errs
}

// renderFailure keeps the cause from the minion by default, since it may quote another's secrets.
func (e environment) renderFailure(sls string, cause error) string {
	if !e.sources.SafeRenderError {
		return fmt.Sprintf("Rendering SLS '%s' failed, render error:\n%v", sls, cause)
	}
	e.logError("a pillar file failed to render", "sls", sls, "saltenv", e.name, "error", cause)
	return fmt.Sprintf("Rendering SLS '%s' failed. Please see master log for details.", sls)
}

func (e environment) combine(own *value.Dict, included []*value.Dict) *value.Dict {
	layers := append(included, own) //nolint:gocritic // included is not used again
	if e.sources.IncludesOverrideSLS {
		layers = append([]*value.Dict{own}, included...)
	}
	merged := layers[0].Clone()
	for _, layer := range layers[1:] {
		e.merge(merged, layer)
	}
	return merged
}

type includer struct{ sls, path string }

// absolute resolves a name with a leading dot against the including file's folder.
func (from includer) absolute(name string) string {
	rest, relative := strings.CutPrefix(name, ".")
	if !relative {
		return name
	}
	parts := strings.Split(from.sls, ".")
	if !strings.HasSuffix(from.path, "/init.sls") {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(append(parts, rest), ".")
}

// include follows Salt in three oddities that trees depend on: defaults carry
// over to later includes, a relative name also matches at the top of the tree,
// and a file that is found both ways is merged, or its errors listed, twice.
func (e environment) include(ctx context.Context, from includer, items []value.Value, defaults *value.Dict) (included []*value.Dict, errs []string) {
	var failures []string
	for _, item := range items {
		name, key, ok := parseInclude(item, &defaults)
		if !ok {
			errs = append(errs, fmt.Sprintf("Include Declaration in SLS '%s' has an item that is neither a name nor a name with key and defaults", from.sls))
			continue
		}
		atTop := e.matching(e.name, strings.ReplaceAll(strings.TrimLeft(name, "."), "/", "."))
		name = from.absolute(name)
		for _, sls := range orElse(append(atTop, e.matching(e.name, name)...), name) {
			state, done := e.rendered[sls]
			if !done {
				state, failures = e.load(ctx, sls, defaults)
			}
			errs = append(errs, failures...)
			if state.Len() > 0 {
				included = append(included, nest(key, state))
			}
		}
	}
	return included, errs
}

func parseInclude(item value.Value, defaults **value.Dict) (name, key string, ok bool) {
	dict, isDict := item.(*value.Dict)
	if !isDict || dict.Len() == 0 {
		name, ok = value.AsString(item)
		return name, "", ok
	}
	name = value.Text(dict.Keys()[0])
	options := dict.Dict(name)
	*defaults = options.Dict("defaults")
	if options.Bool("key") {
		key = value.Text(options.Get("key"))
	}
	return name, key, options != nil
}

// nest puts data under a path such as a:b.
func nest(key string, data *value.Dict) *value.Dict {
	if key == "" {
		return data
	}
	for _, part := range slices.Backward(strings.Split(key, ":")) {
		data = value.NewDict().Set(part, data)
	}
	return data
}
