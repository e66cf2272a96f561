package sim

import (
	"errors"

	"brine/agent/outbox"
)

var errPowerOff = errors.New("the power is off")

// disk is an outbox.Journal in memory. A crash keeps what was synced and some first part of the rest.
type disk struct {
	world   *world
	records [][]byte
	synced  int
	// With failIn above 0, the power fails in the middle of that write from now.
	failIn int
	off    bool
}

func (d *disk) powerFails() bool {
	d.failIn--
	d.off = d.failIn == 0
	return d.off
}

func (d *disk) Append(records [][]byte, sync bool) error {
	if d.off {
		return errPowerOff
	}
	if d.records = append(d.records, records...); d.powerFails() {
		return errPowerOff
	}
	if sync {
		d.synced = len(d.records)
	}
	return nil
}

func (d *disk) Rewrite(records [][]byte) error {
	if d.off || d.powerFails() && d.world.oneIn(2) {
		return errPowerOff
	}
	if d.records, d.synced = records, len(records); d.off {
		return errPowerOff
	}
	return nil
}

func (d *disk) recover() outbox.Recovered {
	d.synced += d.world.random.IntN(len(d.records) - d.synced + 1)
	d.records, d.off, d.failIn = d.records[:d.synced], false, 0
	return outbox.Recovered{Records: d.records}
}
