package views

import (
	"fmt"
	"strings"

	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/event"
	"brine/internal/value"
)

// summary is the gist of an event in a few words.
func (s screen) summary(entry *fleet.Entry) line {
	e, _ := s.visible(entry)
	data := e.Data
	_, _, returned := e.Return()
	switch {
	case returned, strings.HasPrefix(e.Tag, "salt/run/") && data.Has("return"):
		mark := ink(good, " ✓ ")
		if data.Has("success") && !data.Bool("success") || data.Int("retcode") != 0 {
			mark = ink(bad, " ✕ ")
		}
		return join(ink(dim, brief(data.Get("fun"))), mark, ink(dim, brief(data.Get("return"))))
	case strings.HasPrefix(e.Tag, "salt/job/") && data.Has("tgt") && data.Has("minions"):
		return ink(dim, fmt.Sprintf("%s on %s, %s", brief(data.Get("fun")), brief(data.Get("tgt")), count(len(data.Items("minions")), "minion")))
	case strings.HasPrefix(e.Tag, "salt/run/") && strings.HasSuffix(e.Tag, "/args") && !e.ByMinion():
		return spaced(" · ", ink(dim, "salt."+brief(data.Get("type"))+" "+brief(data.Get("name"))), stepWords("on ", data.Str("tgt")))
	case strings.HasPrefix(e.Tag, "salt/run/") && data.Has("fun_args") && !e.ByMinion():
		return ink(dim, brief(data.Get("fun"))+" by "+brief(data.Get("user")))
	case e.ByMaster():
		return masterSummary(e)
	case e.IsLinkReport():
		if report, ok := event.ParseLinkReport(e.Event); ok {
			return reportSummary(report)
		}
	}
	if payload, wrapped := data.Lookup("data"); wrapped {
		inner, isDict := payload.(*value.Dict)
		if !isDict {
			return ink(dim, brief(payload))
		}
		data = inner
	}
	return ink(dim, pairs(data))
}

func masterSummary(e source.Event) line {
	switch data := e.Data; {
	case e.Tag == source.ReactorErrorTag:
		return ink(bad, fmt.Sprintf("%s failed for %s: %s", brief(data.Get("file")), brief(data.Get("tag")), brief(data.Get("error"))))
	case e.Tag == event.OverloadTag:
		from := strings.Join(value.Strings(data.Get("from")), ", ")
		return ink(warn, strings.TrimSuffix(fmt.Sprintf("%d %s: %s", data.Int("count"), brief(data.Get("what")), brief(value.Str(from))), ": "))
	case strings.HasPrefix(e.Tag, event.ClusterPrefix):
		return clusterSummary(e.Event)
	case e.Tag == source.AuthTag || e.Tag == source.KeyTag:
		return ink(dim, data.Str("act"))
	case strings.HasPrefix(e.Tag, source.PresencePrefix) && data.Bool("connected"):
		return ink(dim, "connected")
	case strings.HasPrefix(e.Tag, source.PresencePrefix):
		return ink(warn, "disconnected")
	case strings.HasPrefix(e.Tag, source.RefreshPrefix):
		return ink(dim, "pillar served")
	}
	return ink(dim, pairs(e.Data))
}

func reportSummary(report event.LinkReport) line {
	var parts []line
	for _, link := range report.Links {
		parts = append(parts, ink(dim, link.Master+" "+string(link.State)))
	}
	return spaced(", ", parts...)
}

const maxSummaryBytes = 400

// pairs shows a map's own content, without what Salt adds to every event.
func pairs(d *value.Dict) string {
	var text strings.Builder
	for key, item := range d.All() {
		name := value.Text(key)
		if name == "_stamp" || name == "id" || name == event.OriginKey || strings.HasPrefix(name, "__pub_") {
			continue
		}
		if text.Len() > maxSummaryBytes {
			break
		}
		text.WriteString(shorten(name, maxSummaryBytes) + "=" + brief(item) + " ")
	}
	return strings.TrimSuffix(text.String(), " ")
}

func brief(v value.Value) string {
	if text, ok := v.(value.Str); ok {
		return shorten(string(text), maxSummaryBytes)
	}
	budget := maxSummaryBytes
	return shorten(value.JSON(abridge(v, &budget)), maxSummaryBytes)
}

// abridged bounds the work of showing a huge event.
func abridged(v value.Value) value.Value {
	budget := 200 << 10
	return abridge(v, &budget)
}

// abridge copies v until about budget bytes are used, and marks where it stopped.
func abridge(v value.Value, budget *int) value.Value {
	const more, itemCost = value.Str("… (the rest is not shown)"), 4
	*budget -= itemCost
	if d, ok := v.(*value.Dict); ok {
		kept := value.NewDict()
		for key, item := range d.All() {
			if *budget <= 0 {
				return kept.SetKey(more, nil)
			}
			*budget -= len(value.Text(key))
			kept.SetKey(key, abridge(item, budget))
		}
		return kept
	}
	if items, ok := value.AsItems(v); ok {
		kept := value.NewList()
		for _, item := range items {
			if *budget <= 0 {
				return value.NewList(append(kept.Items, more)...)
			}
			kept.Append(abridge(item, budget))
		}
		return kept
	}
	if text, ok := value.AsString(v); ok {
		room := max(0, *budget)
		if *budget -= len(text); len(text) > room {
			return value.FromRaw(shorten(text, room))
		}
	}
	return v
}
