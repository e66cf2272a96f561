// Package platform holds what differs between the systems that brine runs on: names, line ends, and what each lacks.
package platform

import (
	"runtime"
	"strings"
)

// System is a value of GOOS.
type System string

// The systems that brine is built for, and the one that this program runs on.
const (
	Linux   System = "linux"
	Windows System = "windows"
	MacOS   System = "darwin"

	This = System(runtime.GOOS)
)

// IsWindows is a constant, so that other systems compile none of what it guards.
const IsWindows = This == Windows

func (s System) String() string {
	switch s {
	case Linux:
		return "Linux"
	case Windows:
		return "Windows"
	case MacOS:
		return "macOS"
	}
	return string(s)
}

// Newline is Python's os.linesep.
func (s System) Newline() string {
	if s == Windows {
		return "\r\n"
	}
	return "\n"
}

// Lines gives text the line ends of Windows there, and leaves it as it is elsewhere.
func (s System) Lines(text string) string {
	if s == Windows {
		return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}
	return text
}

// Fold is the spelling under which the system tells one name from another.
func (s System) Fold(name string) string {
	if s == Windows {
		return strings.ToLower(name)
	}
	return name
}
