package safefile

import "io/fs"

// Node is a pipe or a device.
type Node struct {
	Kind         fs.FileMode
	Major, Minor uint32
}
