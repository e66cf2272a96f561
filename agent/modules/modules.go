package modules

import (
	"context"
	"errors"
	"slices"
	"time"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/common"
	"brine/internal/jinja"
	"brine/internal/platform"
	"brine/internal/sls"
	"brine/internal/value"
)

// ErrNoMaster is what a Host without a master answers to SendEvent and AskMaster.
var ErrNoMaster = errors.New("there is no master to send to")

const (
	yes = value.Bool(true)
	no  = value.Bool(false)
)

// Modules is every function of one minion.
type Modules struct {
	host       Host
	registry   *function.Registry
	files      *fileclient.Client
	templates  *jinja.Cache
	moreStates []step.Function
}

// New returns the functions, bound to host.
func New(host Host) *Modules {
	m := &Modules{host: host, files: host.Files(), templates: &jinja.Cache{}}
	m.register()
	return m
}

// register binds the functions to m.host. Each state run does so anew, on a copy of m whose host
// holds the run's pillar.
func (m *Modules) register() {
	host := m.host
	env := common.Env{
		Grains: host.Grains, Pillar: host.Pillar, Opts: host.Opts, Log: host.Log(), CompilePillar: host.CompilePillar, Render: m.render, Remove: safefile.Remove,
	}
	env.ReadFile, env.ListFiles = m.files.ReadFile, m.files.ListFiles
	m.registry = common.New(env)
	m.registry.Add(slices.Concat(
		m.eventFunctions(), m.grainsFunctions(), m.saltutilFunctions(), m.statusFunctions(), m.sysFunctions(), m.testFunctions(),
		m.machineFunctions(),
		m.softwareFunctions(),
		m.scheduleFunctions(), m.beaconsFunctions(), m.mineFunctions(), m.publishFunctions(), m.pushFunctions(), m.localEventFunctions(), masterFunctions(),
		m.fileFunctions(),
		m.stateFunctions(), m.sysStateFunctions(), m.syncFunctions(), m.cmdScriptFunctions(),
	)...)
	m.registry.KeepTo(platform.This)
}

// Run runs one function of a job; a compound job takes one call for each. job holds the
// publication's fields (jid, fun, arg, tgt...), and arg is the function's argument list as
// published. Run never panics, and returns soon after ctx ends.
func (m *Modules) Run(ctx context.Context, job *value.Dict, fun string, arg []value.Value) function.Result {
	if m.inBlackout(fun) {
		err := function.Errorf(function.Invalid, "Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains to resume operations. "+
			"Only saltutil.refresh_pillar allowed in blackout mode.")
		// salt-call is exempt, as in Salt: it is how an operator on the machine ends a blackout.
		if !isSaltCall(job) {
			return function.Result{Return: value.Str(function.Describe(fun, err)), Retcode: 1, Out: "nested", Err: err}
		}
	}
	return m.runOrHandOver(fileclient.Remembering(ctx), job, fun, arg)
}

func (m *Modules) inBlackout(fun string) bool {
	if fun == "saltutil.refresh_pillar" || !m.registry.Has(fun) && m.fallbackProgram() == "" {
		return false
	}
	return slices.ContainsFunc([]*value.Dict{m.host.Pillar(), m.host.Grains()}, func(source *value.Dict) bool {
		return source.Bool("minion_blackout") && !slices.Contains(value.Strings(source.Get("minion_blackout_whitelist")), fun)
	})
}

func (m *Modules) render(ctx context.Context, template common.Template) (value.Value, error) {
	renderer := sls.New(sls.Options{
		Files: m.files, Functions: m.registry, Grains: m.host.Grains(), Pillar: m.host.Pillar(), Opts: m.host.Opts(),
		Cache: m.templates, Now: time.Now,
	})
	return renderer.Render(ctx, sls.File{
		Path: template.Path, Saltenv: template.Saltenv, Source: template.Source, Context: template.Context, Pipeline: template.Pipeline,
	})
}

// constant declares a function that takes nothing and always returns v.
func constant(name, doc string, v value.Value) function.Function {
	return function.Function{Name: name, Doc: doc, Run: func(context.Context, *function.Call) (value.Value, error) { return v, nil }}
}
