// Package pyre runs regular expressions written for Python's re module, which
// is what Salt's users write: they may look around and refer back.
package pyre

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

// Timeout bounds one search, since backtracking can take exponential time.
const Timeout = 2 * time.Second

// ErrTimeout leaves out the text that was searched, which may be secret.
var ErrTimeout = errors.New("the regular expression took too long to match")

// Flags have the values that Python gives them.
type Flags int

const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Verbose    Flags = 64
	ASCII      Flags = 256
)

// Regexp is a compiled pattern, safe for concurrent use.
type Regexp struct {
	anywhere       *regexp2.Regexp
	atStart, whole func() (*regexp2.Regexp, error)
	names          []string // by group number; empty for a group without one
}

// Match is one occurrence of a pattern. Groups[0] is all of it.
type Match struct{ Groups []Group }

// Group is what a pair of parentheses captured. Start and End count characters.
type Group struct {
	Name       string
	Text       string
	Matched    bool // false where Python gives None
	Start, End int
}

// Compile is re.compile.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	t := translator{rest: pattern, flags: flags, names: []string{""}}
	if err := t.run(); err != nil {
		return nil, fmt.Errorf("bad regular expression '%s': %w", pattern, err)
	}
	compile := func(prefix, suffix string) (*regexp2.Regexp, error) {
		re, err := regexp2.Compile(prefix+t.out.String()+suffix, t.options())
		if err != nil {
			reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
			return nil, fmt.Errorf("bad regular expression '%s': %s", pattern, reason)
		}
		re.MatchTimeout = Timeout
		return re, nil
	}
	anywhere, err := compile("", "")
	if err != nil {
		return nil, err
	}
	return &Regexp{
		anywhere: anywhere,
		atStart:  sync.OnceValues(func() (*regexp2.Regexp, error) { return compile(`\A(?:`, `)`) }),
		whole:    sync.OnceValues(func() (*regexp2.Regexp, error) { return compile(`\A(?:`, `)\z`) }),
		names:    t.names,
	}, nil
}

// Search is re.search: the first occurrence, or nil.
func (r *Regexp) Search(text string) (*Match, error) {
	return r.convert(r.anywhere.FindStringMatch(text))
}

// Match is re.match: an occurrence at the start, or nil.
func (r *Regexp) Match(text string) (*Match, error) { return r.anchored(r.atStart, text) }

// FullMatch is re.fullmatch: an occurrence that is all of text, or nil.
func (r *Regexp) FullMatch(text string) (*Match, error) { return r.anchored(r.whole, text) }

func (r *Regexp) anchored(compiled func() (*regexp2.Regexp, error), text string) (*Match, error) {
	re, err := compiled()
	if err != nil {
		return nil, err
	}
	return r.convert(re.FindStringMatch(text))
}

// FindAll is re.finditer, up to limit occurrences if limit is positive.
func (r *Regexp) FindAll(text string, limit int) ([]*Match, error) {
	var all []*Match
	for match, err := range r.each(text, limit) {
		if err != nil {
			return nil, err
		}
		all = append(all, match)
	}
	return all, nil
}

// each is FindAll without holding all the matches, which take a hundred times the room of their text.
func (r *Regexp) each(text string, limit int) iter.Seq2[*Match, error] {
	return func(yield func(*Match, error) bool) {
		found, err := r.anywhere.FindStringMatch(text)
		for count := 1; found != nil || err != nil; count++ {
			if !yield(r.convert(found, err)) || err != nil || count == limit {
				return
			}
			found, err = r.anywhere.FindNextMatch(found)
		}
	}
}

func (r *Regexp) convert(found *regexp2.Match, err error) (*Match, error) {
	if err != nil {
		return nil, ErrTimeout
	}
	if found == nil {
		return nil, nil
	}
	groups := make([]Group, len(r.names))
	for i, name := range r.names {
		groups[i] = Group{Name: name, Start: -1, End: -1}
		if g := found.GroupByNumber(i); g != nil && len(g.Captures) > 0 {
			groups[i] = Group{name, g.String(), true, g.Index, g.Index + g.Length}
		}
	}
	return &Match{groups}, nil
}

// Escape is re.escape.
func Escape(text string) string {
	var out strings.Builder
	for _, c := range text {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", c) {
			out.WriteByte('\\')
		}
		out.WriteRune(c)
	}
	return out.String()
}
