//go:build unix

package agent

import "brine/internal/config"

// protectFolders has nothing to do: each file is made with a mode that keeps others out.
func protectFolders(*config.Minion) error { return nil }
