package gitrepo

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/revlist"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// local reads a repository on this machine directly, where the library would start git.
type local struct {
	storage *filesystem.Storage
	pipe    *io.PipeReader
	packing sync.WaitGroup
}

func openLocal(path string) (upstream, error) {
	for _, dir := range []string{filepath.Join(path, ".git"), path, path + ".git"} {
		if _, err := os.Stat(filepath.Join(dir, "objects")); err == nil {
			return &local{storage: openStorage(dir)}, nil
		} else if os.IsPermission(err) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s is not a git repository", path)
}

func (l *local) refs(context.Context) (refs, error) {
	all, err := l.storage.IterReferences()
	if err != nil {
		return nil, err
	}
	offered := refs{}
	return offered, all.ForEach(func(ref *plumbing.Reference) error {
		// A name ending in .lock is git's, in the middle of a commit.
		if ref.Type() == plumbing.HashReference && filepath.Ext(ref.Name().String()) != ".lock" {
			offered[ref.Name().String()] = ref.Hash()
		}
		return nil
	})
}

func (l *local) pack(ctx context.Context, wants, haves []plumbing.Hash) (io.Reader, error) {
	haves = slices.DeleteFunc(haves, func(hash plumbing.Hash) bool { return l.storage.HasEncodedObject(hash) != nil })
	objects, err := revlist.Objects(l.storage, wants, haves)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	l.pipe = reader
	l.packing.Go(func() {
		defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
		_, err := packfile.NewEncoder(writer, l.storage, false).Encode(objects, 0)
		writer.CloseWithError(err)
	})
	return reader, nil
}

func (l *local) Close() error {
	if l.pipe != nil {
		_ = l.pipe.Close()
	}
	l.packing.Wait()
	return l.storage.Close()
}
