package config

import (
	"slices"
	"strings"
	"time"

	"brine/internal/value"
)

// brineSection reads the settings that only brine knows. Stock Salt ignores the key they are under.
type brineSection struct {
	*reader
	settings *value.Dict
	known    []string
}

func (r *reader) brine() *brineSection {
	return &brineSection{reader: r, settings: r.dict("brine"), known: r.daemonSettings()}
}

func (b *brineSection) has(name string) bool {
	b.known = append(b.known, name)
	return b.get("brine:"+name) != nil
}

// hasNumber is has for a setting whose default is a number, or is unset if that is 0.
func (b *brineSection) hasNumber(name string, fallback int) bool {
	if fallback != 0 {
		b.ownDefaults["brine:"+name] = value.Int(fallback)
	}
	return b.has(name)
}

func (b *brineSection) duration(name string, fallback time.Duration) time.Duration {
	if !b.hasNumber(name, int(fallback.Seconds())) {
		return fallback
	}
	return b.interval("brine:" + name)
}

// wait is duration for a setting that may be zero.
func (b *brineSection) wait(name string, fallback time.Duration) time.Duration {
	if !b.hasNumber(name, int(fallback.Seconds())) {
		return fallback
	}
	return b.seconds("brine:" + name)
}

func (b *brineSection) count(name string, fallback int) int {
	if !b.hasNumber(name, fallback) {
		return fallback
	}
	return b.integer("brine:"+name, 1, unbounded)
}

func (b *brineSection) rejectOthers() {
	for key := range b.settings.All() {
		name := value.Text(key)
		if slices.Contains(b.known, name) {
			continue
		}
		if meant := nearest(name, b.known); meant != "" {
			b.invalid("brine:"+name, "unknown setting; did you mean %s?", meant)
		} else {
			b.invalid("brine:"+name, "unknown setting; a %s has %s", b.role, strings.Join(b.known, ", "))
		}
	}
}
