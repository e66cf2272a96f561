// Package common holds the functions that templates may call on a master and a minion alike.
package common

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"brine/internal/function"
	"brine/internal/value"
)

// Env is what the functions see of their surroundings. Any field may be left out. The maps
// are only read, and callers get copies of what is in them.
type Env struct {
	Grains, Pillar, Opts func() *value.Dict
	Log                  *slog.Logger
	// ForAnother says that grains and pillar may hold the words of a minion other than this process.
	ForAnother bool
	// Render runs a template through renderers, for slsutil.renderer and cmd.run's template.
	Render func(ctx context.Context, template Template) (value.Value, error)
	// ReadFile and ListFiles reach the tree behind salt://.
	ReadFile  func(ctx context.Context, saltenv, path string) ([]byte, error)
	ListFiles func(ctx context.Context, saltenv string) ([]string, error)
	// Remove deletes a path with all that it holds, for file.find. Without it, os.RemoveAll does.
	Remove func(path string) error
	// CompilePillar compiles a fresh pillar. Without it, pillar.items reads Pillar.
	CompilePillar func(ctx context.Context, saltenv, pillarenv string, override *value.Dict) (*value.Dict, error)
}

// Template is a request to render.
type Template struct {
	// Path names the template in errors and in tpldir.
	Path    string
	Saltenv string
	Source  []byte
	// Pipeline, such as "jinja|yaml", applies unless Source has a shebang.
	Pipeline string
	// Context holds more variables, and may be nil.
	Context *value.Dict
}

// Fixed returns an Env field that always gives d.
func Fixed(d *value.Dict) func() *value.Dict { return func() *value.Dict { return d } }

// New returns the common functions, bound to env.
func New(env Env) *function.Registry {
	for _, field := range []*func() *value.Dict{&env.Grains, &env.Pillar, &env.Opts} {
		if *field == nil {
			*field = value.NewDict
		}
	}
	if env.Log == nil {
		env.Log = slog.New(slog.DiscardHandler)
	}
	e := &env
	return function.NewRegistry(slices.Concat(
		e.cmdFunctions(), e.configFunctions(), defaultsFunctions(), fileFunctions(), e.grainsFunctions(),
		e.cpFunctions(), e.httpFunctions(), e.findFunctions(), hashutilFunctions(),
		e.logFunctions(), e.pillarFunctions(), e.sdbFunctions(), e.slsutilFunctions(),
		e.matchFunctions(), networkFunctions(), statusFunctions(), e.searchFunctions(), environFunctions(), accountFunctions(),
	)...)
}

const (
	yes   = value.Bool(true)
	no    = value.Bool(false)
	empty = value.Str("")
	colon = value.Str(":")
	base  = value.Str("base")
)

// traverse follows a key, which Salt lets be a path, a list of steps or one number.
func traverse(data, key value.Value, delimiter string) (value.Value, bool) {
	if path, ok := value.AsString(key); ok {
		return value.Traverse(data, path, delimiter)
	}
	steps, ok := value.AsItems(key)
	if !ok {
		steps = []value.Value{key}
	}
	return value.TraverseKeys(data, steps)
}

// lookup returns a copy of what is under key, or else fallback itself.
func lookup(data, key value.Value, delimiter string, fallback value.Value) value.Value {
	if found, ok := traverse(data, key, delimiter); ok {
		return value.Clone(found)
	}
	return fallback
}

// lookupEach maps each key to what is under it.
func lookupEach(data value.Value, keys []value.Value, delimiter string, fallback value.Value) (*value.Dict, error) {
	found := value.NewDict()
	for _, key := range keys {
		if err := value.CheckKey(key); err != nil {
			return nil, &function.Error{Kind: function.BadArguments, Err: err}
		}
		found.SetKey(key, lookup(data, key, delimiter, fallback))
	}
	return found, nil
}

func (e *Env) render(ctx context.Context, template Template) (value.Value, error) {
	if e.Render == nil {
		return nil, errors.New("templates cannot be rendered here")
	}
	return e.Render(ctx, template)
}
