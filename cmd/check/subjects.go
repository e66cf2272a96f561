package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/backend/source"
	"brine/cmd/cli"
	"brine/internal/config"
	"brine/internal/target"
	"brine/internal/value"
	"brine/internal/yaml"
)

// standInID is the minion for which trees are checked when none is known.
const standInID = "brine-check"

// subject is a minion to render for. Without grains it gets this machine's.
type subject struct {
	id     string
	grains *value.Dict
}

// readGrains reads files that each hold one minion's grains, or the output of grains.items for any number.
func readGrains(paths []string) (subjects []subject, _ error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		loaded, err := yaml.Load(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all, _ := loaded.(*value.Dict)
		if all.Len() == 0 {
			return nil, fmt.Errorf("%s: expected a map of grains", path)
		}
		var each []subject
		for id, held := range all.All() {
			if grains, _ := held.(*value.Dict); grains.Has("id") || grains.Has("os") {
				each = append(each, subject{cmp.Or(grains.Str("id"), value.Text(id)), grains})
			}
		}
		if len(each) < all.Len() {
			each = []subject{{cmp.Or(all.Str("id"), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), all}}
		}
		subjects = append(subjects, each...)
	}
	return subjects, nil
}

func (c *checker) knownMinions(ctx context.Context, master *config.Master) (subjects []subject, _ error) {
	known := map[string]*value.Dict{}
	sources, err := source.Open([]string{"master=" + master.Dir})
	if i := slices.IndexFunc(sources, func(s source.Source) bool { return s.Settings() != nil }); i >= 0 {
		known, err = sources[i].AcceptedGrains(ctx)
	}
	if err != nil {
		c.notes = append(c.notes, fmt.Sprintf("The master's minions cannot be read: %v.", err))
	}
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if len(c.options.minions) == 0 || slices.ContainsFunc(c.options.minions, func(glob string) bool { return target.Glob(glob, id) }) {
			subjects = append(subjects, subject{id, known[id]})
		}
	}
	for _, glob := range c.options.minions {
		switch {
		case slices.ContainsFunc(subjects, func(s subject) bool { return target.Glob(glob, s.id) }):
		case target.HasWildcard(glob):
			return nil, cli.Usagef("no accepted minion matches %s", glob)
		default:
			subjects = append(subjects, subject{id: glob})
		}
	}
	if len(subjects) == 0 {
		subjects = []subject{{id: standInID}}
	}
	var strangers []string
	for _, s := range subjects {
		if s.grains == nil {
			strangers = append(strangers, s.id)
		}
	}
	if len(strangers) > 0 {
		c.notes = append(c.notes, fmt.Sprintf("No grains are known for %s, so this machine's stand in; give others with --grains.", strings.Join(strangers, ", ")))
	}
	return subjects, nil
}
