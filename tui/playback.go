package tui

import (
	"fmt"

	"brine/backend"
)

func playbackBindings() []binding {
	const section = "Recording"
	playable := func(m *model) bool { return m.player != nil }
	order := func(give func(*backend.Player)) func(*model, string) {
		return func(m *model, _ string) {
			give(m.player)
			m.state.Paused = nil // or the event view would stand still
		}
	}
	return []binding{
		{keys: []string{"P"}, section: section, help: "play or pause", hint: "play", when: playable, do: order((*backend.Player).Toggle)},
		{keys: []string{"."}, section: section, help: "step to the next event", when: playable, do: order((*backend.Player).Step)},
		{keys: []string{">"}, section: section, help: "twice as fast", when: playable, do: order((*backend.Player).Faster)},
		{keys: []string{"<"}, section: section, help: "half as fast", when: playable, do: order((*backend.Player).Slower)},
		{keys: []string{"R"}, section: section, help: "rewind to the start", when: playable, do: order((*backend.Player).Rewind)},
	}
}

// playback is the header's word for where the player stands. A recording that is shown whole has none.
func (m *model) playback() string {
	if m.player == nil {
		return ""
	}
	switch state := m.player.State(); {
	case state.Ended && state.Speed == 1:
		return ""
	case state.Ended:
		return fmt.Sprintf("end ×%g", state.Speed)
	case state.Paused:
		return fmt.Sprintf("paused ×%g", state.Speed)
	default:
		return fmt.Sprintf("play ×%g", state.Speed)
	}
}
