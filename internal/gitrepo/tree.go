package gitrepo

import (
	"fmt"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	maxEntries   = 1_000_000
	maxLinks     = 40
	maxPathBytes = 4096
)

// Tree is the files of one commit, safe for concurrent use. Submodules are left out.
type Tree struct {
	visited  int // counts a repeated name too, which entries does not
	Commit   string
	snapshot *Snapshot
	entries  map[string]entry
}

type entry struct {
	hash plumbing.Hash
	mode filemode.FileMode
	link string
}

// index adds what is under dir. The caller holds the snapshot's lock.
func (t *Tree) index(dir string, hash plumbing.Hash) error {
	tree, err := object.GetTree(t.snapshot.storage, hash)
	if err != nil {
		return err
	}
	for _, child := range tree.Entries {
		if child.Mode == filemode.Submodule || child.Name == "." || !fs.ValidPath(child.Name) {
			continue
		}
		if t.visited++; t.visited > maxEntries {
			return fmt.Errorf("the commit holds more than %d files", maxEntries)
		}
		name, e := path.Join(dir, child.Name), entry{hash: child.Hash, mode: child.Mode}
		if len(name) > maxPathBytes {
			return fmt.Errorf("the commit holds a path of more than %d bytes", maxPathBytes)
		}
		switch child.Mode {
		case filemode.Dir:
			err = t.index(name, child.Hash)
		case filemode.Symlink:
			var target []byte
			target, err = t.snapshot.unpack(child.Hash)
			e.link = string(target)
		}
		if err != nil {
			return err
		}
		t.entries[name] = e
	}
	return nil
}

// resolve follows links, which may not leave the repository.
func (t *Tree) resolve(name string) (resolved string, found bool) {
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		switch e, ok := t.entries[next]; {
		case next == "." || next == "":
			resolved = ""
		case !ok || path.IsAbs(e.link) || links > maxLinks:
			return "", false
		case e.mode == filemode.Symlink:
			links++
			rest = append(strings.Split(e.link, "/"), rest...)
		default:
			resolved = next
		}
	}
	return resolved, true
}

// View is the folder Root of a tree, appearing at Mountpoint. Either may be empty.
type View struct {
	*Tree
	Root, Mountpoint string
}

// File is a regular file in a commit.
type File struct {
	ID   string // the same for the same content
	Mode uint32 // as git records it, such as 0100644
	// OutsideRoot is set if a link led out of the view, to elsewhere in the repository.
	OutsideRoot bool

	hash     plumbing.Hash
	snapshot *Snapshot
}

// Read returns the content, which the caller must not change.
func (f File) Read() ([]byte, error) { return f.snapshot.read(f.hash) }

func cutDir(name, dir string) (string, bool) {
	if dir == "" {
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// Exists reports whether Root is a folder.
func (v View) Exists() bool {
	root, ok := v.resolve(v.Root)
	return ok && (root == "" || v.entries[root].mode == filemode.Dir)
}

// Find looks up a clean, relative path.
func (v View) Find(name string) (File, bool) {
	name, ok := cutDir(name, v.Mountpoint)
	if !ok {
		return File{}, false
	}
	resolved, _ := v.resolve(path.Join(v.Root, name))
	e := v.entries[resolved]
	if !e.mode.IsFile() {
		return File{}, false
	}
	root, _ := v.resolve(v.Root)
	_, inside := cutDir(resolved, root)
	return File{ID: e.hash.String(), Mode: uint32(e.mode), OutsideRoot: !inside, hash: e.hash, snapshot: v.snapshot}, true
}

// Item is a name in a view.
type Item struct {
	Path  string
	IsDir bool
	Link  string // the target, if it is a link
}

// Items yields everything in the view, in no order.
func (v View) Items() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		if !v.Exists() || v.Mountpoint != "" && !yield(Item{Path: v.Mountpoint, IsDir: true}) {
			return
		}
		root, _ := v.resolve(v.Root)
		for name, e := range v.entries {
			if name, ok := cutDir(name, root); ok && !yield(Item{path.Join(v.Mountpoint, name), e.mode == filemode.Dir, e.link}) {
				return
			}
		}
	}
}
