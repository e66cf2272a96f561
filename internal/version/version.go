// Package version says which brine this is, and which Salt it stands in for.
package version

// Brine is set by the Makefile from git.
var Brine = "dev"

// The Salt release whose behaviour brine follows where releases differ.
const (
	SaltMajor = 3008
	SaltMinor = 2
	Salt      = "3008.2"
)

// Describe is the line that --version prints after the program's name.
func Describe() string { return Brine + " (speaks Salt " + Salt + ")" }
