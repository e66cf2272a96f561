package gitrepo

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"brine/internal/atomicfile"
)

const (
	refsFile      = "refs.json"
	refsVersion   = 1
	deltaCacheMax = 8 * cache.MiByte
)

// refs maps local names, such as refs/remotes/origin/main, to objects.
type refs map[string]plumbing.Hash

type savedRefs struct {
	Version int               `json:"version"`
	Fetched time.Time         `json:"fetched"`
	Refs    map[string]string `json:"refs"`
}

// openStorage reads the repository in dir. The result is not safe for concurrent use.
func openStorage(dir string) *filesystem.Storage {
	return filesystem.NewStorage(osfs.New(dir), cache.NewObjectLRU(deltaCacheMax))
}

func saveRefs(dir string, latest refs, fetched time.Time) error {
	saved := savedRefs{Version: refsVersion, Fetched: fetched.UTC(), Refs: map[string]string{}}
	for name, hash := range latest {
		saved.Refs[name] = hash.String()
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, refsFile), data, 0o600)
}

func loadRefs(dir string) (refs, time.Time, error) {
	data, err := os.ReadFile(filepath.Join(dir, refsFile))
	if err != nil {
		return nil, time.Time{}, err
	}
	var saved savedRefs
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, time.Time{}, err
	}
	if saved.Version != refsVersion {
		return nil, time.Time{}, fmt.Errorf("%s has version %d, and this brine reads version %d", refsFile, saved.Version, refsVersion)
	}
	loaded := refs{}
	for name, hash := range saved.Refs {
		loaded[name] = plumbing.NewHash(hash)
	}
	return loaded, saved.Fetched, nil
}

// removeAbandonedPacks deletes what broken fetches left, once no other process can still be writing it.
func removeAbandonedPacks(dir string) {
	partial, _ := filepath.Glob(filepath.Join(dir, "objects", "pack", "tmp_pack_*"))
	for _, path := range partial {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > fetchTimeout {
			_ = os.Remove(path)
		}
	}
}

// syncPacks makes new objects durable before any saved ref names them.
func syncPacks(dir string) error {
	packs := filepath.Join(dir, "objects", "pack")
	entries, err := os.ReadDir(packs)
	for _, entry := range entries {
		if f, err := os.Open(filepath.Join(packs, entry.Name())); err == nil {
			_ = f.Sync() // not every system can sync a file that is open for reading
			_ = f.Close()
		}
	}
	atomicfile.SyncDir(packs)
	return err
}
