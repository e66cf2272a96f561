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

const (
	// maxDepth bounds includes within includes, and the parts of an include's key.
	maxDepth = 100
	// maxErrors bounds the errors of one file's includes, which can double at each level.
	maxErrors = 1000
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
	// chain is the files whose includes are being followed, outermost first.
	chain []includer
}

// trail says how a file came to be read, innermost first.
func (e environment) trail() string {
	var text strings.Builder
	for _, from := range slices.Backward(e.chain) {
		text.WriteString("\n  included from " + from.path)
	}
	return text.String()
}

// failure logs where a problem arose, which Salt's words for it leave out.
func (e environment) failure(file, format string, args ...any) []string {
	text := fmt.Sprintf(format, args...)
	e.logError("a pillar file cannot be used", "saltenv", e.name, "error", file+": "+text+e.trail())
	return []string{text}
}

func (e environment) expand(glob string) (names, errs []string) {
	if !slices.Contains(e.envs, e.name) {
		return nil, []string{fmt.Sprintf("No matching pillar environment for environment '%s' found", e.name)}
	}
	return e.matching(e.name, glob), nil
}

// load returns the data of sls and of what it includes; nil if there is none.
func (e environment) load(ctx context.Context, sls string, defaults *value.Dict) (*value.Dict, []string) {
	if ctx.Err() != nil || e.tooDeep {
		return nil, nil // either is an error of the whole pillar already
	}
	if e.tooDeep = len(e.chain) > maxDepth; e.tooDeep {
		return nil, []string{fmt.Sprintf("Includes are nested more than %d deep, through %s", maxDepth, e.chain[maxDepth].path)}
	}
	var result value.Value
	found, err := e.findSLS(e.name, sls)
	if errors.Is(err, fs.ErrNotExist) {
		if e.optional[[2]string{e.name, sls}] || len(e.roots[e.name]) == 0 {
			return nil, nil
		}
		return nil, e.failure(strings.ReplaceAll(sls, ".", "/")+".sls", "Specified SLS '%s' in environment '%s' is not available on the salt master", sls, e.name)
	} else if err == nil {
		result, err = e.render(ctx, found, sls, defaults)
	}
	state, isDict := result.(*value.Dict)
	e.rendered[sls] = state
	switch {
	case err != nil:
		return nil, []string{e.renderFailure(sls, err)}
	case !isDict && value.Truthy(result):
		return nil, e.failure(found.Path, "SLS '%s' does not render to a dictionary", sls)
	case !state.Has("include"):
		return state, nil
	}
	includes, isList := state.Get("include").(*value.List)
	if !isList {
		return state, e.failure(found.Path, "Include Declaration in SLS '%s' is not formed as a list", sls)
	}
	state = state.Copy()
	state.Delete("include")
	e.rendered[sls] = state
	included, errs := e.include(ctx, includer{sls, found.Path}, includes.Items, defaults)
	return e.combine(state, included), errs
}

// renderFailure keeps the cause from the minion by default, since it may quote another's secrets.
func (e environment) renderFailure(sls string, cause error) string {
	cause = fmt.Errorf("%w%s", cause, e.trail())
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
	inner := e
	inner.chain = append(slices.Clip(e.chain), from)
	for _, item := range items {
		name, key, ok := parseInclude(item, &defaults)
		if !ok {
			errs = append(errs, e.failure(from.path, "Include Declaration in SLS '%s' has an item that is neither a name nor a name with key and defaults", from.sls)...)
			continue
		}
		if strings.Count(key, ":") >= maxDepth {
			errs = append(errs, e.failure(from.path, "Include Declaration in SLS '%s' has a key of more than %d parts", from.sls, maxDepth)...)
			continue
		}
		atTop := e.matching(e.name, strings.ReplaceAll(strings.TrimLeft(name, "."), "/", "."))
		name = from.absolute(name)
		for _, sls := range orElse(append(atTop, e.matching(e.name, name)...), name) {
			state, done := e.rendered[sls]
			if !done {
				state, failures = inner.load(ctx, sls, defaults)
			}
			if len(errs) < maxErrors {
				errs = append(errs, failures...)
			}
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
