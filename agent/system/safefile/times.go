package safefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"brine/internal/value"
)

// Moment reads seconds since 1970, and takes None for now.
func Moment(given value.Value, now time.Time) time.Time {
	seconds, ok := value.AsFloat(given)
	if !ok {
		return now
	}
	return time.UnixMicro(int64(seconds * 1e6))
}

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
