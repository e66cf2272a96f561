package compile

import (
	"context"
	"slices"

	"brine/internal/lack"
	"brine/internal/sls"
	"brine/internal/target"
	"brine/internal/value"
)

// Match is the SLS names, which may be globs, to take from one environment.
type Match struct {
	Env   string
	Names []string
	// From is the top file that gave them, if any.
	From Place
}

// Matches are in the order in which they are rendered.
type Matches []*Match

func (m *Matches) of(env string) *Match {
	if !m.has(env) {
		*m = append(*m, &Match{Env: env})
	}
	return (*m)[slices.IndexFunc(*m, func(match *Match) bool { return match.Env == env })]
}

func (m Matches) has(env string) bool { return slices.Contains(m.Envs(), env) }

// Envs lists the environments.
func (m Matches) Envs() []string {
	envs := make([]string, len(m))
	for i, match := range m {
		envs[i] = match.Env
	}
	return envs
}

// Show is the answer of state.show_top.
func (m Matches) Show() *value.Dict {
	shown := value.NewDict()
	for _, match := range m {
		shown.Set(match.Env, value.FromStrings(match.Names))
	}
	return shown
}

// Top returns what the top files assign to the minion, with what the master's master_tops add.
func (c *Compiler) Top(ctx context.Context, masterTops *value.Dict) (Matches, Problems) {
	var m matching
	for _, section := range c.readTop(ctx, &m.problems) {
		if c.Opts.Bool("saltenv") && section.env != value.Text(c.Opts.Get("saltenv")) {
			continue
		}
		for expr, rule := range section.targets.All() {
			c.applyRule(ctx, &m, section.from[value.Text(expr)], section.env, expr, rule)
		}
	}
	for env, names := range masterTops.All() {
		match := m.matches.of(value.Text(env))
		if c.Opts.Bool("master_tops_first") {
			match.Names = appendNew(value.Strings(names), match.Names...)
		} else {
			match.Names = appendNew(match.Names, value.Strings(names)...)
		}
	}
	return m.matches, m.problems
}

type matching struct {
	matches  Matches
	problems Problems
}

func (c *Compiler) applyRule(ctx context.Context, m *matching, file sls.File, env string, expr, rule value.Value) {
	at := PlaceOfFile(file, env, value.Text(expr))
	entries, isList := value.AsItems(rule)
	if !isList {
		m.problems.add(at, "Malformed topfile: state declarations for matcher %s in saltenv '%s' are not formed as a list (got %s)",
			value.Repr(expr), env, value.TypeName(rule))
		return
	}
	if !c.targets(at, expr, entries, &m.problems) {
		return
	}
	match := m.matches.of(env)
	match.From = PlaceOfFile(file, env)
	for _, entry := range entries {
		key, held, isMap := firstEntry(entry)
		switch {
		case isMap && !value.Truthy(held):
			m.problems.add(at, "Improperly formatted top file matcher in saltenv %s: %s file", value.Text(entry), value.Text(held))
		case key == "subfilter":
			narrower, _ := held.(*value.Dict)
			for expr, rule := range narrower.All() {
				if name, single := rule.(value.Str); single {
					rule = value.NewList(name)
				}
				c.applyRule(ctx, m, file, env, expr, rule)
			}
		case key == "match":
		case isMap:
			if known, err := c.Envs(ctx); err != nil {
				m.problems.addFailure(at, "Unable to list the environments", err)
			} else if key == baseEnv || slices.Contains(known, key) {
				other := m.matches.of(key)
				other.Names = append(other.Names, value.Text(held))
			}
		case !value.Truthy(entry):
			m.problems.add(at, "Environment %s contains an empty sls index", env)
		default:
			match.Names = append(match.Names, value.Text(entry))
		}
	}
}

// targets reports whether a rule is for this minion. As in Salt, a malformed compound is for nobody.
func (c *Compiler) targets(at Place, expr value.Value, entries []value.Value, problems *Problems) bool {
	kind := "compound"
	for _, entry := range entries {
		if options, _ := entry.(*value.Dict); options.Bool("match") {
			kind = value.Text(options.Get("match"))
		}
	}
	matcher, err := target.Compile(value.Str(value.Text(expr)), kind, target.Options{Nodegroups: c.Opts.Dict("nodegroups")})
	if err == nil {
		return matcher.Match(c.Minion)
	}
	if lack.Is(err) || !slices.Contains([]string{"compound", "nodegroup", "ipcidr", "grain", "pillar"}, kind) {
		problems.addFailure(at, "The target '"+value.Text(expr)+"' of the top file cannot be matched", err)
	} else {
		c.Oddities.add(at, "The target '%s' of the top file matches nobody: %v", value.Text(expr), err)
	}
	return false
}
