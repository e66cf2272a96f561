package common

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/lack"
	"brine/internal/value"
)

func (e *Env) slsutilFunctions() []function.Function {
	mergeOptions := function.Params(function.Optional("strategy", function.Text, value.Str("smart")),
		function.Optional("renderer", function.Text, value.Str("yaml")), function.Optional("merge_lists", function.Bool, no))
	return slices.Concat(serializerFunctions(), e.treeFunctions(), []function.Function{bannerFunction(), {
		Name: "slsutil.update", Doc: "Merges one map into another and returns it.",
		Params: function.Params(function.Required("dest", function.Dict), function.Required("upd", function.Dict),
			function.Optional("recursive_update", function.Bool, yes), function.Optional("merge_lists", function.Bool, no)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			if !c.Bool("recursive_update") {
				return c.Dict("dest").Update(c.Dict("upd")), nil
			}
			return update(c.Dict("dest"), c.Dict("upd"), c.Bool("merge_lists"))
		},
	}, {
		Name: "slsutil.merge", Doc: "Returns two maps merged by one of pillar's strategies.",
		Params: append(function.Params(function.Required("obj_a", function.Dict), function.Required("obj_b", function.Dict)), mergeOptions...),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return mergeAll(c, c.Dict("obj_a"), []value.Value{c.Dict("obj_b")})
		},
	}, {
		Name: "slsutil.merge_all", Doc: "Returns a list of maps merged in order.",
		Params: append(function.Params(function.Required("lst", function.List)), mergeOptions...),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return mergeAll(c, value.NewDict(), c.Items("lst"))
		},
	}, {
		Name: "slsutil.boolstr", Doc: "Returns one of two words for a truth value.",
		Params: function.Params(function.Required("value", function.Bool), function.Optional("true", function.Any, value.Str("true")), function.Optional("false", function.Any, value.Str("false"))),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return c.Value(fmt.Sprint(c.Bool("value"))), nil
		},
	}, {
		Name: "slsutil.renderer", Doc: "Renders a local file, a `salt://` file or a string. Other keywords become its variables.",
		Params: function.Params(function.Optional("path", function.Text, nil), function.Optional("string", function.Text, nil),
			function.Optional("default_renderer", function.Text, value.Str("jinja|yaml")), function.Keywords("context")),
		Run: e.renderer,
	}})
}

func mergeAll(c *function.Call, merged *value.Dict, layers []value.Value) (value.Value, error) {
	strategy := c.Text("strategy")
	if strategy == "smart" && strings.Contains(c.Text("renderer"), "yamlex") {
		strategy = "aggregate"
	}
	for _, layer := range layers {
		_, over, err := bothMaps(merged, layer)
		if err != nil {
			return nil, err
		}
		merged = value.Merge(merged, over, strategy, c.Bool("merge_lists"))
	}
	return merged, nil
}

func (e *Env) renderer(ctx context.Context, c *function.Call) (value.Value, error) {
	switch {
	case !c.Bool("path") && !c.Bool("string"):
		return nil, function.Errorf(function.Invalid, "Must pass path or string.")
	case c.Bool("path") && c.Bool("string"):
		return nil, function.Errorf(function.Invalid, "Must not pass both path and string.")
	}
	template := Template{Path: "<string>", Saltenv: "base", Source: []byte(c.Text("string")), Pipeline: c.Text("default_renderer"), Context: c.Keywords}
	if saltenv := c.Keywords.Str("saltenv"); saltenv != "" {
		template.Saltenv = saltenv
	}
	if more := c.Keywords.Dict("context"); more != nil {
		template.Context.Update(more).Delete("context")
	}
	if c.Bool("path") {
		if err := e.loadTemplate(ctx, c.Text("path"), &template); err != nil {
			return nil, err
		}
	}
	return e.render(ctx, template)
}

func (e *Env) loadTemplate(ctx context.Context, address string, template *Template) (err error) {
	scheme, rest, hasScheme := strings.Cut(address, "://")
	switch {
	case !hasScheme || scheme == "file":
		template.Path = strings.TrimPrefix(address, "file://")
		template.Source, err = readBounded(template.Path)
		return err
	case scheme != "salt":
		return lack.Errorf("brine cannot fetch %s:// addresses here", scheme)
	case e.ReadFile == nil:
		return errNoTree
	}
	rest, saltenv, hasSaltenv := strings.Cut(rest, "?saltenv=")
	if hasSaltenv {
		template.Saltenv = saltenv
	}
	template.Path = path.Clean("/" + rest)[1:]
	template.Source, err = e.ReadFile(ctx, template.Saltenv, template.Path)
	return err
}

var errNoTree = lack.Errorf("brine cannot reach the salt:// tree from here")

// tree is the paths of an environment's files.
type tree []string

func (t tree) hasFile(name string) bool { return slices.Contains(t, name) }
func (t tree) hasPath(name string) bool { return t.hasFile(name) || t.hasFolder(name) }
func (t tree) hasFolder(name string) bool {
	return slices.ContainsFunc(t, func(file string) bool { return name == "." || strings.HasPrefix(file, name+"/") })
}

func (e *Env) tree(ctx context.Context, c *function.Call) (tree, error) {
	if e.ListFiles == nil {
		return nil, errNoTree
	}
	return e.ListFiles(ctx, c.Text("saltenv"))
}

func (e *Env) treeFunctions() []function.Function {
	exists := func(name, what string, has func(tree, string) bool) function.Function {
		return function.Function{
			Name: "slsutil." + name, Doc: "Reports whether the `salt://` tree has a " + what + ".",
			Params: function.Params(function.Required("path", function.Text), function.Optional("saltenv", function.Text, base)),
			Run: func(ctx context.Context, c *function.Call) (value.Value, error) {
				files, err := e.tree(ctx, c)
				return value.Bool(has(files, c.Text("path"))), err
			},
		}
	}
	return []function.Function{
		exists("file_exists", "file", tree.hasFile), exists("dir_exists", "folder", tree.hasFolder), exists("path_exists", "file or folder", tree.hasPath), {
			Name: "slsutil.findup", Doc: "Finds the nearest file of a name in a folder of the `salt://` tree or above it.",
			Params: function.Params(function.Required("startpath", function.Any), function.Required("filenames", function.Any), function.Optional("saltenv", function.Text, base)),
			Run:    e.findUp,
		},
	}
}

func (e *Env) findUp(ctx context.Context, c *function.Call) (value.Value, error) {
	files, err := e.tree(ctx, c)
	if err != nil {
		return nil, err
	}
	folder := path.Clean(c.Text("startpath"))
	if folder != "." && !files.hasPath(folder) {
		return nil, function.Errorf(function.Invalid, "Starting path not found in the state tree: %s", folder)
	}
	names := value.Strings(c.Value("filenames"))
	if name := c.Text("filenames"); name != "" {
		names = []string{name}
	}
	for ; ; folder = path.Dir(folder) {
		for _, name := range names {
			if candidate := path.Join(folder, name); files.hasPath(candidate) {
				return value.Str(candidate), nil
			}
		}
		if folder == path.Dir(folder) {
			return nil, errors.New("File pattern(s) not found in path ancestry")
		}
	}
}
