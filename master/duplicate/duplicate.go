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
// before: by its origin id or, for a return, by its job id.
func IsRepeat(memory Memory, now time.Time, minion string, load *value.Dict) (bool, error) {
	var keys []string
	if origin := load.Str(event.OriginKey); origin != "" {
		keys = append(keys, minion+"/origin/"+origin)
	}
	if jid := load.Str("jid"); load.Str("cmd") == "_return" && jid != "req" {
		keys = append(keys, minion+"/return/"+jid)
	}
	repeat := false
	for _, key := range keys {
		isNew, err := memory.Remember(now, key)
		if err != nil {
			return false, err
		}
		repeat = repeat || !isNew
	}
	return repeat, nil
}
