package state

import (
	"slices"

	"brine/agent/state/accounts"
	"brine/agent/state/basic"
	"brine/agent/state/cron"
	"brine/agent/state/file"
	"brine/agent/state/git"
	"brine/agent/state/kernel"
	"brine/agent/state/mount"
	"brine/agent/state/orchestra"
	"brine/agent/state/routine"
	"brine/agent/state/software"
	"brine/agent/state/ssh"
	"brine/agent/state/step"
	"brine/agent/state/tables"
)

// Catalog returns every state function that brine has.
func Catalog() []step.Function {
	return slices.Concat(
		accounts.Functions(),
		basic.Functions(),
		file.Functions(),
		software.Functions(),
		cron.Functions(),
		git.Functions(),
		kernel.Functions(),
		mount.Functions(),
		ssh.Functions(),
		tables.Functions(),
		orchestra.Functions(),
		routine.Functions(),
	)
}
