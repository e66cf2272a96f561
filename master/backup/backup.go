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

// steadyKeys reads the keys until two readings agree, since accepting a key moves it between folders.
func steadyKeys(ctx context.Context, dir string) (map[string]string, error) {
	const readings = 50
	var last map[string]string
	for range readings {
		keys, err := readKeys(dir)
		if err != nil || last != nil && maps.Equal(keys, last) {
			return keys, err
		}
		if last = keys; ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("the keys in %s kept changing through %d readings", dir, readings)
}

func readKeys(dir string) (map[string]string, error) {
	keys, root := map[string]string{}, os.DirFS(dir)
	var read func(folder string, depth int) error
	read = func(folder string, depth int) error {
		const deepest = 8 // links are followed, and may loop
		entries, err := fs.ReadDir(root, folder)
		if depth > deepest {
			err = fmt.Errorf("%s is nested more than %d folders deep", folder, deepest)
		}
		for i := 0; err == nil && i < len(entries); i++ {
			name := strings.TrimPrefix(folder+"/"+entries[i].Name(), "./")
			if isOwn(name) {
				continue
			}
			var info fs.FileInfo
			var content []byte
			if info, err = fs.Stat(root, name); err == nil && info.IsDir() {
				err = read(name, depth+1)
			} else if err == nil && info.Mode().IsRegular() {
				if content, err = fs.ReadFile(root, name); err == nil {
					keys[name] = string(content)
				}
			}
			if errors.Is(err, fs.ErrNotExist) {
				err = nil // it has just moved, and the next reading will differ
			}
		}
		return err
	}
	if err := read(".", 0); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return keys, nil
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
