package eauth

import (
	"maps"
	"net/netip"
	"sync"
	"time"
)

const maxSuspects = 10_000

// suspect is an address, or one user at an address. No limit is on a user alone, since a stranger could then lock anyone out.
type suspect struct {
	from netip.Prefix
	user string
}

// allowance lets so many failures happen at once, and forgives one in each period.
type allowance struct {
	suspect
	failures int
	period   time.Duration
}

func allowancesOf(c Credentials) []allowance {
	// One IPv6 machine has a whole /64 to choose from.
	from, _ := c.From.Unmap().Prefix(min(c.From.Unmap().BitLen(), 64))
	return []allowance{{suspect{from, c.User}, 10, time.Minute}, {suspect{from, ""}, 100, 6 * time.Second}}
}

// failures limits wrong passwords. It is ready at its zero value.
type failures struct {
	mu       sync.Mutex
	forgiven map[suspect]time.Time // when all that a suspect did will be
}

func (f *failures) allow(c Credentials, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range allowancesOf(c) {
		if f.forgiven[a.suspect].Sub(now) > time.Duration(a.failures-1)*a.period {
			return false
		}
	}
	return true
}

func (f *failures) add(c Credentials, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.forgiven == nil {
		f.forgiven = map[suspect]time.Time{}
	}
	// When full, those nearest to being forgiven go first.
	for early := time.Second; len(f.forgiven) >= maxSuspects; early *= 2 {
		maps.DeleteFunc(f.forgiven, func(_ suspect, at time.Time) bool { return at.Sub(now) < early })
	}
	for _, a := range allowancesOf(c) {
		f.forgiven[a.suspect] = now.Add(max(f.forgiven[a.suspect].Sub(now), 0) + a.period)
	}
}
