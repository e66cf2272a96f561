package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/history"
)

// Restored is the outcome of Restore.
type Restored struct {
	Contents
	SetAside []string // the folders that hold what was there before
}

// place is a folder into which entries are restored. They are unpacked inside it, and so on its
// file system, also where it is a mount point or its parent cannot be written.
type place struct {
	dir, staging string
	replaces     func(name string) bool
}

const (
	stagingPrefix = ".brine-restore"
	asidePrefix   = ".before-restore-"
)

// Restore puts an archive's keys and history in place of the master's own, which are kept aside.
// It changes nothing unless all of the archive is sound and the master is stopped.
func Restore(ctx context.Context, master *config.Master, archive io.Reader, now time.Time) (r Restored, err error) {
	if conn, err := net.Dial("unix", filepath.Join(master.SockDir, event.PubSocket)); err == nil {
		_ = conn.Close()
		return r, errors.New("the master is running; stop it first")
	}
	keys := &place{dir: master.PKIDir, replaces: func(name string) bool { return !isOwn(name) }}
	cache := &place{dir: master.CacheDir, replaces: func(name string) bool {
		return name == historyEntry || name == historyEntry+"-wal" || name == historyEntry+"-shm"
	}}
	for _, p := range []*place{keys, cache} {
		if err = os.MkdirAll(p.dir, 0o700); err == nil {
			p.staging, err = os.MkdirTemp(p.dir, stagingPrefix)
		}
		if err != nil {
			return r, err
		}
		defer os.RemoveAll(p.staging)
	}
	if r.Contents, err = unpack(archive, keys.staging, cache.staging); err != nil {
		return r, fmt.Errorf("nothing was restored: %w", err)
	}
	if r.HistoryBytes > 0 {
		reader, err := history.Open(ctx, history.Path(cache.staging))
		if err != nil {
			return r, fmt.Errorf("nothing was restored: %w", err)
		}
		_ = reader.Close()
	}
	for _, p := range []*place{keys, cache} {
		aside, err := p.swap(now)
		if aside != "" {
			r.SetAside = append(r.SetAside, aside)
		}
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

// isOwn picks the folders that a restore leaves, which are no part of the keys.
func isOwn(name string) bool {
	return strings.HasPrefix(name, stagingPrefix) || strings.HasPrefix(name, asidePrefix)
}

func (p *place) swap(now time.Time) (aside string, err error) {
	old, err := os.ReadDir(p.dir)
	for i := 0; err == nil && i < len(old); i++ {
		name := old[i].Name()
		if !p.replaces(name) {
			continue
		}
		if aside == "" {
			aside, err = os.MkdirTemp(p.dir, asidePrefix+now.UTC().Format("20060102T150405Z-"))
		}
		if err == nil {
			err = os.Rename(filepath.Join(p.dir, name), filepath.Join(aside, name))
		}
	}
	if err != nil {
		return aside, err
	}
	staged, err := os.ReadDir(p.staging)
	for i := 0; err == nil && i < len(staged); i++ {
		err = os.Rename(filepath.Join(p.staging, staged[i].Name()), filepath.Join(p.dir, staged[i].Name()))
	}
	return aside, err
}

func unpack(from io.Reader, keysDir, cacheDir string) (contents Contents, err error) {
	zipped, err := gzip.NewReader(from)
	if err != nil {
		return contents, fmt.Errorf("it is not a backup of brine's: %w", err)
	}
	archive := tar.NewReader(zipped)
	if err := checkFormat(archive); err != nil {
		return contents, err
	}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // the checksum comes last
			return contents, err
		}
		if err != nil {
			return contents, err
		}
		key, isKey := strings.CutPrefix(header.Name, keysPrefix)
		switch {
		case header.Typeflag != tar.TypeReg:
			err = fmt.Errorf("%q is not a plain file", header.Name)
		case header.Name == historyEntry:
			err = create(history.Path(cacheDir), archive)
		case isKey && fs.ValidPath(key) && filepath.IsLocal(key):
			err = create(filepath.Join(keysDir, key), archive)
		default:
			err = fmt.Errorf("%q has no place in a backup", header.Name)
		}
		if contents.count(header.Name, header.Size); err != nil {
			return contents, err
		}
	}
}

func checkFormat(archive *tar.Reader) error {
	if header, err := archive.Next(); err != nil || header.Name != formatEntry {
		return errors.New("it is not a backup of brine's")
	}
	found, err := io.ReadAll(io.LimitReader(archive, 100))
	if err == nil && string(found) != format {
		err = fmt.Errorf("its format is %q, and this brine reads %q", strings.TrimSpace(string(found)), strings.TrimSpace(format))
	}
	return err
}

func create(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
