package beacon

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"brine/internal/pyre"
	"brine/internal/target"
	"brine/internal/value"
)

// watched is one entry under the inotify beacon's files.
type watched struct {
	path             string
	mask             uint32
	recurse, autoAdd bool
	excludes         []func(path string) bool
}

func (w *watched) excluded(path string) bool {
	return slices.ContainsFunc(w.excludes, func(matches func(string) bool) bool { return matches(path) })
}

func masks() map[string]uint32 {
	return map[string]uint32{
		"access": unix.IN_ACCESS, "attrib": unix.IN_ATTRIB, "close_nowrite": unix.IN_CLOSE_NOWRITE, "close_write": unix.IN_CLOSE_WRITE,
		"create": unix.IN_CREATE, "delete": unix.IN_DELETE, "delete_self": unix.IN_DELETE_SELF, "excl_unlink": unix.IN_EXCL_UNLINK,
		"ignored": unix.IN_IGNORED, "modify": unix.IN_MODIFY, "moved_from": unix.IN_MOVED_FROM, "moved_to": unix.IN_MOVED_TO,
		"move_self": unix.IN_MOVE_SELF, "oneshot": unix.IN_ONESHOT, "onlydir": unix.IN_ONLYDIR, "open": unix.IN_OPEN, "unmount": unix.IN_UNMOUNT,
	}
}

func readWatched(options *value.Dict) (all []*watched, _ error) {
	if options.Dict("files") == nil {
		return nil, errors.New("files must map each path to its options")
	}
	for path, v := range options.Dict("files").All() {
		fields, isMap := v.(*value.Dict)
		w := &watched{path: filepath.Clean(value.Text(path)), recurse: fields.Bool("recurse"), autoAdd: fields.Bool("auto_add")}
		err := errors.Join(w.readMask(fields.Get("mask")), w.readExcludes(fields.Items("exclude")))
		if !isMap && v != nil {
			err = errors.New("its options must be 'name: value' lines")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.path, err)
		}
		all = append(all, w)
	}
	return all, nil
}

func (w *watched) readMask(names value.Value) error {
	if _, isList := value.AsItems(names); names == nil {
		w.mask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY
	} else if !isList {
		return errors.New("mask must be a list")
	}
	for _, name := range value.Strings(names) {
		bit, known := masks()[name]
		if !known {
			return fmt.Errorf("'%s' is not a mask option", name)
		}
		w.mask |= bit
	}
	if w.autoAdd {
		w.mask |= unix.IN_CREATE
	}
	return nil
}

func (w *watched) readExcludes(items []value.Value) error {
	for _, item := range items {
		pattern, isRegexp := value.Text(item), false
		if fields, ok := item.(*value.Dict); ok && fields.Len() > 0 {
			key, _ := fields.At(0)
			pattern = value.Text(key)
			isRegexp = fields.Dict(pattern).Bool("regex")
		}
		matches := func(path string) bool { return strings.HasPrefix(path, pattern) }
		if isRegexp {
			compiled, err := pyre.Compile(pattern, 0)
			if err != nil {
				return fmt.Errorf("exclude: %w", err)
			}
			matches = func(path string) bool { found, _ := compiled.Search(path); return found != nil }
		} else if strings.Contains(pattern, "*") {
			matches = func(path string) bool { return target.Glob(pattern, path) }
		}
		w.excludes = append(w.excludes, matches)
	}
	return nil
}
