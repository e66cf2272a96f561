package common

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/pyre"
	"brine/internal/value"
)

const maxFound = 1_000_000

func (e *Env) findFunctions() []function.Function {
	params := function.Params(arg.Text("path"), function.Rest("args"), arg.MaybeInt("mindepth"), arg.MaybeInt("maxdepth"), arg.Off("test"), function.Lacking("exec", nil))
	for name := range strings.FieldsSeq("name iname regex iregex type owner group size mtime grep print delete") {
		params = append(params, arg.MaybeText(name))
	}
	return []function.Function{
		{Name: "file.find", Doc: "Lists, describes or deletes what is below a path and meets every test that is given.", Params: params, Run: e.find},
		onPath("path_exists_glob", "Reports whether a glob matches any path.", func(_ *function.Call, pattern string) (value.Value, error) {
			return value.Bool(len(Glob(pattern)) > 0), nil
		}),
		{Name: "file.pardir", Doc: "Returns `..`.", Run: func(context.Context, *function.Call) (value.Value, error) { return value.Str(".."), nil }},
	}
}

// Glob is Python's glob.glob, after ExpandUser: a wildcard does not match a leading dot.
func Glob(pattern string) []string {
	pattern = ExpandUser(pattern)
	paths, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.Count("/"+path, "/.") > strings.Count("/"+pattern, "/.")
	})
}

// found is a path that file.find looks at. info describes what a link leads to, if anything.
type found struct {
	path string
	info fs.FileInfo
}

type findTest func(found) bool

func (f found) kind() string {
	return map[fs.FileMode]string{
		0: "f", fs.ModeDir: "d", fs.ModeSymlink: "l", fs.ModeNamedPipe: "p", fs.ModeSocket: "s", fs.ModeDevice: "b", fs.ModeDevice | fs.ModeCharDevice: "c",
	}[f.info.Mode().Type()]
}

func (f found) field(name string) value.Value {
	switch name {
	case "name":
		return value.FromRaw(filepath.Base(f.path))
	case "size":
		return value.Int(f.info.Size())
	case "type":
		return value.Str(f.kind())
	case "mode":
		return value.Int(f.info.Mode().Perm())
	case "mtime":
		return value.Int(f.info.ModTime().Unix())
	case "user", "group", "uid", "gid":
		all, _ := stats(f.path, "", true)
		return all.Get(name)
	case "md5":
		if sum, err := checksum(f.path, name); err == nil {
			return sum
		}
		return empty
	}
	return value.FromRaw(f.path)
}

func commaWords(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func newFindTest(option, given string) (findTest, error) {
	switch option {
	case "type":
		return func(f found) bool { return strings.Contains(given, f.kind()) }, nil
	case "owner", "group":
		name, id := map[string]string{"owner": "user", "group": "group"}[option], map[string]string{"owner": "uid", "group": "gid"}[option]
		return func(f found) bool {
			return slices.Contains(commaWords(given), value.Text(f.field(name))) || slices.Contains(commaWords(given), value.Text(f.field(id)))
		}, nil
	case "size":
		return sizeTest(given)
	case "mtime":
		return ageTest(given, time.Now())
	}
	var flags pyre.Flags
	if option[0] == 'i' {
		flags = pyre.IgnoreCase
	}
	if strings.HasSuffix(option, "name") {
		given = strings.NewReplacer(".", `\.`, "?", ".?", "*", ".*").Replace(given) + "$"
	}
	pattern, err := pyre.Compile(given, flags)
	return func(f found) bool {
		var match *pyre.Match
		if option != "grep" {
			match, _ = pattern.Match(filepath.Base(f.path))
		} else if content, err := readBounded(f.path); err == nil {
			match, _ = pattern.Search(string(content))
		}
		return match != nil
	}, err
}

func sizeTest(given string) (findTest, error) {
	parts := regexp.MustCompile(`^\s*([-+]?)([\d.]+)\s*([bkmgt]?)\s*$`).FindStringSubmatch(strings.ToLower(given))
	if parts == nil {
		return nil, fmt.Errorf(`invalid size: "%s"`, given)
	}
	count, err := strconv.ParseFloat(parts[2], 64)
	unit := math.Pow(1024, float64(strings.Index("bkmgt", parts[3])))
	return func(f found) bool {
		size := float64(f.info.Size())
		return parts[1] == "-" && size <= count*unit || parts[1] == "+" && size >= count*unit || parts[1] == "" && size >= count*unit && size < (count+1)*unit
	}, err
}

func ageTest(given string, now time.Time) (findTest, error) {
	const number = `\s*(?:(\d+(?:\.\d*)?)\s*`
	parts := regexp.MustCompile(`^\s*([-+]?)` + number + `w)?` + number + `d?)??` + number + `h)?` + number + `m)?` + number + `s)?\s*$`).FindStringSubmatch(strings.ToLower(given))
	if parts == nil || strings.Join(parts[2:], "") == "" {
		return nil, fmt.Errorf("invalid time interval: '%s'", given)
	}
	for i, unit := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour, time.Minute, time.Second} {
		count, _ := strconv.ParseFloat(parts[i+2], 64)
		now = now.Add(-time.Duration(min(count*float64(unit), 1<<62)))
	}
	return func(f found) bool { return f.info.ModTime().After(now) == (parts[1] == "-") }, nil
}

type finder struct {
	*function.Call
	tests   []findTest
	deletes string
	remove  func(path string) error
	results []value.Value
}

func (e *Env) find(ctx context.Context, c *function.Call) (value.Value, error) {
	f := finder{Call: c, deletes: strings.ReplaceAll(c.Text("delete"), "a", "bcdpfls"), remove: e.Remove}
	if f.remove == nil {
		f.remove = os.RemoveAll
	}
	if slices.Contains(value.Strings(value.Tuple(c.Rest)), "delete") {
		f.deletes = "f"
	}
	for option := range strings.FieldsSeq("name iname regex iregex type size mtime owner group grep") {
		if !c.Given(option) {
			continue
		}
		if !c.Bool(option) { // a template's empty variable must not widen a deletion
			return nil, fmt.Errorf(`missing value for "%s" option`, option)
		}
		test, err := newFindTest(option, c.Text(option))
		if err != nil {
			return nil, err
		}
		f.tests = append(f.tests, test)
	}
	for _, top := range Glob(c.Text("path")) {
		if err := f.visit(ctx, top, 0); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(f.results, func(a, b value.Value) int { return strings.Compare(value.Text(a), value.Text(b)) })
	return value.NewList(f.results...), nil
}

func (f *finder) visit(ctx context.Context, path string, depth int) error {
	own, err := os.Lstat(path)
	if err != nil {
		return context.Cause(ctx)
	}
	candidate := found{path, own}
	if target, err := os.Stat(path); err == nil {
		candidate.info = target
	}
	if depth >= f.Int("mindepth") && !slices.ContainsFunc(f.tests, func(test findTest) bool { return !test(candidate) }) {
		f.act(candidate)
	}
	if len(f.results) > maxFound {
		return fmt.Errorf("more than %d paths match", maxFound)
	}
	if !own.IsDir() && depth > 0 || f.Value("maxdepth") != nil && depth >= f.Int("maxdepth") {
		return context.Cause(ctx)
	}
	entries, _ := os.ReadDir(path) // as in Salt, what cannot be read is left out
	for _, entry := range entries {
		if err := f.visit(ctx, strings.TrimSuffix(path, "/")+"/"+entry.Name(), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) act(match found) {
	if f.deletes != "" {
		if strings.Contains(f.deletes, match.kind()) && (f.Bool("test") || f.remove(match.path) == nil) {
			f.results = append(f.results, value.FromRaw(match.path))
		}
		return
	}
	names := commaWords(f.Text("print"))
	if len(names) < 2 {
		f.results = append(f.results, match.field(strings.Join(names, "")))
		return
	}
	row := value.NewList()
	for _, name := range names {
		row.Append(match.field(name))
	}
	f.results = append(f.results, row)
}
