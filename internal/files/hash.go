package files

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"sync"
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
	h := newHash(s.sources.HashType)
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

func newHash(name string) hash.Hash {
	switch name {
	case "md5":
		return md5.New()
	case "sha1":
		return sha1.New()
	case "sha224":
		return sha256.New224()
	case "sha384":
		return sha512.New384()
	case "sha512":
		return sha512.New()
	}
	return sha256.New()
}
