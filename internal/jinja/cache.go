package jinja

import (
	"container/list"
	"sync"

	"brine/internal/jinja/syntax"
)

// CacheBytes bounds a Cache. Past it, the least recently used templates go.
const CacheBytes = 32 << 20

// tokenBytes is about what one token adds to a tree.
const tokenBytes = 48

// Cache keeps parsed templates by their content, so it is never stale. It is
// safe for concurrent use. The zero Cache is ready; a nil *Cache keeps nothing.
type Cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*list.Element
	recent  list.List // of *cacheEntry, newest first
	bytes   int
}

type cacheKey struct {
	source  string
	options syntax.Options
}

type cacheEntry struct {
	key   cacheKey
	tree  *syntax.Tree
	bytes int
}

func weight(source string, tree *syntax.Tree) int { return 512 + len(source) + tokenBytes*tree.Tokens }

func (c *Cache) parse(source string, options syntax.Options) (*syntax.Tree, error) {
	if c == nil {
		return syntax.Parse(source, options)
	}
	key := cacheKey{source, options}
	if tree := c.find(key); tree != nil {
		return tree, nil
	}
	tree, err := syntax.Parse(source, options)
	if err == nil {
		c.add(&cacheEntry{key, tree, weight(source, tree)})
	}
	return tree, err
}

func (c *Cache) find(key cacheKey) *syntax.Tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cacheEntry).tree
}

func (c *Cache) add(entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.bytes > CacheBytes || c.entries[entry.key] != nil {
		return
	}
	if c.entries == nil {
		c.entries = map[cacheKey]*list.Element{}
	}
	c.entries[entry.key] = c.recent.PushFront(entry)
	for c.bytes += entry.bytes; c.bytes > CacheBytes; {
		oldest := c.recent.Remove(c.recent.Back()).(*cacheEntry)
		delete(c.entries, oldest.key)
		c.bytes -= oldest.bytes
	}
}
