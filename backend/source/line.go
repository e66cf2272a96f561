package source

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

// TimeLayout is RFC 3339 with a fixed width, for times in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

func timeText(t time.Time) string { return t.UTC().Format(TimeLayout) }

// JSON is the observation as one line of the tail or of a recording, without the line's end.
func (o Observation) JSON() string { return value.JSON(o.line()) }

func (o Observation) line() *value.Dict {
	line := value.NewDict().SetStr("time", timeText(o.Time)).SetStr("source", o.Source)
	switch fact := o.Fact.(type) {
	case Event:
		line.Set("tag", value.FromRaw(fact.Tag)).Set("data", fact.Data).SetStr("class", fact.Class)
		if minion := fact.Minion(); minion != "" {
			line.SetStr("minion", minion)
		}
		if fact.Dropped {
			line.Set("dropped", value.Bool(true))
		}
	case Gap:
		line.Set("gap", value.Bool(true)).SetStr("reason", fact.Reason).Set("down", value.Bool(fact.Down))
		if fact.Missed > 0 {
			line.Set("missed", value.Int(fact.Missed))
		}
	case Connected:
		line.Set("connected", value.Bool(true))
	case Notice:
		line.SetStr("notice", fact.Text)
	case Description:
		line.Set("description", value.NewDict().SetStr("where", fact.Where).Set("addresses", value.FromStrings(fact.Addresses)).
			Set("filtered", value.Bool(fact.Filtered)).Set("has_pillar", value.Bool(fact.HasPillar)))
		if fact.Minion != "" {
			line.Dict("description").SetStr("minion", fact.Minion)
		}
		if fact.Member != "" {
			line.Dict("description").SetStr("member", fact.Member).SetStr("through", fact.Through)
		}
	case Keys:
		keys := value.NewDict()
		for _, id := range slices.Sorted(maps.Keys(fact)) {
			keys.SetStr(id, string(fact[id]))
		}
		line.Set("keys", keys)
	case Pillar:
		line.Set("pillar", value.NewDict().SetStr("minion", fact.Minion).SetStr("env", fact.Env).
			SetStr("compiled", timeText(fact.Compiled)).SetStr("digest", fact.Digest).SetStr("revision", fact.Revision).
			Set("masked", value.Bool(fact.Masked)).Set("data", fact.Data))
		if fact.Member != "" {
			line.Dict("pillar").SetStr("member", fact.Member)
		}
	case Fingerprints:
		line.Set("fingerprints", fact.dict())
	case Grains:
		line.Set("grains", value.NewDict().SetStr("minion", fact.Minion).Set("data", fact.Data))
	case Skew:
		line.Set("skew", value.NewDict().Set("ahead", value.Float(fact.Ahead.Seconds())).Set("within", value.Float(fact.Within.Seconds())))
	}
	return line
}

func parseLine(line *value.Dict) (Observation, error) {
	at, timed := event.ParseTime(line.Str("time"))
	if !timed || line.Str("source") == "" {
		return Observation{}, errors.New("a record needs an RFC 3339 time and a source")
	}
	fact, err := parseFact(line)
	return Observation{Source: line.Str("source"), Time: at, Fact: fact}, err
}

func parseFact(line *value.Dict) (Fact, error) {
	switch {
	case line.Has("tag") && line.Dict("data") != nil:
		e := NewEvent(event.Event{Tag: line.Str("tag"), Data: line.Dict("data")})
		e.Dropped, e.Class = e.Dropped || line.Bool("dropped"), line.Str("class")
		return e, nil
	case line.Bool("gap"):
		return Gap{Reason: cmp.Or(line.Str("reason"), "events may have been missed"), Down: line.Bool("down"), Missed: int(line.Int("missed"))}, nil
	case line.Bool("connected"):
		return Connected{}, nil
	case line.Has("notice"):
		return Notice{line.Str("notice")}, nil
	case line.Has("description"):
		d := line.Dict("description")
		return Description{
			Where: d.Str("where"), Addresses: value.Strings(d.Get("addresses")), Minion: d.Str("minion"), Recorded: true,
			Filtered: d.Bool("filtered"), HasPillar: d.Bool("has_pillar"), Member: d.Str("member"), Through: d.Str("through"),
		}, nil
	case line.Has("keys"):
		keys := Keys{}
		for id, state := range line.Dict("keys").All() {
			keys[value.Text(id)] = KeyState(value.Text(state))
		}
		return keys, nil
	case line.Has("fingerprints"):
		return parseFingerprints(line.Dict("fingerprints")), nil
	case line.Dict("grains").Dict("data") != nil:
		return Grains{Minion: line.Dict("grains").Str("minion"), Data: line.Dict("grains").Dict("data")}, nil
	case line.Has("skew"):
		return Skew{Ahead: seconds(line.Dict("skew").Get("ahead")), Within: seconds(line.Dict("skew").Get("within"))}, nil
	case line.Dict("pillar").Dict("data") != nil:
		p := line.Dict("pillar")
		compiled, _ := event.ParseTime(p.Str("compiled"))
		return Pillar{
			Minion: p.Str("minion"), Env: p.Str("env"), Compiled: compiled, Digest: p.Str("digest"),
			Revision: p.Str("revision"), Masked: p.Bool("masked"), Data: p.Dict("data"), Member: p.Str("member"),
		}, nil
	}
	return nil, errors.New("the record is of no known kind")
}

func seconds(v value.Value) time.Duration {
	n, _ := value.AsFloat(v)
	return time.Duration(n * float64(time.Second)).Round(time.Microsecond)
}

func (f Fingerprints) dict() *value.Dict {
	all := value.NewDict()
	for _, id := range slices.Sorted(maps.Keys(f)) {
		sums := value.NewDict()
		for _, key := range f[id] {
			sums.SetStr(string(key.State), key.Sum)
		}
		all.Set(id, sums)
	}
	return all
}

func parseFingerprints(all *value.Dict) Fingerprints {
	prints := Fingerprints{}
	for key := range all.All() {
		id := value.Text(key)
		for state, sum := range all.Dict(id).All() {
			prints[id] = append(prints[id], Fingerprint{KeyState(value.Text(state)), value.Text(sum)})
		}
	}
	return prints
}
