// Package stockcache reads the minion data cache of a stock master, in Salt 3008's layout or the earlier one.
package stockcache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Read reads a minion's grains or pillar from a stock master's cache, if they were written after a time.
func Read(cacheDir, bank, id string, after time.Time) (*value.Dict, time.Time, error) {
	own := filepath.Join(cacheDir, bank, id+".p")
	path, info, err := Newest(own, filepath.Join(cacheDir, "minions", id, "data.p"))
	if info == nil || !info.ModTime().After(after) {
		return nil, after, err
	}
	data, err := ReadFile(path, info)
	if path != own {
		data = data.Dict(bank)
	}
	return data, info.ModTime(), err
}

// ReadFile decodes one file of the cache, which info describes.
func ReadFile(path string, info fs.FileInfo) (*value.Dict, error) {
	if info.Size() > event.MaxMessageBytes {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, event.MaxMessageBytes)
	}
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, err := value.UnpackDict(packed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Newest returns the most recently written of the files that exist; newest is nil if none does.
func Newest(candidates ...string) (path string, newest fs.FileInfo, _ error) {
	for _, candidate := range candidates {
		info, err := os.Stat(candidate)
		if errors.Is(err, fs.ErrPermission) {
			return "", nil, err
		}
		if err == nil && (newest == nil || info.ModTime().After(newest.ModTime())) {
			path, newest = candidate, info
		}
	}
	return path, newest, nil
}

// RanLast reports whether the master that started last on these folders was a stock one.
func RanLast(cacheDir, sockDir string) bool {
	if marker, err := os.Stat(filepath.Join(sockDir, event.RunningMarker)); err == nil {
		return !marker.Mode().IsRegular()
	}
	// A start writes a secret for local commands: Salt's is padded base64, and brine's is hexadecimal.
	// Salt 3008 adopts one that it finds, but it soon writes an index of its files, which brine never does.
	index := filepath.Join(cacheDir, "roots", "mtime_map")
	traces := []string{index}
	secrets, _ := fs.Glob(os.DirFS(cacheDir), ".*_key")
	for _, name := range secrets {
		traces = append(traces, filepath.Join(cacheDir, name))
	}
	path, _, _ := Newest(traces...)
	if path == index {
		return true
	}
	secret, _ := os.ReadFile(path) // who cannot read it cannot read a history either
	return bytes.HasSuffix(secret, []byte("="))
}
