package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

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
				if content, err = readKey(dir, name); err == nil {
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

// readKey follows a link out of a user's pki_dir only to that user's files, since a restore would hand it the content.
func readKey(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	outside := err != nil
	if outside {
		if file, err = os.Open(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	defer file.Close()
	folder, folderErr := os.Stat(dir)
	key, err := file.Stat()
	if err = errors.Join(err, folderErr); err != nil {
		return nil, err
	}
	if outside && owner(folder) != os.Geteuid() && owner(key) != owner(folder) {
		return nil, fmt.Errorf("%s is behind a link that leads out of this folder, to a file that its owner does not own; make the backup as that user", name)
	}
	return io.ReadAll(file)
}
