package compile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/sls"
	"brine/internal/value"
)

const (
	extendKey       = "__extend__"
	excludeKey      = "__exclude__"
	includedFromKey = "__sls_included_from__"
)

// rendering is the state of one pass over SLS files and their includes.
type rendering struct {
	*Compiler
	matches  Matches
	seen     map[slsKey]bool
	problems Problems
}

// High renders the matched SLS files and all that they include.
func (c *Compiler) High(ctx context.Context, matches Matches) (*value.Dict, Problems) {
	r := &rendering{Compiler: c, matches: matches, seen: map[slsKey]bool{}}
	high := value.NewDict()
	for _, match := range matches {
		for _, pattern := range match.Names {
			at := match.From
			at.Words = append(slices.Clone(at.Words), pattern)
			if known, err := c.hasEnv(ctx, match.Env); err == nil && !known {
				r.problems.add(at, "No matching salt environment for environment '%s' found", match.Env)
			}
			r.renderAll(ctx, at, match.Env, pattern, func(name string, data *value.Dict) {
				if data == nil {
					r.problems.add(at, "No matching sls found for '%s' in env '%s'", name, match.Env)
				}
				r.merge(high, data)
			})
		}
	}
	splitExtends(high)
	return high, r.problems
}

// HighOfFile renders one file that is not in the tree. It may include files that are.
func (c *Compiler) HighOfFile(ctx context.Context, file sls.File) (*value.Dict, Problems) {
	r := &rendering{Compiler: c, seen: map[slsKey]bool{}}
	return r.render(ctx, file), r.problems
}

// renderAll renders each SLS that a glob stands for, unless that has been done. One that is missing gives nil.
func (r *rendering) renderAll(ctx context.Context, at Place, env, pattern string, take func(name string, data *value.Dict)) {
	names, err := r.expand(ctx, env, pattern)
	if err != nil {
		r.problems.addFailure(at, "Unable to list the files of saltenv '"+env+"'", err)
	}
	for _, name := range names {
		if r.seen[slsKey{env, name}] {
			continue
		}
		switch file, err := r.find(ctx, env, name); {
		case errors.Is(err, fs.ErrNotExist):
			take(name, nil)
		case err != nil:
			r.problems.addFailure(at, fmt.Sprintf("Reading SLS '%s:%s' failed", env, name), err)
		default:
			take(name, r.render(ctx, file))
		}
	}
}

func (r *rendering) render(ctx context.Context, file sls.File) *value.Dict {
	key := slsKey{file.Saltenv, file.SLS}
	r.seen[key], r.rendered[key] = true, file
	rendered, err := r.Render(ctx, file)
	data, isMap := rendered.(*value.Dict)
	switch {
	case err != nil:
		r.problems.addFailure(PlaceOfFile(file), fmt.Sprintf("Rendering SLS '%s:%s' failed", file.Saltenv, file.SLS), err)
		return value.NewDict()
	case !value.Truthy(rendered):
		return value.NewDict()
	case !isMap:
		r.problems.add(PlaceOfFile(file), "SLS %s does not render to a dictionary", file.SLS)
		return value.NewDict()
	}
	high := r.declarations(file, data)
	if includes, isList := value.AsItems(data.Get("include")); isList {
		for _, include := range includes {
			r.include(ctx, file, include, high)
		}
	} else if data.Has("include") {
		r.problems.add(PlaceOfFile(file, "include"), "Include Declaration in SLS %s is not formed as a list", file.SLS)
	}
	if r.Opts.Bool("state_auto_order") {
		r.numberStates(high)
	}
	return high
}

func (r *rendering) include(ctx context.Context, file sls.File, include value.Value, into *value.Dict) {
	env := file.Saltenv
	if key, held, isMap := firstEntry(include); isMap {
		env, include = key, held
	}
	written := value.Text(include)
	at := PlaceOfFile(file, "include", written)
	pattern, inside := absoluteName(file, written)
	if !inside {
		r.problems.add(at, "Attempted relative include of '%s' within SLS '%s:%s' goes beyond top level package ", written, file.Saltenv, file.SLS)
		return
	}
	if known, err := r.hasEnv(ctx, env); err == nil && !known {
		r.problems.add(at, "Nonexistent saltenv '%s' found in include of '%s' within SLS '%s:%s'", env, written, file.Saltenv, file.SLS)
		return
	}
	r.renderAll(ctx, at, env, pattern, func(name string, data *value.Dict) {
		switch {
		case data != nil:
		case r.matches.has(env):
			r.problems.add(at, "Specified SLS %s in saltenv %s is not available on the salt master or through a configured fileserver", name, env)
		default:
			r.problems.add(at, "Unknown include: Specified SLS %s: %s is not available on the salt master in saltenv(s): %s ", env, name, env)
		}
		for id, body := range data.All() {
			if body, ok := body.(*value.Dict); ok && !isInternal(id) {
				extendList(body, includedFromKey, value.Str(file.SLS))
			}
		}
		r.merge(into, data)
	})
}

// absoluteName resolves the leading dots of an include.
func absoluteName(file sls.File, name string) (absolute string, inside bool) {
	rest := strings.TrimLeft(name, ".")
	levels := len(name) - len(rest)
	if levels == 0 {
		return name, true
	}
	parts := strings.Split(file.SLS, ".")
	if file.Path == strings.Join(parts, "/")+"/init.sls" {
		parts = append(parts, "init")
	}
	if levels > len(parts) {
		return "", false
	}
	return strings.Join(append(parts[:len(parts)-levels], rest), "."), true
}

func (r *rendering) merge(into, data *value.Dict) {
	for id, body := range data.All() {
		earlier, taken := into.LookupKey(id)
		if id == value.Str(extendKey) || id == value.Str(excludeKey) {
			body = value.NewList(append(items(earlier), items(body)...)...)
		} else if taken && !value.Equal(earlier, body) {
			first, _ := earlier.(*value.Dict)
			second, _ := body.(*value.Dict)
			r.problems.add(PlaceOf(second, value.Text(id)), "Detected conflicting IDs, SLS IDs need to be globally unique.\n"+
				"    The conflicting ID is '%s' and is found in SLS '%s:%s' and SLS '%s:%s'",
				value.Text(id), first.Str("__env__"), first.Str("__sls__"), second.Str("__env__"), second.Str("__sls__"))
		}
		into.SetKey(id, body)
	}
}

// numberStates gives each state that has no order the next number, so that states run as they are written.
func (c *Compiler) numberStates(high *value.Dict) {
	for declared := range states(high) {
		if !strings.HasPrefix(declared.module, "_") && !declared.hasArgument("order") {
			declared.args.Append(pair("order", value.Int(c.nextOrder)))
			c.nextOrder++
		}
	}
}

// splitExtends leaves one ID in each entry of __extend__.
func splitExtends(high *value.Dict) {
	if !high.Has(extendKey) {
		return
	}
	split := value.NewList()
	for _, entry := range high.Items(extendKey) {
		extensions, _ := entry.(*value.Dict)
		for id, body := range extensions.All() {
			split.Append(value.NewDict().SetKey(id, body))
		}
	}
	high.Set(extendKey, split)
}
