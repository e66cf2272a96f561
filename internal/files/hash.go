package files

import (
	"encoding/hex"
	"io"
	"sync"

	"brine/internal/hashes"
)

// A full cache is emptied.
const maxCachedHashes = 50_000

// hashCache keeps digests by File.version.
type hashCache struct {
	mu      sync.Mutex
	digests map[string]string
}

// Hash returns the digest of a file in hex, by the hash_type setting.
func (s *Server) Hash(file *File) (string, error) {
	if digest := s.hashes.get(file.version); digest != "" {
		return digest, nil
	}
	opened, err := file.open()
	if err != nil {
		return "", err
	}
	defer opened.Close()
	h, _ := hashes.New(s.sources.HashType)
	if _, err := io.Copy(h, opened); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(h.Sum(nil))
	if file.version != "" {
		s.hashes.put(file.version, digest)
	}
	return digest, nil
}

func (c *hashCache) get(version string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.digests[version]
}

func (c *hashCache) put(version, digest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.digests == nil || len(c.digests) >= maxCachedHashes {
		c.digests = map[string]string{}
	}
	c.digests[version] = digest
}
