package sls

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"brine/internal/jinja"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func (r *Renderer) jinja(ctx context.Context, file File, text string) (string, error) {
	options, err := syntaxOptions(r.options.Opts, file.SLS != "")
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Path, err)
	}
	if !mayHoldTags(text, options) {
		return text, nil
	}
	file.Saltenv = cmp.Or(file.Saltenv, "base")
	env := jinja.Environment{
		Syntax:         options,
		AllowUndefined: r.options.Opts.Bool("allow_undefined"),
		Globals:        r.variables(file),
		Loader:         tree{r.options.Files, file.Saltenv},
		Functions:      r.options.Functions,
		Cache:          r.options.Cache,
		Now:            r.options.Now,
	}
	rendered, err := env.Render(ctx, file.Path, text)
	if err == nil && strings.HasSuffix(text, "\n") {
		rendered += "\n"
	}
	return rendered, err
}

// mayHoldTags spares plain YAML, which is most of a pillar, the cache and the copies of the context.
func mayHoldTags(text string, options syntax.Options) bool {
	return options != syntax.Options{} ||
		strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

func (r *Renderer) variables(file File) *value.Dict {
	if r.shared == nil {
		r.shared = value.NewDict().
			Set("grains", r.options.Grains.Clone()).
			Set("opts", r.options.Opts.Clone()).
			Set("pillar", r.options.Pillar.Clone()).
			Set("proxy", value.NewDict())
	}
	variables := r.shared.Copy().SetStr("saltenv", file.Saltenv).SetStr("sls", file.SLS)
	describePlace(variables, file)
	return variables.Update(file.Context.Clone())
}

// describePlace sets tpldir and its kin. A file with no SLS name counts as being at the top.
func describePlace(variables *value.Dict, file File) {
	name := file.Path
	if file.SLS == "" {
		name = path.Base(name)
	}
	folder := name[:max(strings.LastIndexByte(name, '/'), 0)]
	spelled := func(separator string) string { return strings.ReplaceAll(folder, "/", separator) }
	variables.
		SetStr("tplpath", cmp.Or(file.FullPath, file.Path)).
		SetStr("tplfile", name).
		SetStr("tpldir", cmp.Or(folder, ".")).
		SetStr("tpldot", spelled(".")).
		SetStr("slspath", folder).
		SetStr("slsdotpath", spelled(".")).
		SetStr("slscolonpath", spelled(":")).
		SetStr("sls_path", spelled("_"))
}

// syntaxOptions reads jinja_sls_env for an SLS file, and jinja_env for any other.
func syntaxOptions(opts *value.Dict, isSLS bool) (syntax.Options, error) {
	setting := "jinja_env"
	if isSLS {
		setting = "jinja_sls_env"
	}
	var o syntax.Options
	for key, v := range opts.Dict(setting).All() {
		if err := setOption(&o, strings.ToLower(value.Text(key)), v); err != nil {
			return o, fmt.Errorf("%s: %w", setting, err)
		}
	}
	o.TrimBlocks = o.TrimBlocks || opts.Bool("jinja_trim_blocks")
	o.LstripBlocks = o.LstripBlocks || opts.Bool("jinja_lstrip_blocks")
	return o, nil
}

func setOption(o *syntax.Options, name string, v value.Value) error {
	if flag := map[string]*bool{
		"trim_blocks": &o.TrimBlocks, "lstrip_blocks": &o.LstripBlocks, "keep_trailing_newline": &o.KeepTrailingNewline,
	}[name]; flag != nil {
		*flag = value.Truthy(v)
		return nil
	}
	mark := map[string]*string{
		"block_start_string": &o.BlockStart, "block_end_string": &o.BlockEnd,
		"variable_start_string": &o.VariableStart, "variable_end_string": &o.VariableEnd,
		"comment_start_string": &o.CommentStart, "comment_end_string": &o.CommentEnd,
		"line_statement_prefix": &o.LineStatement, "line_comment_prefix": &o.LineComment,
		"newline_sequence": &o.Newline,
	}[name]
	text, isText := value.AsString(v)
	switch {
	case mark == nil:
		// Salt skips what is not one of Jinja's defaults, so this changes nothing there either.
	case v != nil && !isText:
		return fmt.Errorf("%s must be text, not %s", name, v.TypeName())
	case name == "newline_sequence" && text != "\n" && text != "\r\n" && text != "\r":
		return fmt.Errorf(`%s must be "\n", "\r\n" or "\r", in double quotes`, name)
	default:
		*mark = text
	}
	return nil
}
