package pillar

import (
	"bytes"
	"context"
	"fmt"

	"brine/internal/function"
	"brine/internal/function/common"
	"brine/internal/value"
	"brine/internal/yaml"
)

type renderer struct{}

func (t *tree) functions() *function.Registry {
	return common.New(common.Env{Grains: common.Fixed(t.Grains), Opts: t.opts, Log: t.options.Log})
}

func (t *tree) render(ctx context.Context, f file, _ string, _ *value.Dict) (value.Value, error) {
	return t.renderWith(ctx, f, "")
}

func (t *tree) renderWith(_ context.Context, f file, _ string) (value.Value, error) {
	if bytes.Contains(f.data, []byte("{%")) || bytes.Contains(f.data, []byte("{{")) {
		return nil, fmt.Errorf("%s holds Jinja, which cannot be rendered yet", f.path)
	}
	data, err := yaml.Load(f.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return data, nil
}
