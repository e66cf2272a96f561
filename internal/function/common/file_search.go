package common

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/function"
	"brine/internal/pyre"
	"brine/internal/target"
	"brine/internal/value"
)

func (e *Env) searchFunctions() []function.Function {
	pattern := function.Required("pattern", function.Text)
	return []function.Function{
		onPath("search", "Reports whether a regular expression matches in a file.", search, pattern,
			function.Optional("flags", function.Any, value.Int(pyre.Multiline)), function.Optional("bufsize", function.Any, value.Int(1)),
			function.Optional("ignore_if_missing", function.Bool, no), function.Optional("multiline", function.Bool, no)),
		onPath("contains_regex", "Reports whether a regular expression matches in a line of a file.", containsRegex,
			function.Required("regex", function.Text), function.Optional("lchar", function.Text, empty)),
		onPath("contains_glob", "Reports whether a glob matches a file's content.", func(c *function.Call, path string) (value.Value, error) {
			content, err := readIfAllowed(path)
			return value.Bool(content != "" && target.Glob(c.Text("glob_expr"), content)), err
		}, function.Required("glob_expr", function.Text)),
		{
			Name: "file.grep", Doc: "Runs grep on the files that a glob names, and returns what cmd.run_all would.",
			Params: function.Params(function.Required("path", function.Text), pattern, function.Rest("opts")), Run: e.grep,
		},
	}
}

// readIfAllowed takes a file that is missing or forbidden for an empty one.
func readIfAllowed(path string) (string, error) {
	content, err := readBounded(ExpandUser(path))
	if os.IsNotExist(err) || os.IsPermission(err) {
		return "", nil
	}
	return string(content), err
}

// RegexFlags reads the flags of a regular expression: a number, a name or a list of names.
func RegexFlags(given value.Value) (flags pyre.Flags, err error) {
	if number, ok := given.(value.Int); ok {
		return pyre.Flags(number), nil
	}
	names, isList := value.AsItems(given)
	if !isList {
		names = []value.Value{given}
	}
	known := map[string]pyre.Flags{
		"I": pyre.IgnoreCase, "IGNORECASE": pyre.IgnoreCase, "M": pyre.Multiline, "MULTILINE": pyre.Multiline,
		"S": pyre.DotAll, "DOTALL": pyre.DotAll, "X": pyre.Verbose, "VERBOSE": pyre.Verbose, "A": pyre.ASCII, "ASCII": pyre.ASCII,
	}
	for _, name := range names {
		flag, ok := known[strings.ToUpper(value.Text(name))]
		if !ok {
			return 0, function.Errorf(function.Invalid, "Invalid re flag given: %s", value.Text(name))
		}
		flags |= flag
	}
	return flags, nil
}

func search(c *function.Call, path string) (value.Value, error) {
	flags, err := RegexFlags(c.Value("flags"))
	if err != nil {
		return nil, err
	}
	if c.Bool("multiline") {
		flags |= pyre.Multiline
	}
	re, err := pyre.Compile(c.Text("pattern"), flags)
	if err != nil {
		return nil, err
	}
	content, err := readBounded(ExpandUser(path))
	switch {
	case os.IsNotExist(err) && c.Bool("ignore_if_missing"):
		return no, nil
	case os.IsNotExist(err):
		return nil, function.Errorf(function.Invalid, "File not found: %s", path)
	case err != nil:
		return nil, err
	}
	match, err := re.Search(string(content))
	return value.Bool(match != nil), err
}

func containsRegex(c *function.Call, path string) (value.Value, error) {
	re, err := pyre.Compile(c.Text("regex"), 0)
	if err != nil {
		return nil, err
	}
	content, err := readIfAllowed(path)
	for line := range strings.Lines(strings.ReplaceAll(content, "\r\n", "\n")) {
		if match, err := re.Search(strings.TrimLeft(line, c.Text("lchar"))); match != nil || err != nil {
			return yes, err
		}
	}
	return no, err
}

func (e *Env) grep(ctx context.Context, c *function.Call) (value.Value, error) {
	path := ExpandUser(c.Text("path"))
	paths, _ := filepath.Glob(path)
	if len(paths) == 0 {
		paths = []string{path}
	}
	words := []string{"grep"}
	for _, option := range c.Rest {
		words = append(words, value.Text(option))
	}
	command := value.FromStrings(append(append(words, c.Text("pattern")), paths...))
	return function.NewRegistry(e.cmdFunctions()...).Call(ctx, "cmd.run_all", []value.Value{command}, value.NewDict().Set("python_shell", no))
}
