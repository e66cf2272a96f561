// Package pillar compiles a minion's pillar from folders, git and commands, as Salt does.
//
// Nothing that was compiled is kept. Each compile reads its files again and
// takes one revision of each git remote, so neither old data nor an old error can be served.
package pillar

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/gitrepo"
	"brine/internal/jinja"
	"brine/internal/value"
)

const (
	// Timeout bounds one compile, with the commands that it runs.
	Timeout = 2 * time.Minute
	// maxAttempts bounds how often a compile starts over because a commit arrived.
	maxAttempts = 5
)

// FileServer is the tree behind salt://, for the functions that templates call.
type FileServer interface {
	ReadFile(ctx context.Context, saltenv, path string) ([]byte, error)
	ListFiles(ctx context.Context, saltenv string) ([]string, error)
}

// Options are a compiler's surroundings. Any may be left out.
type Options struct {
	Log   *slog.Logger
	Now   func() time.Time
	Files FileServer
}

// Compiler compiles pillar, and is safe for concurrent use.
type Compiler struct {
	sources   config.Sources
	options   Options
	git       *gitrepo.Set
	gate      *gate
	templates jinja.Cache
	offered   []function.Function
	remotes   [][]remote // by position in sources.ExtPillar
}

// Request says whose pillar to compile. Only ID is required; nothing in it is changed.
type Request struct {
	ID        string
	Grains    *value.Dict
	Saltenv   string
	Pillarenv string
	Override  *value.Dict
	// Held is the pillar that a masterless process has compiled already. As in Salt,
	// templates see it and the result is laid over it. It defaults to the pillar setting.
	Held *value.Dict
}

// Result is a compiled pillar, which the caller owns.
type Result struct {
	// Data lists what went wrong under _errors, as Salt does.
	Data *value.Dict
	// Revision names what was read, as in "files@1a2b3c4d main@0123456789ab".
	Revision string
	// Lacks are the causes of those errors that Salt would not have had.
	Lacks []error
	// Shortage is set if descriptors ran out. Data may then lack anything, and a later compile may not.
	Shortage error
}

// Errors returns the texts under _errors.
func (r Result) Errors() []string { return value.Strings(r.Data.Get(errorsKey)) }

// New returns a compiler for sources. It reads and fetches nothing until it is used.
func New(sources config.Sources, options Options) *Compiler {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	c := &Compiler{
		sources: sources,
		options: options,
		gate:    newGate(),
		git:     gitrepo.NewSet(filepath.Join(sources.CacheDir, "brine", "git_pillar"), options.Log, options.Now),
		remotes: make([][]remote, len(sources.ExtPillar)),
	}
	for i, ext := range sources.ExtPillar {
		for _, settings := range ext.Git {
			c.remotes[i] = append(c.remotes[i], remote{settings, c.git.Add(settings)})
		}
	}
	return c
}

// Compile builds one minion's pillar. It always returns data; see Result.Errors.
func (c *Compiler) Compile(ctx context.Context, request Request) (result Result) {
	waiting, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if err := c.gate.pass(waiting, request.ID, func() { result = c.compileLatest(ctx, request) }); err != nil {
		result.Data = value.NewDict()
		c.newJob(request).attachErrors(result.Data, []string{"The pillar was not compiled while it waited for other compiles: " + err.Error()})
	}
	return result
}

func (c *Compiler) compileLatest(ctx context.Context, request Request) Result {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		j := c.newJob(request)
		data := j.compile(ctx)
		if attempt == maxAttempts || ctx.Err() != nil || !j.overtaken() {
			return Result{Data: data, Revision: j.revision(), Lacks: j.lacks, Shortage: j.shortage}
		}
	}
}

// Top returns the merged top file of pillar_roots, as pillar.show_top does, or else what is wrong with it.
func (c *Compiler) Top(ctx context.Context, request Request) (top *value.Dict, errs []string) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	t := c.newJob(request).localTree()
	merged, errs := t.top(ctx)
	if len(errs) > 0 {
		return nil, errs
	}
	return merged.show(), nil
}

func (c *Compiler) newJob(request Request) *job {
	s := c.sources.Current()
	if request.Pillarenv == "" && s.PillarenvFromSaltenv {
		request.Pillarenv = request.Saltenv
	} else {
		request.Pillarenv = cmp.Or(request.Pillarenv, s.Pillarenv)
	}
	request.Saltenv = cmp.Or(request.Saltenv, s.Saltenv)
	request.Held = cmp.Or(request.Held, s.Opts.Dict("pillar"))
	// A minion reports its own grains, and must not pass for another.
	if request.Grains.Str("id") != request.ID {
		request.Grains = request.Grains.Copy().SetStr("id", request.ID)
	}
	return &job{Compiler: c, Request: request, sources: s, files: map[string]fileContent{}, states: map[*gitrepo.Repo]gitrepo.State{}}
}
