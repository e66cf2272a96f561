package agent

import (
	"path/filepath"

	"brine/internal/config"
	"brine/internal/winacl"
)

// protectFolders keeps ordinary users from the keys, the outbox and the cache, which would inherit their right to read.
// Salt's own root is closed whole, as Salt does it. Any other may hold what is not the minion's.
func protectFolders(c *config.Minion) error {
	folders := []string{c.PKIDir, c.CacheDir}
	if c.Dir == config.DefaultDir && filepath.Dir(config.DefaultRoot) != config.DefaultRoot && winacl.IsAdministrator() {
		folders = append([]string{config.DefaultRoot}, folders...)
	}
	for _, folder := range folders {
		if err := winacl.Restrict(folder); err != nil {
			return err
		}
	}
	return nil
}
