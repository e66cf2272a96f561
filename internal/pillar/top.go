package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"brine/internal/lack"
	"brine/internal/target"
	"brine/internal/value"
)

// topFile is the top files of all environments, merged.
type topFile []*topEnv

type topEnv struct {
	name  string
	rules []rule
	known *value.Dict // the place of each target among them, until they are sorted
}

// rule assigns SLS files to the minions that a target names.
type rule struct {
	target  value.Value
	kind    string        // the last match: given, if any
	options []value.Value // the items that give one
	order   int
	names   []string
}

func (t *tree) top(ctx context.Context) (topFile, []string) {
	var merged topFile
	var errs []string
	for _, env := range t.topEnvs() {
		documents, failures := t.readTops(ctx, env)
		errs = append(errs, failures...)
		for _, document := range documents {
			if err := t.mergeTop(&merged, document.data); err != nil {
				t.logError("a pillar top file is malformed", "saltenv", env, "file", document.location, "error", err)
				return nil, append(errs, "Error encountered while rendering pillar top file.")
			}
		}
	}
	for _, env := range merged {
		slices.SortStableFunc(env.rules, func(a, b rule) int { return cmp.Compare(a.order, b.order) })
	}
	return merged, errs
}

func (t *tree) topEnvs() []string {
	switch {
	case t.Pillarenv != "":
		return []string{t.Pillarenv}
	case t.sources.MergeStrategy == "none":
		return []string{cmp.Or(t.saltenv, "base")}
	}
	return t.envs
}

type topDocument struct {
	location string
	data     value.Value
}

// readTops renders env's top file and those that it includes.
func (t *tree) readTops(ctx context.Context, env string) (documents []topDocument, errs []string) {
	var primary value.Value
	found, err := t.find(env, t.sources.TopFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		primary, err = t.render(ctx, found, "", nil)
	}
	if err != nil {
		return nil, []string{fmt.Sprintf("Rendering Primary Top file failed, render error:\n%v", err)}
	}
	documents = append(documents, topDocument{found.FullPath, primary})
	dict, _ := primary.(*value.Dict)
	for _, sls := range distinct(value.Strings(dict.Get("include"))) {
		var included value.Value
		found, err := t.findSLS(env, sls)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			t.logError("a pillar top file includes one that does not exist", "saltenv", env, "sls", sls)
			continue
		case err == nil:
			included, err = t.render(ctx, found, "", nil)
		}
		if err != nil {
			errs = append(errs, fmt.Sprintf("Rendering Top file %s failed, render error:\n%v", sls, err))
		}
		documents = append(documents, topDocument{found.FullPath, included})
	}
	return documents, errs
}

// mergeTop lets a later rule for the same target replace the earlier, in its place.
func (t *tree) mergeTop(merged *topFile, document value.Value) error {
	envs, ok := document.(*value.Dict)
	if !ok && value.Truthy(document) {
		return errors.New("expected environments, such as 'base:'")
	}
	for name, body := range envs.All() {
		if name == value.Str("include") {
			continue
		}
		targets, ok := body.(*value.Dict)
		if !ok {
			return fmt.Errorf("expected targets under '%s'", value.Text(name))
		}
		env := merged.env(value.Text(name))
		for expr, items := range targets.All() {
			r, err := t.parseRule(env.name, expr, items)
			if err != nil {
				return err
			}
			if i, known := env.known.LookupKey(expr); known {
				env.rules[i.(value.Int)] = r
			} else {
				env.known.SetKey(expr, value.Int(len(env.rules)))
				env.rules = append(env.rules, r)
			}
		}
	}
	return nil
}

func (f *topFile) env(name string) *topEnv {
	if i := slices.IndexFunc(*f, func(env *topEnv) bool { return env.name == name }); i >= 0 {
		return (*f)[i]
	}
	*f = append(*f, &topEnv{name: name, known: value.NewDict()})
	return (*f)[len(*f)-1]
}

func (t *tree) parseRule(env string, expr, body value.Value) (rule, error) {
	r := rule{target: expr, kind: "compound"}
	items, ok := value.AsItems(body)
	if !ok {
		return r, fmt.Errorf("expected a list of SLS names under '%s', each after a dash", value.Text(expr))
	}
	optional := false
	for _, item := range items {
		switch item := item.(type) {
		case value.Str:
			r.names = append(r.names, string(item))
		case *value.Dict:
			if kind, ok := item.Lookup("match"); ok {
				r.kind, r.options = value.Text(kind), append(r.options, item)
			}
			if order, ok := item.Lookup("order"); ok {
				number, _ := strconv.ParseFloat(value.Text(order), 64)
				r.order = int(number)
			}
			optional = optional || item.Bool("ignore_missing")
		default:
			t.logError("an SLS name in a pillar top file is not text and is skipped; quote it", "name", value.Repr(item))
		}
	}
	r.names = distinct(r.names)
	if optional {
		for _, name := range r.names {
			t.optional[[2]string{env, name}] = true
		}
	}
	return r, nil
}

// distinct keeps the first of each name.
func distinct(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) (repeated bool) {
		repeated, seen[name] = seen[name], true
		return repeated
	})
}

func (f topFile) show() *value.Dict {
	shown := value.NewDict()
	for _, env := range f {
		targets := value.NewDict()
		for _, r := range env.rules {
			targets.SetKey(r.target, value.NewList(slices.Concat(r.options, value.FromStrings(r.names).Items)...))
		}
		shown.Set(env.name, targets)
	}
	return shown
}

// assignment is the SLS names, which may be globs, that a minion gets from one environment.
type assignment struct {
	env   string
	names []string
}

// assign returns the minion's share of top, in the order to merge it.
func (t *tree) assign(top topFile) (all []assignment, errs []string) {
	for _, env := range top {
		if t.Pillarenv != "" && env.name != t.Pillarenv {
			continue
		}
		a := assignment{env: env.name}
		for _, r := range env.rules {
			matched, err := t.matches(r)
			if err != nil {
				errs = append(errs, fmt.Sprintf("The target '%s' of the pillar top file cannot be matched: %v", value.Text(r.target), err))
			}
			if matched {
				a.names = append(a.names, r.names...)
			}
		}
		a.names = distinct(a.names)
		all = append(all, a)
	}
	rank := func(a assignment) uint { return uint(slices.Index(t.sources.EnvOrder, a.env)) } // unlisted, -1, comes last
	slices.SortStableFunc(all, func(a, b assignment) int { return cmp.Compare(rank(a), rank(b)) })
	return all, errs
}

func (t *tree) matches(r rule) (bool, error) {
	if _, isText := r.target.(value.Str); !isText {
		t.logError("a target in a pillar top file is not text and matches nobody; quote it", "target", value.Repr(r.target))
		return false, nil
	}
	matcher, err := target.Compile(r.target, r.kind, target.Options{Nodegroups: t.sources.Nodegroups})
	switch {
	case err == nil:
		return matcher.Match(target.Minion{ID: t.ID, Grains: t.Grains, Pillar: t.visible}), nil
	case r.kind == "pcre" || lack.Is(err):
		return false, t.noteLack(err)
	}
	// Salt goes on without a malformed target, so working trees may hold one.
	t.logError("a target in a pillar top file matches nobody", "error", err)
	return false, nil
}
