package master

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/plain"
	"brine/internal/target"
	"brine/internal/wire"
)

const maxTagBytes = 1024

// masterTags are the master's alone. They are globs, as in reactors, where * matches slashes too.
func masterTags() []string {
	return []string{
		"key", "salt/key", "salt/key/*", "salt/auth", "salt/auth/*", "salt/presence/*", "salt/event/*",
		"salt/run/*", "salt/wheel/*", "salt/netapi/*", "salt/batch/*", "salt/cloud/*", "salt/cluster/*", "salt/reactors/*", "salt/syndic/*", "syndic/*",
		"salt/job/*/new", "salt/job/*/publish", "salt/job/*/return", "salt/job/*/ret", "salt/job/*/ret/*",
		"minion/refresh/*", "resource/refresh/*",
	}
}

// checkMinionTag refuses a tag by which a minion could pose as the master or as another minion.
func checkMinionTag(id, tag string) error {
	if tag == "" || len(tag) > maxTagBytes || !plain.IsLine(tag) {
		return fmt.Errorf("tag %q is empty, over %d bytes or holds a control character", clip(tag), maxTagBytes)
	}
	_, isJobID := wire.JobTime(tag)
	if isJobID || slices.ContainsFunc(masterTags(), func(glob string) bool { return target.Glob(glob, tag) }) {
		return fmt.Errorf("tag %q is for the master alone", tag)
	}
	if !speaksOnlyFor(id, strings.Split(tag, "/")) {
		return fmt.Errorf("tag %q is not this minion's own", tag)
	}
	return nil
}

func speaksOnlyFor(id string, parts []string) bool {
	part := func(i int) string {
		if i < len(parts) {
			return parts[i]
		}
		return ""
	}
	switch {
	case part(0) == "brine":
		return slices.Equal(parts, []string{"brine", "link", id}) || slices.Equal(parts, []string{"brine", "outbox", "dropped", id})
	case part(0) != "salt":
		return true
	case part(1) == "minion", part(1) == "beacon":
		return part(2) == id
	case part(1) == "job":
		return slices.Contains([]string{"prog", "start", "sub"}, part(3)) && part(4) == id
	}
	return true
}
