package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/stockcache"
	"brine/internal/value"
)

// stockCache reads a stock master's minion data cache. Salt 3008 keeps
// pillar/<id>.p and pillar/<id>:<pillarenv>.p; earlier releases keep
// minions/<id>/data.p. An upgraded master has both.
type stockCache struct {
	dir        string
	superseded time.Time // files no newer than this are left alone
	envs       []string  // each pillarenv that has a file
	read       map[cacheKey]cacheState
}

type cacheKey struct{ minion, env string }

type cacheState struct {
	modified time.Time
	size     int64
	digest   string
}

// minions lists the ids that have a file in either layout.
func (c *stockCache) minions() ([]string, error) {
	var ids []string
	for _, folder := range []string{"minions", "pillar"} {
		entries, err := os.ReadDir(filepath.Join(c.dir, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if folder == "minions" {
				ids = append(ids, entry.Name())
			} else if name, ok := strings.CutSuffix(entry.Name(), ".p"); ok {
				ids = append(ids, c.splitEnv(name))
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// splitEnv notes the pillarenv in a file's name, and returns the id. An id may
// hold a colon too, and then has grains under that very name.
func (c *stockCache) splitEnv(name string) string {
	colon := strings.LastIndexByte(name, ':')
	if colon < 0 || exists(filepath.Join(c.dir, "grains", name+".p")) {
		return name
	}
	if env := name[colon+1:]; !slices.Contains(c.envs, env) {
		c.envs = append(c.envs, env)
	}
	return name[:colon]
}

// distrust has the minion's files read again, even if their time and size are the same.
func (c *stockCache) distrust(id string) {
	for _, env := range append([]string{""}, c.envs...) {
		if state, found := c.read[cacheKey{id, env}]; found {
			c.read[cacheKey{id, env}] = cacheState{digest: state.digest}
		}
	}
}

// changed returns the minion's pillars that differ from when they were last read.
func (c *stockCache) changed(id string) (pillars []Pillar, failure error) {
	for _, env := range append([]string{""}, c.envs...) {
		p, found, err := c.load(cacheKey{id, env})
		if err != nil {
			failure = err
		} else if found {
			pillars = append(pillars, p)
		}
	}
	return pillars, failure
}

func (c *stockCache) load(key cacheKey) (_ Pillar, found bool, _ error) {
	path, info, err := c.newestFile(key)
	before := c.read[key]
	if info == nil || !info.ModTime().After(c.superseded) || info.ModTime().Equal(before.modified) && info.Size() == before.size {
		return Pillar{}, false, err
	}
	data, err := stockcache.ReadFile(path, info)
	if err != nil {
		return Pillar{}, false, err
	}
	if filepath.Dir(path) != filepath.Join(c.dir, "pillar") {
		if data = data.Dict("pillar"); data == nil {
			return Pillar{}, false, nil
		}
	}
	digest := value.Digest(data)
	c.read[key] = cacheState{info.ModTime(), info.Size(), digest}
	return Pillar{Minion: key.minion, Env: key.env, Compiled: info.ModTime(), Digest: digest, Data: data}, digest != before.digest, nil
}

func (c *stockCache) newestFile(key cacheKey) (string, fs.FileInfo, error) {
	if key.env != "" {
		return stockcache.Newest(filepath.Join(c.dir, "pillar", key.minion+":"+key.env+".p"))
	}
	return stockcache.Newest(filepath.Join(c.dir, "pillar", key.minion+".p"), filepath.Join(c.dir, "minions", key.minion, "data.p"))
}
