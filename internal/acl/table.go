package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/pyre"
	"brine/internal/target"
	"brine/internal/value"
)

// Table gives permission lists by name: publisher_acl, peer, peer_run, or one back end of external_auth.
type Table []Row

// Row is one name, or pattern for names, with its list.
type Row struct {
	Name string
	List List
}

// ParseTable reads a table. See ParseList for its problems.
func ParseTable(written *value.Dict) (table Table, problems []error) {
	for name, permissions := range written.All() {
		list, faults := ParseList(permissions)
		for _, fault := range faults {
			problems = append(problems, fmt.Errorf("%s: %w", value.Text(name), fault))
		}
		table = append(table, Row{value.Text(name), list})
	}
	return table, problems
}

func (t Table) gather(applies func(name string) bool) (list List) {
	for _, row := range t {
		if applies(row.Name) {
			list = append(list, row.List...)
		}
	}
	return list
}

// ForPublisher returns a local user's list from publisher_acl, whose names are globs or regular expressions.
func (t Table) ForPublisher(user string) List {
	return t.gather(func(name string) bool { return target.GlobOrRegexp(name)(user) })
}

// ForPeer returns a minion's list from peer or peer_run, whose names are regular expressions anchored at the start.
func (t Table) ForPeer(minion string) List {
	return t.gather(func(name string) bool {
		pattern, err := pyre.Compile(name, 0)
		return err == nil && matches(pattern, minion)
	})
}

// ForLogin returns a user's list from a back end of external_auth. A name that ends in % is a group.
// The row '*' is for users whom no row names, or with permissive_acl for all.
func (t Table) ForLogin(user string, groups []string, permissive bool) List {
	named := false
	list := t.gather(func(name string) bool {
		if strings.HasSuffix(name, "%") {
			return slices.Contains(groups, strings.TrimRight(name, "%"))
		}
		if name == "*" {
			return permissive
		}
		applies := target.GlobOrRegexp(name)(user)
		named = named || applies
		return applies
	})
	if named || permissive {
		return list
	}
	return append(list, t.gather(func(name string) bool { return name == "*" })...)
}

// Blacklist is publisher_acl_blacklist: globs or regular expressions for who may publish nothing, and what nobody may publish.
type Blacklist struct{ Users, Modules []string }

// ParseBlacklist reads a blacklist. Any fault is an error, since passing over it would allow too much.
func ParseBlacklist(written *value.Dict) (Blacklist, error) {
	var b Blacklist
	for key, patterns := range written.All() {
		list := map[string]*[]string{"users": &b.Users, "modules": &b.Modules}[value.Text(key)]
		if list == nil {
			return b, fmt.Errorf("it takes users and modules, not %s", value.Repr(key))
		}
		for _, pattern := range items(patterns) {
			text, isText := value.AsString(pattern)
			if !isText {
				return b, errors.New("it takes lists of text, not " + value.Repr(pattern))
			}
			*list = append(*list, text)
		}
	}
	return b, nil
}

// Forbids reports whether the user, or any function of the job, is listed.
func (b Blacklist) Forbids(user string, fun value.Value) bool {
	listed := func(patterns []string, name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return target.GlobOrRegexp(pattern)(name) })
	}
	return listed(b.Users, user) || slices.ContainsFunc(items(fun), func(name value.Value) bool { return listed(b.Modules, value.Text(name)) })
}
