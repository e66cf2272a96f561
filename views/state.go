// Package views draws the console and the tail. Everything here is a pure
// function of a snapshot and a State.
package views

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"brine/backend/fleet"
)

// View is one of the console's screens.
type View int

// The views, in the order of their keys.
const (
	Connections View = iota
	Events
	Pillar
	Timeline
	Jobs
	Keys
	ViewCount
)

func (v View) String() string {
	return [...]string{"Connections", "Events", "Pillar", "Timeline", "Jobs", "Keys"}[v]
}

// State is all that the operator has chosen, and the terminal to draw it on.
type State struct {
	Width, Height int
	Palette       Palette
	Zone          *time.Location

	View     View
	Places   [ViewCount]Place
	InDetail bool // the focus is on the detail pane
	Expanded bool // and that pane fills the screen
	NoWrap   bool
	Reveal   bool

	Column         int             // the chosen master
	Paused         *fleet.Snapshot // what the event view shows instead of following
	WithReports    bool
	OnlyDuplicates bool
	Generation     uint64 // the Serial of the chosen one; 0 for the newest
	AcrossMasters  bool
	Window         time.Duration // of the timeline; 0 to fit what is known
	Grouping       Grouping
	Stream         StreamState
	PillarMode     PillarMode
	OnlyIncidents  bool

	JobsView JobsState
	KeysView KeysState
	Marked   map[string]bool // minions, by id
	Target   string          // aimed at instead of minions
	ReadOnly bool
	Unread   int    // actions that failed since the log was last opened
	Playback string // where a recording stands, unless it is shown whole
	Dialog   *Dialog

	Prompt     string // with its leading / or :
	Completion string
	Message    string // replaces the footer until the next key
	Hints      []Hint
	Help       []HelpSection // shown in place of the view
	HelpScroll int
	Banner     string
	ExtraHints []Hint
}

// ChoosesMaster reports whether Column matters: for an action, or because the masters may not all fit.
func (s *State) ChoosesMaster(snapshot *fleet.Snapshot) bool {
	const roomForEach = 30
	return len(snapshot.Masters) > 1 && (len(s.ExtraHints) > 0 || len(snapshot.Masters)*roomForEach > s.Width)
}

// Place is the position in one view.
type Place struct {
	Selected string // a row's key; empty for the first row, or in the event view the last
	Index    int    // where that row last was, should it disappear
	Top      int
	Scroll   int // of the detail pane
	Filter   string
}

// Hint is a key and what it does.
type Hint struct{ Key, Label string }

// HelpSection is one titled list of the help screen.
type HelpSection struct {
	Title string
	Hints []Hint
}

// Frame is a drawn screen, with what the keys need in order to move about in it.
type Frame struct {
	Text         string
	Place        Place // as drawn: in range, and with the selection in sight
	Rows         int
	Key          func(row int) string
	Page         int // rows of the list that are on the screen
	DetailPage   int
	HelpScroll   int
	DialogScroll int
	DetailText   func() string   // nil without a detail
	Job          *fleet.Job      // the selected one
	Incident     *fleet.Incident // the selected one
	Minion       *fleet.Minion   // the one that the selected row is about, if any
	Entry        *fleet.Entry    // the selected event
	Window       time.Duration
	Group        string // the key of the selected heading
	Words        string // a filter for the events behind the selected row
}

// filter matches rows by the words in it: all must occur, in any case. A leading ! inverts it.
type filter struct {
	words  []string
	invert bool
}

func newFilter(text string) filter {
	text, invert := strings.CutPrefix(strings.TrimSpace(text), "!")
	return filter{strings.Fields(strings.ToLower(text)), invert}
}

func (f filter) matches(fields func() []string) bool {
	if len(f.words) == 0 {
		return true
	}
	texts := fields()
	for _, word := range f.words {
		if !slices.ContainsFunc(texts, func(text string) bool { return containsFold(text, word) }) {
			return f.invert
		}
	}
	return !f.invert
}

// containsFold takes a word in lower case. It spares most fields the lowering, as they lack its first letter.
func containsFold(text, word string) bool {
	first := word[0]
	for i := range len(text) {
		if c := text[i]; c|0x20 == first|0x20 || c >= utf8.RuneSelf {
			return strings.Contains(strings.ToLower(text[i:]), word)
		}
	}
	return false
}
