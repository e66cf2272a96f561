package tool

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// ReadText reads a configuration file without its byte order mark and carriage returns. A missing file is empty.
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\ufeff")), err
}
