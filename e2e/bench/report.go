//go:build linux

package main

import (
	"crypto/rsa"
	"fmt"
	"io"
	"syscall"
	"text/tabwriter"
	"time"

	"brine/internal/wire"
)

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// printCosts prints brine's figures and, given Salt's, how many times larger those are.
func printCosts(out io.Writer, minions int, brine costs, salt *costs) {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "At %d minions\tbrine", minions)
	if salt != nil {
		fmt.Fprint(table, "\tSalt\tRatio")
	}
	for _, row := range []struct {
		name, format string
		figure       func(costs) float64
	}{
		{"Master CPU per sign-in", "%.2f ms", func(c costs) float64 { return milliseconds(c.signIn) }},
		{"per pillar", "%.2f ms", func(c costs) float64 { return milliseconds(c.pillar) }},
		{"per stored return", "%.3f ms", func(c costs) float64 { return milliseconds(c.stored) }},
		{"while idle, of one core", "%.1f %%", func(c costs) float64 { return 100 * c.idleShare }},
		{"Ping them all", "%.0f ms", func(c costs) float64 { return milliseconds(c.pingAll) }},
		{"with the salt command", "%.0f ms", func(c costs) float64 { return milliseconds(c.pingCommand) }},
		{"Master PSS", "%.0f MiB", func(c costs) float64 { return c.master.pssMiB }},
		{"Master descriptors", "%.0f", func(c costs) float64 { return float64(c.master.descriptors) }},
		{"Idle minion PSS", "%.0f MiB", func(c costs) float64 { return c.minionMiB }},
	} {
		fmt.Fprintf(table, "\n%s\t"+row.format, row.name, row.figure(brine))
		if salt != nil {
			fmt.Fprintf(table, "\t"+row.format+"\t%.1f", row.figure(*salt), row.figure(*salt)/row.figure(brine))
		}
	}
	fmt.Fprintln(table)
}

// privateKeyCost is the CPU time of one RSA private operation. A sign-in needs two, and a pillar one.
func privateKeyCost(key *rsa.PrivateKey) (time.Duration, error) {
	const signatures = 200
	used := func() time.Duration {
		var self syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &self) // it cannot fail for this process
		return time.Duration(self.Utime.Nano() + self.Stime.Nano())
	}
	before := used()
	for range signatures {
		if _, err := wire.Signing("").Sign(key, "floor"); err != nil {
			return 0, err
		}
	}
	return (used() - before) / signatures, nil
}
