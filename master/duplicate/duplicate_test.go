package duplicate

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

type memory map[string]bool

func (m memory) Remember(_ time.Time, key string) (bool, error) {
	known := m[key]
	m[key] = true
	return !known, nil
}

func dict(pairs ...string) *value.Dict {
	d := value.NewDict()
	for i := 0; i < len(pairs); i += 2 {
		d.SetStr(pairs[i], pairs[i+1])
	}
	return d
}

func TestIsRepeat(t *testing.T) {
	const origin = event.OriginKey
	seen := memory{}
	for _, c := range []struct {
		what, minion string
		load         *value.Dict
		want         bool
	}{
		{"an event", "web1", dict("tag", "x", origin, "e-1"), false},
		{"its retry", "web1", dict("tag", "x", origin, "e-1"), true},
		{"equal content, another event", "web1", dict("tag", "x", origin, "e-2"), false},
		{"another minion's equal id", "web2", dict("tag", "x", origin, "e-1"), false},
		{"a stock event", "web1", dict("tag", "x"), false},
		{"the same stock event", "web1", dict("tag", "x"), false},
		{"an event that names a job", "web1", dict("cmd", "_minion_event", "jid", "7"), false},
		{"that job's stock return", "web1", dict("cmd", "_return", "jid", "7"), false},
		{"its retry", "web1", dict("cmd", "_return", "jid", "7"), true},
		{"that job under a new origin id", "web1", dict("cmd", "_return", "jid", "7", origin, "e-3"), true},
		{"another minion's return", "web2", dict("cmd", "_return", "jid", "7"), false},
		{"an origin id that reads as a job id", "web2", dict(origin, "7"), false},
		{"a salt-call", "web1", dict("cmd", "_return", "jid", "req"), false},
		{"another salt-call", "web1", dict("cmd", "_return", "jid", "req", origin, "c-1"), false},
		{"its retry", "web1", dict("cmd", "_return", "jid", "req", origin, "c-1"), true},
	} {
		if got, err := IsRepeat(seen, time.Time{}, c.minion, c.load); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", c.what, got, err)
		}
	}
}

type brokenMemory struct{ err error }

func (m brokenMemory) Remember(time.Time, string) (bool, error) { return false, m.err }

// A repeat is acknowledged and not stored, so a failure must never pass for one.
func TestAFailedMemoryIsNoRepeat(t *testing.T) {
	full := errors.New("full")
	if got, err := IsRepeat(brokenMemory{full}, time.Time{}, "web1", dict(event.OriginKey, "e-1")); got || !errors.Is(err, full) {
		t.Errorf("got %v, %v", got, err)
	}
}

func sentBy(minion, tag, jid string, more ...string) event.Event {
	return event.Event{Tag: tag, Data: dict(more...).SetStr("id", minion).Set("data", dict("__pub_jid", jid))}
}

func TestProbable(t *testing.T) {
	started := func(tag, when string) event.Event {
		return event.Event{Tag: tag, Data: dict("id", "web1", "data", "Minion web1 started at "+when)}
	}
	const start = "salt/minion/web1/start"
	sent, batched := sentBy("web1", "x", "7"), event.Event{Tag: "x", Data: dict("id", "web1", "__pub_jid", "7")}
	for name, c := range map[string]struct {
		first, second event.Event
		after         time.Duration
		want          bool
	}{
		"sent twice":         {sentBy("web1", "x", "7", "_stamp", "1", "ts", "1"), sentBy("web1", "x", "7", "_stamp", "2", "ts", "2"), event.ProbableWindow, true},
		"too late":           {sent, sent, event.ProbableWindow + 1, false},
		"in a batch":         {batched, batched, 0, true},
		"another job":        {sent, sentBy("web1", "x", "8"), 0, false},
		"another minion":     {sent, sentBy("web2", "x", "7"), 0, false},
		"another tag":        {sent, sentBy("web1", "y", "7"), 0, false},
		"a beacon":           {sentBy("web1", "x", ""), sentBy("web1", "x", ""), 0, false},
		"with an origin id":  {sentBy("web1", "x", "7", event.OriginKey, "e-1"), sentBy("web1", "x", "7", event.OriginKey, "e-1"), 0, false},
		"the same start":     {started(start, "noon"), started(start, "noon"), time.Second, true},
		"another start":      {started(start, "noon"), started(start, "one"), time.Second, false},
		"the legacy alias":   {started("minion_start", "noon"), started(start, "noon"), 0, false},
		"legacy start twice": {started("minion_start", "noon"), started("minion_start", "noon"), 0, true},
	} {
		var p Probable
		now := time.Unix(1_800_000_000, 0)
		if first, second := p.Seen(c.first, now), p.Seen(c.second, now.Add(c.after)); first || second != c.want {
			t.Errorf("%s: got %v, then %v", name, first, second)
		}
	}
}

func TestProbableForgetsTheOldestInAFlood(t *testing.T) {
	var p Probable
	for i := range maxWatched + 1 {
		p.Seen(sentBy("web1", "x", strconv.Itoa(i)), time.Time{})
	}
	if !p.Seen(sentBy("web1", "x", strconv.Itoa(maxWatched)), time.Time{}) || p.Seen(sentBy("web1", "x", "0"), time.Time{}) {
		t.Error("the newest must be known, and the oldest not")
	}
}
