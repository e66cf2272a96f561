// Package acl reads and applies Salt's permission lists, which publisher_acl,
// external_auth and peer share:
//
//   - test.ping               # a function on any minion: a regular expression, anchored at the start
//   - 'web* and G@os:Debian': # only on the minions of a compound target
//   - pkg.*
//   - cmd.run: {args: ['uptime$'], kwargs: {runas: 'nobody$'}}
//   - '@runner'               # every runner; also @wheel, or a module such as @jobs
//   - '@jobs': [lookup_jid]
package acl

import (
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/pyre"
	"brine/internal/value"
)

// List is what one user or minion may do. The empty list allows nothing.
type List []Entry

// Entry is one item of a list.
type Entry struct {
	written value.Value
	scope   string // a compound target, or @ and a family or module
	rules   []rule
}

const (
	everyMinion = "*"
	findJob     = "saltutil.find_job"
)

// rule allows the functions that name matches, with arguments that fit one of the shapes.
type rule struct {
	name   *pyre.Regexp
	shapes []shape
}

// shape holds patterns for arguments that must be given. A nil pattern takes any value.
type shape struct {
	args   []*pyre.Regexp
	kwargs map[string]*pyre.Regexp
}

// Value returns the list as it was written, which is what a login shows as perms.
func (l List) Value() *value.List {
	written := value.NewList()
	for _, e := range l {
		written.Append(e.written)
	}
	return written
}

// Job is a job that someone asks to publish.
type Job struct {
	Fun     value.Value   // a name, or a list of names for a compound job
	Arg     []value.Value // for a compound job, a list for each function
	Minions []string      // those that its target names
}

// Resolver returns the accepted minions that a compound target names.
type Resolver func(compound string) ([]string, error)

// AllowsJob reports whether, for each of the job's functions, one entry allows it on all of the job's minions.
// Salt is content with one function of a compound job, which lets any other ride along.
func (l List) AllowsJob(job Job, resolve Resolver) (bool, error) {
	names, compound := value.AsItems(job.Fun)
	if !compound {
		return l.allowsFunction(value.Text(job.Fun), job.Arg, job.Minions, resolve)
	}
	if len(names) == 0 || len(names) != len(job.Arg) {
		return false, nil
	}
	for i, name := range names {
		arg, isList := value.AsItems(job.Arg[i])
		if allowed, err := l.allowsFunction(value.Text(name), arg, job.Minions, resolve); !allowed || !isList {
			return false, err
		}
	}
	return true, nil
}

// WithFindJob adds what every client needs to wait for a slow job. Salt grants it to users, but not to peers.
func (l List) WithFindJob() List {
	granted, _ := ParseList(value.NewList(value.Str(pyre.Escape(findJob) + `\Z`)))
	return slices.Concat(l, granted)
}

func (l List) allowsFunction(name string, arg []value.Value, minions []string, resolve Resolver) (bool, error) {
	for _, e := range l {
		if strings.HasPrefix(e.scope, "@") || !e.allows(name, arg) {
			continue
		}
		if e.scope == everyMinion {
			return true, nil
		}
		permitted, err := resolve(e.scope)
		if err != nil {
			return false, err
		}
		permitted = slices.Sorted(slices.Values(permitted))
		outside := func(minion string) bool {
			_, found := slices.BinarySearch(permitted, minion)
			return !found
		}
		if !slices.ContainsFunc(minions, outside) {
			return true, nil
		}
	}
	return false, nil
}

// AllowsCall reports whether the list allows a function on the master. family is "runner" or "wheel",
// and arg is a job's argument list.
func (l List) AllowsCall(family, fun string, arg []value.Value) bool {
	module, name, dotted := strings.Cut(fun, ".")
	if !dotted || strings.Contains(name, ".") {
		return false
	}
	return slices.ContainsFunc(l, func(e Entry) bool {
		return e.scope == "@"+module && e.allows(name, arg) || (e.scope == "@"+family || e.scope == "@"+family+"s") && e.allows(fun, arg)
	})
}

// allows judges the arguments as the function will get them: text of the form key=value is a keyword.
func (e Entry) allows(name string, arg []value.Value) bool {
	return slices.ContainsFunc(e.rules, func(r rule) bool {
		if !matches(r.name, name) {
			return false
		}
		args, kwargs := function.SplitArgs(arg)
		return slices.ContainsFunc(r.shapes, func(s shape) bool { return s.fits(args, kwargs) })
	})
}

func (s shape) fits(args []value.Value, kwargs *value.Dict) bool {
	for i, pattern := range s.args {
		if i >= len(args) || !matches(pattern, value.Text(args[i])) {
			return false
		}
	}
	for key, pattern := range s.kwargs {
		if given, ok := kwargs.Lookup(key); !ok || !matches(pattern, value.Text(given)) {
			return false
		}
	}
	return true
}

// matches takes a search that timed out for a refusal.
func matches(pattern *pyre.Regexp, text string) bool {
	if pattern == nil {
		return true
	}
	match, _ := pattern.Match(text)
	return match != nil
}
