package jinja

import (
	"strconv"
	"strings"
	"testing"

	"brine/internal/jinja/syntax"
)

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	var cache Cache
	parse := func(source string, options syntax.Options) *syntax.Tree {
		tree, err := cache.parse(source, options)
		if err != nil {
			t.Fatal(err)
		}
		return tree
	}
	busy, idle := parse("busy", syntax.Options{}), parse("idle", syntax.Options{})
	if parse("busy", syntax.Options{TrimBlocks: true}) == busy {
		t.Error("a tree was shared between different options")
	}
	for i := range 10 {
		parse(strconv.Itoa(i)+strings.Repeat("x", CacheBytes/8), syntax.Options{})
		if parse("busy", syntax.Options{}) != busy || cache.bytes > CacheBytes {
			t.Fatalf("after %d large templates the busy one is gone, or the cache is too large: %d bytes", i+1, cache.bytes)
		}
	}
	if parse("idle", syntax.Options{}) == idle {
		t.Error("the idle template was kept")
	}
}
