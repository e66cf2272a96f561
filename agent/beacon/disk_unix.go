//go:build unix

package beacon

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// diskShare is the percentage in use of the room that ordinary users have, as df gives it.
func diskShare(mount string) (float64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(mount, &stat); err != nil {
		return 0, fmt.Errorf("%s: %w", mount, err)
	}
	used := float64(stat.Blocks - stat.Bfree)
	return share(used, used+float64(stat.Bavail)), nil
}
