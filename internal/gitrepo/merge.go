package gitrepo

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	// Each fetch that brings commits adds a pack, and each fetch and revision reads every
	// pack's index. So this many packs of up to smallPack bytes are merged into one.
	packsToMerge = 16
	smallPack    = 2 << 20
	deltaWindow  = 10
)

func packPath(dir string, pack plumbing.Hash, extension string) string {
	return filepath.Join(dir, "objects", "pack", fmt.Sprintf("pack-%s.%s", pack, extension))
}

// mergePacks keeps every object, so whatever revision a reader holds, in any process, stays whole.
func mergePacks(dir string) error {
	storage := openStorage(dir)
	defer storage.Close()
	packs, err := storage.ObjectPacks()
	packs = slices.DeleteFunc(packs, func(pack plumbing.Hash) bool {
		info, err := os.Stat(packPath(dir, pack, "pack"))
		return err != nil || info.Size() > smallPack
	})
	if err != nil || len(packs) < packsToMerge {
		return err
	}
	packs = packs[:packsToMerge]
	var objects []plumbing.Hash
	for _, pack := range packs {
		if objects, err = appendObjects(objects, packPath(dir, pack, "idx")); err != nil {
			return err
		}
	}
	plumbing.HashesSort(objects)
	merged, err := writePack(storage, slices.Compact(objects))
	if err = errors.Join(err, syncPacks(dir)); err != nil {
		return err
	}
	for _, pack := range packs {
		if pack != merged {
			err = errors.Join(err, storage.DeleteOldObjectPackAndIndex(pack, time.Time{}))
		}
	}
	return err
}

func appendObjects(objects []plumbing.Hash, indexPath string) ([]plumbing.Hash, error) {
	file, err := os.Open(indexPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(file).Decode(index); err != nil {
		return nil, err
	}
	for _, names := range index.Names {
		for name := range slices.Chunk(names, len(plumbing.ZeroHash)) {
			objects = append(objects, plumbing.Hash(name))
		}
	}
	return objects, nil
}

func writePack(storage *filesystem.Storage, objects []plumbing.Hash) (plumbing.Hash, error) {
	file, err := storage.PackfileWriter()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	buffered := bufio.NewWriter(file)
	pack, err := packfile.NewEncoder(buffered, storage, false).Encode(objects, deltaWindow)
	return pack, errors.Join(err, buffered.Flush(), file.Close())
}
