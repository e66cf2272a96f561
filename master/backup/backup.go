// Package backup copies a master's keys and history into one archive while it runs, and puts them back.
//
// The archive is a gzipped tar. Its first entry is "format", which holds the version. The keys
// follow under "pki/", and then "brine.db" if the master has a history.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/config"
	"brine/internal/history"
	"brine/internal/pki"
)

const (
	formatEntry  = "format"
	format       = "brine backup 1\n"
	keysPrefix   = "pki/"
	historyEntry = "brine.db"
)

// Contents is what an archive holds.
type Contents struct {
	Accepted     int // minions' keys
	HistoryBytes int64
	Salvaged     *history.Salvaged // set by Write if the history is damaged
}

func (c *Contents) count(name string, size int64) {
	if name == historyEntry {
		c.HistoryBytes = size
	} else if strings.HasPrefix(name, keysPrefix+string(pki.Accepted)+"/") {
		c.Accepted++
	}
}

// Write makes an archive at path, which must be free. It appears whole or not at all, for its owner only.
func Write(ctx context.Context, master *config.Master, path string) (contents Contents, err error) {
	if _, err := os.Lstat(path); err == nil {
		return contents, fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	keys, err := steadyKeys(ctx, master.PKIDir)
	if err != nil {
		return contents, err
	}
	if _, found := keys["master.pem"]; !found {
		return contents, fmt.Errorf("%s holds no master.pem, so it is no master's pki_dir", master.PKIDir)
	}
	work, err := os.MkdirTemp(filepath.Dir(path), ".brine-backup")
	if err != nil {
		return contents, err
	}
	defer os.RemoveAll(work)
	snapshot, salvaged, err := snapshotHistory(ctx, history.Path(master.CacheDir), filepath.Join(work, historyEntry))
	if err != nil {
		return contents, err
	}
	if snapshot != nil {
		defer snapshot.Close()
	}
	file, err := os.OpenFile(filepath.Join(work, "archive"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return contents, err
	}
	contents, err = pack(file, keys, snapshot)
	contents.Salvaged = salvaged
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	atomicfile.SyncDir(filepath.Dir(path))
	return contents, err
}

// snapshotHistory returns a copy as of one moment, or nil if there is no history.
func snapshotHistory(ctx context.Context, from, to string) (*os.File, *history.Salvaged, error) {
	salvaged, err := history.Copy(ctx, from, to)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("copying %s: %w", from, err)
	}
	file, err := os.Open(to)
	return file, salvaged, err
}

func pack(out io.Writer, keys map[string]string, snapshot *os.File) (contents Contents, err error) {
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	archive, now := tar.NewWriter(zipped), time.Now()
	add := func(name string, size int64, content io.Reader) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: now})
		}
		if contents.count(name, size); err == nil {
			_, err = io.Copy(archive, content)
		}
	}
	add(formatEntry, int64(len(format)), strings.NewReader(format))
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		add(keysPrefix+name, int64(len(keys[name])), strings.NewReader(keys[name]))
	}
	if snapshot != nil {
		info, statErr := snapshot.Stat()
		if statErr != nil {
			return contents, statErr
		}
		add(historyEntry, info.Size(), snapshot)
	}
	return contents, errors.Join(err, archive.Close(), zipped.Close())
}
