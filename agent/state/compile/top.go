package compile

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/sls"
	"brine/internal/value"
)

// topDocument is one rendered top file.
type topDocument struct {
	file sls.File
	data *value.Dict
}

// topSection is the merged targets of one environment.
type topSection struct {
	env     string
	targets *value.Dict
	from    map[string]sls.File // by target
}

type top []*topSection

func (t top) section(env string) *topSection {
	if i := slices.IndexFunc(t, func(s *topSection) bool { return s.env == env }); i >= 0 {
		return t[i]
	}
	return nil
}

// TopFile is the path of the top file in each environment.
func (c *Compiler) TopFile() string {
	return strings.TrimLeft(strings.TrimPrefix(cmp.Or(c.Opts.Str("state_top"), "top.sls"), "salt://"), "/")
}

func (c *Compiler) topEnvs(ctx context.Context) ([]string, error) {
	for _, setting := range []string{"saltenv", "state_top_saltenv"} {
		if c.Opts.Bool(setting) {
			return []string{value.Text(c.Opts.Get(setting))}, nil
		}
	}
	return c.Envs(ctx)
}

func (c *Compiler) readTop(ctx context.Context, problems *Problems) top {
	envs, err := c.topEnvs(ctx)
	if err != nil {
		problems.addFailure(Place{}, "Unable to list the environments", err)
	}
	documents := map[string][]topDocument{}
	for _, env := range envs {
		documents[env] = c.readTopFiles(ctx, env, problems)
	}
	var merged top
	switch c.Opts.Str("top_file_merging_strategy") {
	case "same":
		for _, env := range envs {
			own := documents[env]
			if len(own) == 0 {
				own = documents[c.Opts.Str("default_top")]
			}
			merged.take(own, func(section string) bool { return section == env }, replaceRule, problems)
		}
	case "merge_all":
		for _, env := range envs {
			merged.take(documents[env], func(string) bool { return true }, joinRules, problems)
		}
	default:
		merged.take(documents[baseEnv], func(string) bool { return true }, replaceRule, problems)
		for _, env := range envs {
			merged.take(documents[env], func(section string) bool { return section == env && merged.section(env) == nil }, replaceRule, problems)
		}
	}
	return merged
}

// readTopFiles renders an environment's top file and those that it includes. Empty ones are left out.
func (c *Compiler) readTopFiles(ctx context.Context, env string, problems *Problems) (documents []topDocument) {
	render := func(file sls.File, err error) *value.Dict {
		file.SLS = ""
		var data value.Value
		if err == nil {
			c.rendered[PlaceOfFile(file).key()] = file
			data, err = c.Render(ctx, file)
		}
		d, isMap := data.(*value.Dict)
		switch {
		case err != nil:
			problems.addFailure(PlaceOfFile(file), "Unable to render top file", err)
		case !isMap:
			problems.add(PlaceOfFile(file), "Top data was not formed as a dict")
		case d.Len() > 0:
			documents = append(documents, topDocument{file, d})
		}
		return d
	}
	primary := sls.File{Path: c.TopFile(), Saltenv: env}
	var err error
	if primary.Source, err = c.Tree.ReadFile(ctx, env, primary.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var included []string
	for _, pattern := range value.Strings(render(primary, err).Get("include")) {
		names, err := c.matching(ctx, env, pattern)
		if err != nil {
			problems.addFailure(PlaceOfFile(primary, pattern), "Unable to render top file", err)
		}
		included = appendNew(included, names...)
	}
	for _, name := range included {
		render(c.find(ctx, env, name))
	}
	return documents
}

// take adds the wanted sections of documents. join settles a target that is there already.
func (t *top) take(documents []topDocument, wanted func(env string) bool, join func(old, added value.Value) value.Value, problems *Problems) {
	for _, document := range documents {
		for key, body := range document.data.All() {
			env := value.Text(key)
			if env == "include" || !wanted(env) {
				continue
			}
			targets, ok := body.(*value.Dict)
			if !ok {
				problems.add(PlaceOfFile(document.file, env), "Unable to render top file. No targets found.")
			}
			for expr, rule := range targets.All() {
				section := t.section(env)
				if section == nil {
					section = &topSection{env: env, targets: value.NewDict(), from: map[string]sls.File{}}
					*t = append(*t, section)
				}
				if old, had := section.targets.LookupKey(expr); had {
					rule = join(old, rule)
				}
				section.targets.SetKey(expr, rule)
				section.from[value.Text(expr)] = document.file
			}
		}
	}
}

func replaceRule(_, added value.Value) value.Value { return added }

// joinRules keeps the names of both, and the last matcher.
func joinRules(old, added value.Value) value.Value {
	var matcher []value.Value
	var names []string
	for _, item := range slices.Concat(items(old), items(added)) {
		switch item := item.(type) {
		case *value.Dict:
			matcher = []value.Value{item}
		case value.Str:
			names = appendNew(names, string(item))
		}
	}
	return value.NewList(append(matcher, value.FromStrings(names).Items...)...)
}
