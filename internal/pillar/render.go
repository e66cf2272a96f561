package pillar

import (
	"context"
	"sync"

	"brine/internal/function"
	"brine/internal/function/common"
	"brine/internal/sls"
	"brine/internal/value"
)

// lazyFunctions builds the functions only for a tree whose templates call one.
type lazyFunctions func() *function.Registry

func (f lazyFunctions) Has(name string) bool { return f().Has(name) }

func (f lazyFunctions) Call(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	return f().Call(ctx, name, args, kwargs)
}

func (t *tree) functions() *function.Registry {
	env := common.Env{
		Grains: common.Fixed(t.Grains), Pillar: common.Fixed(t.visible), Opts: sync.OnceValue(t.functionOpts),
		Log: t.options.Log.With("minion", t.ID), Render: t.renderForFunction,
		ForAnother: t.sources.Opts.Str("__role") == "master",
	}
	if files := t.options.Files; files != nil {
		env.ReadFile, env.ListFiles = files.ReadFile, files.ListFiles
	}
	functions := common.New(env)
	functions.Add(t.offered...)
	return functions
}

func (t *tree) newRenderer(files sls.Files) *sls.Renderer {
	return sls.New(sls.Options{
		Files: files, Functions: lazyFunctions(sync.OnceValue(t.functions)),
		Grains: t.Grains, Pillar: t.visible, Opts: t.opts(), Cache: &t.templates, Now: t.options.Now,
	})
}

// render runs f through its renderers. name is empty for a top file.
func (t *tree) render(ctx context.Context, f sls.File, name string, defaults *value.Dict) (value.Value, error) {
	if t.renderer == nil {
		t.renderer = t.newRenderer(t)
	}
	f.SLS, f.Context = name, defaults
	data, err := t.renderer.Render(ctx, f)
	return data, t.noteLack(err)
}

// renderForFunction serves slsutil.renderer, whose templates import from file_roots, not from pillar.
func (t *tree) renderForFunction(ctx context.Context, template common.Template) (value.Value, error) {
	return t.newRenderer(t.options.Files).Render(ctx, sls.File{
		Path: template.Path, Saltenv: template.Saltenv, Source: template.Source, Pipeline: template.Pipeline, Context: template.Context,
	})
}
