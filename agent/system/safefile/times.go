package safefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// SetTimes sets when a file was last read and changed.
func SetTimes(path string, accessed, modified time.Time) error {
	place, err := Locate(path, true)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.named(place.Dir.Chtimes(place.Name, accessed, modified))
}

// Touch is SetTimes, and creates an empty file if there is none.
func Touch(ctx context.Context, path string, accessed, modified time.Time) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := Replace(path, nil, Defaults(ctx)); err != nil {
			return err
		}
	}
	return SetTimes(path, accessed, modified)
}
