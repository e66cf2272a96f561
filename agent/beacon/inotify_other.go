//go:build !linux

package beacon

import (
	"errors"

	"brine/internal/value"
)

func inotify(*value.Dict, bool) (watcher, error) {
	return nil, errors.New("the inotify beacon works only on Linux")
}
