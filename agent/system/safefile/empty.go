package safefile

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// EmptyDirs parts top, and with recursive the folders below it, into those that can be removed in
// the order given and those that would still hold something. It passes over any that changed after until.
func EmptyDirs(ctx context.Context, top string, recursive bool, until time.Time) (empty, full []string, err error) {
	top = filepath.Clean(top)
	info, err := os.Stat(top)
	if err != nil {
		return nil, nil, err
	}
	var due []string
	holds := map[string]int{}
	if !info.ModTime().After(until) {
		due = append(due, top)
	}
	err = Walk(ctx, top, func(entry Entry) error {
		if holds[filepath.Dir(entry.Path)]++; !recursive {
			return filepath.SkipDir
		}
		if entry.Info.IsDir() && !entry.Info.ModTime().After(until) {
			due = append(due, entry.Path)
		}
		return nil
	})
	for _, dir := range slices.Backward(due) {
		if holds[dir] > 0 {
			full = append(full, dir)
			continue
		}
		empty = append(empty, dir)
		holds[filepath.Dir(dir)]--
	}
	return empty, full, err
}

// RemoveEmpty removes a folder that holds nothing.
func RemoveEmpty(path string) error {
	place, err := Locate(path, false)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.named(place.Dir.Remove(place.Name))
}
