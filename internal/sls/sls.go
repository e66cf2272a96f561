// Package sls renders one Salt file, through the pipeline of renderers that
// its first line or the renderer setting names.
package sls

import (
	"bytes"
	"context"
	"io/fs"
	"strings"
	"time"

	"brine/internal/jinja"
	"brine/internal/value"
	"brine/internal/yaml"
)

// Files is the tree that templates import from and include.
type Files interface {
	// ReadFile returns the file at a clean, relative, slash-separated path.
	// The error for a missing file matches fs.ErrNotExist.
	ReadFile(ctx context.Context, saltenv, path string) ([]byte, error)
}

// Functions are the execution functions behind a template's salt variable.
type Functions = jinja.Functions

// Options are what the files of one compile have in common. Any may be left out.
type Options struct {
	Files     Files
	Functions Functions
	Grains    *value.Dict
	Pillar    *value.Dict
	// Opts is the configuration. Templates see it, and it holds the settings of
	// the renderers: renderer, jinja_env, jinja_sls_env, gpg_keydir and their kin.
	Opts *value.Dict
	// Cache keeps parsed templates. Share one across the process.
	Cache *jinja.Cache
	// Now is the clock behind the date filters.
	Now func() time.Time
}

// File is one file to render.
type File struct {
	// Path is the file's place in its tree, such as "web/init.sls". Errors name it.
	Path string
	// FullPath is its place on disk, for tplpath. It defaults to Path.
	FullPath string
	// Saltenv defaults to "base".
	Saltenv string
	// SLS is the dotted name. It is empty for top files and reactors.
	SLS    string
	Source []byte
	// Context holds more variables: an include's defaults, a reactor's tag and data.
	Context *value.Dict
	// Pipeline, such as "jinja|yaml", replaces the renderer setting. A shebang still wins.
	Pipeline string
}

// Renderer renders the files of one compile, one at a time. Its templates
// share private copies of grains, pillar and opts, so what they change there
// reaches no other Renderer.
type Renderer struct {
	options Options
	shared  *value.Dict
}

// New returns a Renderer for one compile.
func New(options Options) *Renderer { return &Renderer{options: options} }

// Render runs file through its pipeline. The result is data, or text if the
// pipeline has no yaml or json. A file with nothing in it gives an empty map.
func (r *Renderer) Render(ctx context.Context, file File) (value.Value, error) {
	text, err := decode(file.Path, file.Source)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return value.NewDict(), nil
	}
	stages, err := r.pipeline(file, text)
	if err != nil {
		return nil, err
	}
	return r.run(ctx, file, stages, text)
}

// RenderText runs file through Jinja alone, as for a managed file's template.
func (r *Renderer) RenderText(ctx context.Context, file File) (string, error) {
	text, err := decode(file.Path, file.Source)
	if err != nil {
		return "", err
	}
	return r.jinja(ctx, file, text)
}

// decode makes a file as an editor saved it read like a clean one.
func decode(path string, source []byte) (string, error) {
	text, err := yaml.DecodeText(source)
	if err != nil {
		return "", locate(err, path, "", "", false)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
	}
	return string(text), nil
}

// tree gives templates the files of one environment.
type tree struct {
	files   Files
	saltenv string
}

func (t tree) Load(ctx context.Context, path string) (string, error) {
	if t.files == nil {
		return "", fs.ErrNotExist
	}
	source, err := t.files.ReadFile(ctx, t.saltenv, path)
	if err != nil {
		return "", err
	}
	return decode(path, source)
}
