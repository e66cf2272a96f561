package fileclient

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"brine/internal/hashes"
)

// Sum is a checksum. The zero Sum stands for none.
type Sum struct {
	// Type is a name such as "sha256", and Hex is in lower case.
	Type, Hex string
}

// SumFile returns the checksum of a regular file.
func SumFile(path, hashType string) (Sum, error) {
	h, known := hashes.New(hashType)
	if !known {
		return Sum{}, fmt.Errorf("Invalid hash type: %s", hashType)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return Sum{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return Sum{}, err
	}
	defer file.Close()
	_, err = io.Copy(h, file)
	return Sum{hashType, hex.EncodeToString(h.Sum(nil))}, err
}

// SumBytes returns the checksum of content, by a known type.
func SumBytes(content []byte, hashType string) Sum {
	h, _ := hashes.New(hashType)
	h.Write(content)
	return Sum{hashType, hex.EncodeToString(h.Sum(nil))}
}

// Matches reports whether the file at path has this checksum.
func (s Sum) Matches(path string) bool {
	actual, err := SumFile(path, s.Type)
	return err == nil && actual == s
}
