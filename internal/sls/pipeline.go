package sls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/heavy"
	"brine/internal/jinja/builtin"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/yaml"
)

const defaultPipeline = "jinja|yaml"

// pipeline returns the names of the renderers for a file, in order.
func (r *Renderer) pipeline(file File, text string) ([]string, error) {
	where, spec := file.Path+": the renderer setting", cmp.Or(file.Pipeline, r.options.Opts.Str("renderer"), defaultPipeline)
	if line, ok := shebang(text); ok {
		where, spec = file.Path+":1", line
	}
	if format, template, ok := strings.Cut(spec, "_"); ok && (format == "yaml" || format == "json") {
		spec = template + "|" + format
	}
	var names []string
	for stage := range strings.SplitSeq(spec, "|") {
		words := append(strings.Fields(stage), "")
		if err := r.checkRenderer(words[0], words[1:]); err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		names = append(names, words[0])
	}
	return names, nil
}

// shebang returns the pipeline on the first line. One that starts #!/ belongs to a script.
func shebang(text string) (string, bool) {
	line, _, _ := strings.Cut(text, "\n")
	spec, ok := strings.CutPrefix(line, "#!")
	return strings.TrimSpace(spec), ok && !strings.HasPrefix(spec, "/")
}

func (r *Renderer) checkRenderer(name string, options []string) error {
	allowed := value.Strings(r.options.Opts.Get("renderer_whitelist"))
	barred := value.Strings(r.options.Opts.Get("renderer_blacklist"))
	switch option := strings.TrimSpace(strings.Join(options, " ")); {
	case !slices.Contains([]string{"jinja", "yaml", "json", "gpg"}, name):
		return lack.Errorf("the renderer %q is not available: brine has jinja, yaml, json and gpg", name)
	case len(allowed) > 0 && !slices.Contains(allowed, name) || slices.Contains(barred, name):
		return fmt.Errorf("the renderer %q is disallowed by renderer_whitelist or renderer_blacklist", name)
	case name == "jinja" && option != "" && option != "-s":
		return fmt.Errorf("Unknown renderer option: %s", option)
	}
	return nil
}

func (r *Renderer) run(ctx context.Context, file File, renderers []string, source string) (value.Value, error) {
	var data value.Value = value.Str(source)
	for i, name := range renderers {
		var err error
		switch text, isText := data.(value.Str); {
		case name == "gpg":
			if data, err = r.decrypt(ctx, data); err != nil {
				err = fmt.Errorf("%s: %w", file.Path, err)
			}
		case !isText:
			err = fmt.Errorf("%s:1: the %s renderer needs text, but the one before it gave data", file.Path, name)
		case name == "jinja":
			var rendered string
			rendered, err = r.jinja(ctx, file, string(text))
			data = value.Str(rendered)
		default:
			data, err = parse(ctx, name, string(text))
			err = locate(err, file.Path, source, string(text), slices.Contains(renderers[:i], "gpg"))
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func parse(ctx context.Context, format, text string) (value.Value, error) {
	if err := heavy.MeterOf(ctx).Take(ctx, yaml.Cost(text)); err != nil {
		return nil, err
	}
	if format == "yaml" {
		data, err := yaml.Load([]byte(text))
		if !value.Truthy(data) {
			data = value.NewDict()
		}
		return data, err
	}
	if strings.HasPrefix(text, "#!") {
		// The empty line keeps the numbers of the others.
		_, text, _ = strings.Cut(text, "\n")
		text = "\n" + text
	}
	if strings.TrimSpace(text) == "" {
		return value.NewDict(), nil
	}
	return value.DecodeJSON(text)
}

// locate says where the YAML or JSON of a file went wrong. If a template
// changed the text, it shows the line too, unless that may hold a secret.
func locate(err error, path, source, parsed string, decrypted bool) error {
	var line int
	var problem string
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		line, problem = fault.Line, fault.Message
	} else if fault, ok := errors.AsType[*value.JSONError](err); ok {
		line, problem = fault.Line, fault.Problem
	}
	switch {
	case err == nil:
		return nil
	case line == 0:
		return fmt.Errorf("%s: %w", path, err)
	case parsed == source:
		return fmt.Errorf("%s:%d: %s", path, line, problem)
	case decrypted:
		return fmt.Errorf("%s: %s (line %d of the decrypted text)", path, problem, line)
	}
	return fmt.Errorf("%s: %s%s", path, problem, builtin.ShowRenderedLine(parsed, line))
}
