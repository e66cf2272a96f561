package master

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"brine/internal/config"
	"brine/internal/value"
)

// Salt's own salt command gives up unless it finds its job in Salt's job cache.
// These files serve that alone, and are written only for jobs that it publishes.

const ownJobMarker = ".brine"

func prepareJobCache(cacheDir string) error {
	return errors.Join(os.MkdirAll(filepath.Join(cacheDir, "jobs"), 0o700), os.MkdirAll(filepath.Join(cacheDir, "proc"), 0o700))
}

func writeJobCache(master *config.Master, job *value.Dict, minions []string) error {
	sum := sha256.Sum256([]byte(job.Str("jid")))
	name := hex.EncodeToString(sum[:])
	dir := filepath.Join(master.CacheDir, "jobs", name[:2], name[2:])
	load, loadErr := value.Pack(job)
	listed, listErr := value.Pack(value.FromStrings(minions))
	err := errors.Join(loadErr, listErr, os.MkdirAll(dir, 0o700))
	for file, content := range map[string][]byte{"jid": []byte(job.Str("jid")), ".load.p": load, ".minions.p": listed, ownJobMarker: nil} {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, file), content, 0o600)
		}
	}
	return err
}

// pruneJobCache leaves alone the jobs of a stock master that ran here before.
func pruneJobCache(cacheDir string, before time.Time) error {
	markers, err := fs.Glob(os.DirFS(cacheDir), "jobs/*/*/"+ownJobMarker)
	for _, marker := range markers {
		marker = filepath.Join(cacheDir, marker)
		if info, statErr := os.Stat(marker); statErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.RemoveAll(filepath.Dir(marker)))
		}
	}
	return err
}
