package grains

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"brine/internal/atomicfile"
	"brine/internal/value"
	"brine/internal/yaml"
)

// File is the path of a grains file. The empty File holds nothing.
type File string

// FileOf returns the grains file that lies beside a configuration's conf_file.
func FileOf(opts *value.Dict) File {
	if !opts.Bool("conf_file") {
		return ""
	}
	return File(filepath.Join(filepath.Dir(opts.Str("conf_file")), "grains"))
}

// Read returns the stored grains. A missing or empty file has none.
func (f File) Read() (*value.Dict, error) {
	content, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	loaded, err := yaml.Load(content)
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", f, max(fault.Line, 1), fault.Message)
	}
	stored, isMap := loaded.(*value.Dict)
	if !isMap && loaded != nil {
		return nil, fmt.Errorf("%s:1: grains must be a map of names to values, not a %s", f, loaded.TypeName())
	}
	return stored.Clone(), err
}

// Update stores changes, replacing the file in one step. With destructive, None removes a
// grain. A file that cannot be read is left as it is. The caller holds Lock.
func (f File) Update(changes *value.Dict, destructive bool) error {
	stored, err := f.Read()
	if err != nil {
		return err
	}
	for key, v := range changes.Clone().All() {
		if v == nil && destructive {
			stored.DeleteKey(key)
		} else {
			stored.SetKey(key, v)
		}
	}
	path, mode := string(f), fs.FileMode(0o644)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.Write(path, []byte(yaml.Dump(stored, yaml.DumpOptions{SortKeys: true})), mode)
}
