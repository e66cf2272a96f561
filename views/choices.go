package views

import (
	"brine/backend/fleet"
	"brine/backend/source"
)

// Grouping is how Connections gathers its minions.
type Grouping struct {
	On      bool
	Grain   string          // empty to group by cause
	Toggled map[string]bool // groups that the operator opened or closed, by row key
}

// StreamState is what the operator has chosen in the event view, beyond its filter.
type StreamState struct {
	JSON   bool
	Folded bool    // a group is one row
	Noise  bool    // the noisiest tags and minions, in place of the stream
	Search *Search // shown in place of the stream
}

// Search is a look back through history.
type Search struct {
	Title   string
	Query   source.Query
	Pending bool
	fleet.Recalled
}

// PillarMode is what the pillar view compares.
type PillarMode struct {
	Against  string // a minion to compare the selected one with
	Holding  bool   // what it holds, with what it should
	Troubled bool   // only the stale and failing, with their errors
}
