package descriptors

// Limit is 0, since Windows has none that a process meets.
func Limit() uint64 { return 0 }
