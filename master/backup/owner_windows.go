package backup

import "io/fs"

// owner is what os.Geteuid gives here, where no master runs.
func owner(fs.FileInfo) int { return -1 }
