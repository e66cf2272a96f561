package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/value"
	"brine/internal/yaml"
)

// file is one configuration file, kept to say where a setting was written.
type file struct {
	path     string
	document yaml.Document
}

// readMapping reads a YAML file of settings or grains. Errors are Notices, or wrap fs.ErrNotExist.
func readMapping(path string) (*value.Dict, yaml.Document, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, yaml.Document{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, yaml.MaxBytes+1))
	if err != nil {
		return nil, yaml.Document{}, err
	}
	document, err := yaml.LoadDocument(data)
	if fault := (*yaml.Error)(nil); errors.As(err, &fault) {
		return nil, document, Notice{File: path, Line: fault.Line, Message: fault.Message}
	}
	dict, ok := document.Value.(*value.Dict)
	if !ok && value.Truthy(document.Value) {
		return nil, document, Notice{File: path, Line: firstContentLine(data), Message: fmt.Sprintf(
			"expected 'key: value' lines, with a space after each colon, but found a %s", value.TypeName(document.Value))}
	}
	return dict.Clone(), document, nil
}

func firstContentLine(data []byte) int {
	text, _ := yaml.DecodeText(data)
	return 1 + slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && line != "---" && line[0] != '#'
	})
}

// readFiles reads the main file, then default_include, then include. Each of
// the three replaces whole settings of those before it.
func (r *reader) readFiles() (*value.Dict, error) {
	written, err := r.readFile(r.mainFile)
	if errors.Is(err, fs.ErrNotExist) {
		written = value.NewDict()
	} else if err != nil {
		return nil, err
	}
	byDefault, ok := written.Lookup("default_include")
	if !ok {
		byDefault = r.defaults.Get("default_include")
	}
	named := written.Get("include")
	for _, step := range []pair{{"default_include", byDefault}, {"include", named}} {
		included, err := r.include(step.name, step.value, []string{r.mainFile})
		if err != nil {
			return nil, err
		}
		written.Update(included)
	}
	return written, nil
}

func (r *reader) readFile(path string) (*value.Dict, error) {
	settings, document, err := readMapping(path)
	if err == nil {
		r.files = append(r.files, file{path, document})
	}
	return settings, err
}

// include merges the files that patterns name, maps and lists included. chain ends with the file that asks.
func (r *reader) include(key string, patterns value.Value, chain []string) (*value.Dict, error) {
	from := chain[len(chain)-1]
	merged := value.NewDict()
	for _, pattern := range asStrings(patterns) {
		paths := expandGlob(includePath(filepath.Dir(from), pattern))
		if len(paths) == 0 && key == "include" {
			r.notice(key, "'%s' matches no files", pattern)
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				continue
			}
			if slices.Contains(chain, path) {
				return nil, r.locate(key, path+" includes itself")
			}
			settings, err := r.readFile(path)
			if err != nil {
				return nil, err
			}
			nested, err := r.include("include", settings.Get("include"), append(slices.Clip(chain), path))
			if err != nil {
				return nil, err
			}
			value.DeepUpdate(merged, settings.Update(nested), true)
		}
	}
	return merged, nil
}

func includePath(dir, pattern string) string {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(pattern) {
		return filepath.Clean(pattern)
	}
	return filepath.Join(strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(dir), pattern)
}

// expandGlob is Python's glob, sorted: a wildcard skips hidden files, such as an editor's.
func expandGlob(pattern string) []string {
	paths, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^")) // a malformed pattern matches nothing
	wanted := strings.Split(filepath.ToSlash(pattern), "/")
	return slices.DeleteFunc(paths, func(path string) bool {
		for i, part := range strings.Split(filepath.ToSlash(path), "/") {
			if i < len(wanted) && strings.HasPrefix(part, ".") && !strings.HasPrefix(wanted[i], ".") {
				return true
			}
		}
		return false
	})
}

// locate makes a notice that points at the last file to set key, which may be "parent:child".
func (r *reader) locate(key, message string) Notice {
	path := strings.Split(key, ":")
	key, message = withoutDatabase(key), withoutDatabase(message)
	for depth := len(path); depth > 0; depth-- {
		for _, f := range slices.Backward(r.files) {
			if _, found := value.Traverse(f.document.Value, strings.Join(path[:depth], ":"), ":"); found {
				return Notice{File: f.path, Line: f.document.Line(path...), Key: key, Message: message}
			}
		}
	}
	return Notice{File: r.mainFile, Key: key, Message: message}
}
