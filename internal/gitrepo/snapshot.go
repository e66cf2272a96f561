package gitrepo

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	// MaxFileSize bounds one file, since it is unpacked in memory.
	MaxFileSize = 512 << 20
	// When a cache is full it is emptied.
	maxCachedBytes = 64 << 20
	maxCachedTrees = 64
	minShortHash   = 4
)

// Snapshot is the branches and tags of a remote at one fetch. It never changes.
type Snapshot struct {
	refs  refs
	blobs *blobCache
	dir   string

	mu      sync.Mutex
	storage *filesystem.Storage
	trees   map[plumbing.Hash]*Tree
}

func (r *Repo) newSnapshot(latest refs) *Snapshot {
	return &Snapshot{refs: latest, blobs: &r.blobs, dir: r.dir, storage: openStorage(r.dir), trees: map[plumbing.Hash]*Tree{}}
}

// persist repeats a read that failed, since a merge may have moved its objects to a pack
// that the storage has not seen. The caller holds the lock.
func persist[T any](s *Snapshot, read func(plumbing.Hash) (T, error), hash plumbing.Hash) (T, error) {
	const retries = 2 // the first can meet the merge half way through its deleting
	result, err := read(hash)
	for range retries {
		if err != nil {
			s.storage = openStorage(s.dir)
			result, err = read(hash)
		}
	}
	return result, err
}

func refPrefix(kind string) string {
	if kind == "tag" {
		return "refs/tags/"
	}
	return "refs/remotes/origin/"
}

// Names lists the refs of the given kinds, "branch" and "tag", in no order.
func (s *Snapshot) Names(kinds []string) []string {
	var names []string
	for ref := range s.refs {
		for _, kind := range kinds {
			if name, ok := strings.CutPrefix(ref, refPrefix(kind)); ok && kind != "sha" {
				names = append(names, name)
			}
		}
	}
	return names
}

// Tree returns the files of the first of names to be a "branch", "tag" or
// "sha", whichever kinds allows. If none is, the error is fs.ErrNotExist.
func (s *Snapshot) Tree(kinds []string, names ...string) (*Tree, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		for _, kind := range kinds {
			hash, ok := s.refs[refPrefix(kind)+name]
			if kind == "sha" {
				hash, ok = s.findCommit(name)
			}
			if ok {
				return s.tree(hash)
			}
		}
	}
	return nil, fs.ErrNotExist
}

// IsHash reports whether name could be the id of a commit, or the start of one.
func IsHash(name string) bool {
	return len(name) >= minShortHash && len(name) <= 40 && strings.Trim(name, "0123456789abcdef") == ""
}

func (s *Snapshot) findCommit(name string) (plumbing.Hash, bool) {
	if !IsHash(name) {
		return plumbing.ZeroHash, false
	}
	prefix, _ := hex.DecodeString(name[:len(name)&^1])
	hashes, _ := s.storage.HashesWithPrefix(prefix)
	hashes = slices.DeleteFunc(hashes, func(hash plumbing.Hash) bool {
		found, err := persist(s, s.object, hash)
		return err != nil || found.Type() != plumbing.CommitObject || !strings.HasPrefix(hash.String(), name)
	})
	if hashes = slices.Compact(hashes); len(hashes) != 1 {
		return plumbing.ZeroHash, false
	}
	return hashes[0], true
}

func (s *Snapshot) tree(hash plumbing.Hash) (*Tree, error) {
	if tree := s.trees[hash]; tree != nil {
		return tree, nil
	}
	tree, err := persist(s, s.readTree, hash)
	if err != nil {
		return nil, damaged(hash, err)
	}
	if len(s.trees) >= maxCachedTrees {
		clear(s.trees)
	}
	s.trees[hash] = tree
	return tree, nil
}

// damaged hides the cause from errors.Is, so that a lost pack is not taken for an absent file.
func damaged(hash plumbing.Hash, cause error) error {
	return errors.New("reading git object " + hash.String() + ": " + cause.Error())
}

func (s *Snapshot) object(hash plumbing.Hash) (object.Object, error) {
	return object.GetObject(s.storage, hash)
}

func (s *Snapshot) readTree(hash plumbing.Hash) (*Tree, error) {
	found, err := s.object(hash)
	if err != nil {
		return nil, err
	}
	switch found := found.(type) {
	case *object.Tag:
		return s.readTree(found.Target)
	case *object.Commit:
		tree := &Tree{Commit: hash.String(), snapshot: s, entries: map[string]entry{}}
		return tree, tree.index("", found.TreeHash)
	}
	return nil, errors.New("it is not a commit")
}

func (s *Snapshot) read(hash plumbing.Hash) ([]byte, error) {
	if data, ok := s.blobs.get(hash); ok {
		return data, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := persist(s, s.unpack, hash)
	if err != nil {
		return nil, damaged(hash, err)
	}
	s.blobs.put(hash, data)
	return data, nil
}

func (s *Snapshot) unpack(hash plumbing.Hash) ([]byte, error) {
	if size, err := s.storage.EncodedObjectSize(hash); err == nil && size > MaxFileSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxFileSize>>20)
	}
	blob, err := object.GetBlob(s.storage, hash)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data := make([]byte, blob.Size)
	_, err = io.ReadFull(reader, data)
	return data, err
}

// blobCache holds unpacked files by their id, so its content is never out of date.
type blobCache struct {
	mu    sync.RWMutex
	data  map[plumbing.Hash][]byte
	bytes int
}

func (c *blobCache) get(hash plumbing.Hash) ([]byte, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	data, ok := c.data[hash]
	return data, ok
}

func (c *blobCache) put(hash plumbing.Hash, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += len(data); c.data == nil || c.bytes > maxCachedBytes {
		c.data, c.bytes = map[plumbing.Hash][]byte{}, len(data)
	}
	c.data[hash] = data
}
