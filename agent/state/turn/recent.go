package turn

import (
	"os"
	"path/filepath"
	"time"
)

// Recent reports whether a run is going on, or ended within the last moment.
func Recent(cacheDir string, moment time.Duration) bool {
	holders, _ := Holders(cacheDir) // runs that cannot be seen cannot be allowed for
	// The folder changes as each run comes and goes.
	folder, err := os.Stat(filepath.Join(cacheDir, folderName))
	return len(holders) > 0 || err == nil && time.Since(folder.ModTime()).Abs() < moment
}
