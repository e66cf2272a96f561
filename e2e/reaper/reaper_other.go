//go:build !linux

package reaper

// Supervise does nothing here: only Linux hands orphans to an ancestor.
func Supervise() {}
