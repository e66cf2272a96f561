package fileclient

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"brine/internal/hashes"
	"brine/internal/web"
)

// SumQuery asks what checksum a source should have.
type SumQuery struct {
	// Hash is the source_hash argument: a checksum, type=checksum, or the address of a file of checksums.
	Hash string
	// The line of such a file is chosen by HashName, else by Destination, else by Source.
	HashName, Destination, Source string
	Saltenv                       string
	Insecure                      bool
}

// SourceSum answers a query.
func (c *Client) SourceSum(ctx context.Context, q SumQuery) (Sum, error) {
	if scheme(q.Hash) == "" && !filepath.IsAbs(q.Hash) {
		return ParseSum(q.Hash)
	}
	listing, err := c.Read(ctx, Source{URL: q.Hash, Saltenv: q.Saltenv, Insecure: q.Insecure})
	if errors.Is(err, fs.ErrNotExist) {
		return Sum{}, fmt.Errorf("Source hash file %s not found", web.Redact(q.Hash))
	} else if err != nil {
		return Sum{}, err
	}
	if sum := q.findIn(string(listing)); sum != (Sum{}) {
		return sum, nil
	}
	return Sum{}, invalidSum(q.Hash)
}

func invalidSum(text string) error {
	return fmt.Errorf("Source hash %s format is invalid. Give a checksum in hex, TYPE=CHECKSUM, or the address of a file that holds one. The types are %s.",
		web.Redact(text), strings.Join(hashes.HashTypes(), ", "))
}

// sumOf takes digits for a checksum of the type that has so many.
func sumOf(digits string) Sum {
	digits = strings.ToLower(digits)
	kind := map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}[len(digits)]
	if kind == "" || strings.Trim(digits, "0123456789abcdef") != "" {
		return Sum{}
	}
	return Sum{kind, digits}
}

// ParseSum reads a checksum, with or without its type and an equals sign before it.
func ParseSum(text string) (Sum, error) {
	kind, digits, typed := strings.Cut(text, "=")
	if !typed {
		digits = text
	}
	kind, sum := strings.TrimSpace(kind), sumOf(strings.TrimSpace(digits))
	switch {
	case sum == Sum{}:
		return sum, invalidSum(text)
	case typed && kind != sum.Type:
		return Sum{}, fmt.Errorf("Invalid length (%d) for hash type '%s'. Either remove the hash type and simply use '%s' as the source_hash, or change the hash type to '%s'",
			len(sum.Hex), kind, sum.Hex, sum.Type)
	}
	return sum, nil
}

// findIn picks from a file of checksums. If no line names the file, the first checksum stands.
func (q SumQuery) findIn(listing string) Sum {
	sourcePath := q.Source
	if parsed, err := url.Parse(q.Source); err == nil {
		sourcePath = parsed.Host + parsed.Path
	}
	wanted := [][2]string{{q.HashName, q.HashName}, {q.Destination, filepath.Base(q.Destination)}, {q.Source, path.Base(sourcePath)}}
	best, bestRank := Sum{}, len(wanted)+1
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(listing, "\ufeff"), "\r", "\n")) {
		line = strings.TrimSpace(line)
		sum, rank := firstSum(line), 0
		for rank < len(wanted) && !mentions(line, wanted[rank][0], wanted[rank][1], rank > 0) {
			rank++
		}
		if sum != (Sum{}) && rank < bestRank {
			best, bestRank = sum, rank
		}
	}
	return best
}

func firstSum(line string) Sum {
	for word := range strings.FieldsFuncSeq(line, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if sum := sumOf(word); sum != (Sum{}) {
			return sum
		}
	}
	return Sum{}
}

// mentions knows the lines of sha256sum, of BSD's tools, and those that put the name first.
func mentions(line, name, base string, inAnyFolder bool) bool {
	separators := " \t*"
	if inAnyFolder {
		separators += `/\`
	}
	before, ends := strings.CutSuffix(line, base)
	return name != "" && (ends && strings.TrimRight(before, separators) != before ||
		strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"\t") || strings.Contains(line, "("+base+")"))
}
