package state

import (
	"slices"

	"brine/agent/state/accounts"
	"brine/agent/state/basic"
	"brine/agent/state/file"
	"brine/agent/state/software"
	"brine/agent/state/step"
)

// Catalog returns every state function that brine has.
func Catalog() []step.Function {
	return slices.Concat(
		accounts.Functions(),
		basic.Functions(),
		file.Functions(),
		software.Functions(),
	)
}
