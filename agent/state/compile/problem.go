package compile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"brine/internal/sls"
	"brine/internal/value"
)

// Problem is one reason why a tree does not compile or cannot run.
type Problem struct {
	// Text is in Salt's words, where Salt has the same complaint.
	Text string
	At   Place
	// Cause is the failure to read or render a file, if that is the problem.
	Cause error
}

// Place says where to look for a problem. Any field may be empty.
type Place struct {
	Env, SLS string
	// File is the path in the tree, for a file that has no SLS name.
	File string
	// Words narrow the search, each from the line of the one before: an ID, a function, an argument.
	Words []string
}

// Problems is a compile that failed.
type Problems []Problem

func (p Problems) Error() string {
	texts := make([]string, len(p))
	for i, problem := range p {
		texts[i] = problem.Text
	}
	return strings.Join(texts, "\n")
}

func (p *Problems) add(at Place, format string, args ...any) {
	*p = append(*p, Problem{Text: fmt.Sprintf(format, args...), At: at})
}

func (p *Problems) addFailure(at Place, what string, cause error) {
	*p = append(*p, Problem{Text: what + ": " + cause.Error(), At: at, Cause: cause})
}

// PlaceOf is the place of a low state, or of the body of an ID.
func PlaceOf(origin *value.Dict, words ...string) Place {
	return Place{Env: origin.Str("__env__"), SLS: origin.Str("__sls__"), Words: words}
}

// Locate returns the file and line of a problem, or "" and 0. Templates make the line a best guess:
// it is where the problem's words stand in the source.
func (c *Compiler) Locate(problem Problem) (file string, line int) {
	if problem.Cause != nil {
		// Renderers start their errors with the place, which may be in an imported file.
		if match := regexp.MustCompile(`^([^\s:]+):(\d+): `).FindStringSubmatch(problem.Cause.Error()); match != nil {
			line, _ = strconv.Atoi(match[2])
			return match[1], line
		}
	}
	source, known := c.rendered[problem.At.key()]
	if !known {
		return problem.At.File, min(len(problem.At.File), 1)
	}
	return source.Path, lineOf(string(source.Source), problem.At.Words)
}

func (p Place) key() slsKey {
	if p.File != "" {
		return slsKey{p.Env, "/" + p.File}
	}
	return slsKey{p.Env, p.SLS}
}

// PlaceOfFile is the place of words in a file that was rendered.
func PlaceOfFile(file sls.File, words ...string) Place {
	if file.SLS == "" {
		return Place{Env: file.Saltenv, File: file.Path, Words: words}
	}
	return Place{Env: file.Saltenv, SLS: file.SLS, Words: words}
}

func lineOf(source string, words []string) int {
	at := 0
	for _, word := range words {
		if found := findWord(source, word, at); found >= 0 {
			at = found
		}
	}
	return 1 + strings.Count(source[:at], "\n")
}

// findWord prefers a word that starts its line, as keys and list items do, and passes over comments.
func findWord(source, word string, from int) int {
	inLine := -1
	for at := from; word != ""; at += len(word) {
		next := strings.Index(source[at:], word)
		if next < 0 {
			break
		}
		at += next
		before := strings.TrimLeft(source[strings.LastIndexByte(source[:at], '\n')+1:at], "\ufeff \t-'\"")
		after := source[at+len(word):]
		switch {
		case strings.HasPrefix(before, "#"), after != "" && !strings.ContainsAny(after[:1], ":'\" \t\r\n(,]}"):
		case before == "":
			return at
		case inLine < 0:
			inLine = at
		}
	}
	return inLine
}
