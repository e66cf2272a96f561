package master

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/value"
)

const maxUploadDepth = 128

// takeUpload stores one piece of a file that a minion pushes, in that minion's own folder.
func (m *Master) takeUpload(id string, load *value.Dict) (value.Value, error) {
	if err := m.storeUpload(id, load); err != nil {
		return m.refuse(id, fmt.Errorf("cp.push: %w", err))
	}
	return value.Bool(true), nil
}

func (m *Master) storeUpload(id string, load *value.Dict) error {
	limit, parts, data := m.config.Current().Peers.UploadBytes, value.Strings(load.Get("path")), load.Str("data")
	offset, hasOffset := load.Get("loc").(value.Int)
	switch {
	case limit == 0:
		return errors.New("file_recv is off")
	case len(parts) == 0 || len(parts) > maxUploadDepth || slices.ContainsFunc(parts, isNoFileName):
		return fmt.Errorf("%q is not a list of up to %d plain names", clip(value.Repr(load.Get("path"))), maxUploadDepth)
	case !hasOffset || offset < 0:
		return errors.New("the piece has no place in its file")
	case load.Int("size") > limit || int64(offset) > limit-int64(len(data)):
		return fmt.Errorf("the file is over file_recv_max_size, which is %d bytes", limit)
	}
	folder := filepath.Join(m.config.CacheDir, "minions", id, "files")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return storePiece(root, filepath.Join(parts...), int64(offset), load.Int("size"), data)
}

// storePiece gathers a file under another name until it has the size that was announced, so that
// a push which fails leaves the last whole copy. A file that grew as it was read goes on in place.
func storePiece(root *os.Root, path string, offset, size int64, data string) error {
	draft := filepath.Join(filepath.Dir(path), fmt.Sprintf(".brine-%x", sha256.Sum256([]byte(path))))
	last := offset+int64(len(data)) >= size
	if _, err := root.Lstat(draft); offset > 0 && offset >= size && err != nil {
		return writePiece(root, path, offset, data, true)
	}
	err := writePiece(root, draft, offset, data, last)
	if err == nil && last {
		err = root.Rename(draft, path)
	}
	if err != nil {
		_ = root.Remove(draft) // it may be what fills the disk
		return fmt.Errorf("%q: %w", clip(path), err)
	}
	return nil
}

func isNoFileName(name string) bool {
	return name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00"+string(filepath.Separator))
}

func writePiece(root *os.Root, path string, offset int64, data string, sync bool) error {
	flags := os.O_WRONLY
	if offset == 0 {
		flags |= os.O_CREATE | os.O_TRUNC
		if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	file, err := root.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && offset > info.Size() {
		err = fmt.Errorf("the pieces before byte %d are missing", offset)
	}
	if err == nil {
		_, err = file.WriteAt([]byte(data), offset)
	}
	if err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
