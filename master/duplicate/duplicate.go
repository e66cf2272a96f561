// Package duplicate tells a master which of its minions' messages it has had before.
package duplicate

import (
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// Memory remembers keys, for as long as a minion may repeat a message.
type Memory interface {
	// Remember notes a key and reports whether it is new.
	Remember(at time.Time, key string) (bool, error)
}

// IsRepeat notes a minion's request and reports whether it is one that came
// before: a job's return by its job id, and all else by its origin id.
func IsRepeat(memory Memory, now time.Time, minion string, load *value.Dict) (bool, error) {
	var key string
	if jid := load.Str("jid"); load.Str("cmd") == "_return" && jid != "req" && jid != "nocache" {
		// With the job id first, the returns of one job are written side by side, however large the fleet.
		key = "/return/" + jid + "/" + minion
	} else if origin := load.Str(event.OriginKey); origin != "" {
		key = minion + "/origin/" + origin
	} else {
		return false, nil
	}
	isNew, err := memory.Remember(now, key)
	return err == nil && !isNew, err
}
