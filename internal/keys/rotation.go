package keys

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	"brine/internal/atomicfile"
)

// RotationFile, in the master's cachedir, asks it for a new shared key.
const RotationFile = ".dfn"

// A brine master sees a removal itself and rotates, unless an empty file in its cachedir
// waives that for the id. A waiver that is never used must not spare a later removal.
const (
	waiverPrefix = ".no_rotation."
	waiverLife   = time.Minute
)

// RequestRotation asks a master, stock or brine, for a new shared key.
// A stock master must be able to read the file, so it is given to the master's user.
func RequestRotation(cacheDir, masterID, masterUser string) error {
	path := filepath.Join(cacheDir, RotationFile)
	err := atomicfile.Write(path, []byte(masterID), 0o400)
	if account, unknown := user.Lookup(masterUser); err == nil && unknown == nil && os.Geteuid() == 0 {
		uid, _ := strconv.Atoi(account.Uid) // it is a number wherever there is a root
		err = os.Lchown(path, uid, -1)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // no master has run here, and one makes a new key as it starts
	}
	return err
}

func waiverPath(cacheDir, id string) string {
	return filepath.Join(cacheDir, fmt.Sprintf("%s%x", waiverPrefix, sha256.Sum256([]byte(id))))
}

func waiveRotation(cacheDir, id string) error {
	return atomicfile.Write(waiverPath(cacheDir, id), nil, 0o600)
}

// NeedRotation reports whether the removal of any of these ids calls for a new shared key. It uses up their waivers.
func NeedRotation(cacheDir string, removed []string, now time.Time) (needed bool) {
	for _, id := range removed {
		path := waiverPath(cacheDir, id)
		info, err := os.Stat(path)
		if err != nil || os.Remove(path) != nil || now.Sub(info.ModTime()).Abs() > waiverLife {
			needed = true
		}
	}
	return needed
}

// PruneWaivers removes those that ran out unused, as when the minion was not signed in.
func PruneWaivers(cacheDir string, now time.Time) error {
	names, err := fs.Glob(os.DirFS(cacheDir), waiverPrefix+"*")
	for _, name := range names {
		path := filepath.Join(cacheDir, name)
		if info, statErr := os.Stat(path); statErr == nil && now.Sub(info.ModTime()).Abs() > waiverLife {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
