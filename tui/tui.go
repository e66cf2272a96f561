// Package tui is the console's Bubble Tea program: keys, focus and prompts. It
// draws the snapshots that it is given and knows no socket.
package tui

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"brine/backend"
	"brine/backend/act"
	"brine/backend/fleet"
	_ "brine/tui/quiet" // see there
	"brine/views"
)

// Options are what the console runs on.
type Options struct {
	In, Out   *os.File // a terminal
	Palette   views.Palette
	Zone      *time.Location
	First     *fleet.Snapshot
	Snapshots <-chan *fleet.Snapshot
	Actions   []Action
	Cues      <-chan Cue // may be nil
	Masters   act.Masters
	Archives  []fleet.Archive
	ReadOnly  bool
	Player    *backend.Player // nil unless all sources are recordings
	Now       func() time.Time
	Save      func(path, text string) (fullPath string, _ error)
}

// Action is a key that the caller adds. Do must return at once.
type Action struct {
	Key, Label, Help string
	Do               func(Selection)
}

// Cue is a line of narration, shown above the actions. Until the operator
// presses a key, the console also turns to what it speaks of.
type Cue struct {
	Text   string
	Turn   bool
	View   views.View
	Minion string // to select there; may be empty
}

// Selection is what the cursor is on. Either may be empty.
type Selection struct{ Minion, Master string }

// Run shows the console until the operator quits, which is no error, or ctx ends.
func Run(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	m := newModel(options)
	defer m.errands.finish()
	program := tea.NewProgram(m, tea.WithInput(options.In), tea.WithOutput(options.Out),
		tea.WithAltScreen(), tea.WithoutSignalHandler(), tea.WithFPS(20))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case snapshot := <-options.Snapshots:
				program.Send(snapshot)
			case cue := <-options.Cues:
				program.Send(cue)
			case answer := <-m.errands.answers:
				program.Send(answer)
			case <-ctx.Done():
				program.Quit()
				return
			}
		}
	}()
	_, err := program.Run()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	stop()
	<-done
	return err
}

type model struct {
	snapshot *fleet.Snapshot
	state    views.State
	frame    views.Frame
	bindings []binding
	prompt   prompt
	helping  bool
	touched  bool // a key has been pressed
	quitting bool

	masters  act.Masters
	archives []fleet.Archive
	player   *backend.Player
	now      func() time.Time
	save     func(path, text string) (string, error)
	terminal io.Writer
	errands  *errands

	dialog       *dialog
	log          []views.DialogRow // newest first
	following    []followed
	jobListPlace views.Place
	searchedFrom views.View         // where esc leads from a search
	stopSearch   context.CancelFunc // nil before the first
}

func newModel(options Options) *model {
	m := &model{
		snapshot: options.First, state: views.State{Palette: options.Palette, Zone: options.Zone, ReadOnly: options.ReadOnly},
		masters: options.Masters, player: options.Player, now: options.Now, save: options.Save, terminal: options.Out, errands: newErrands(),
		archives: options.Archives,
		bindings: slices.DeleteFunc(bindings(), func(b binding) bool { return b.acts && options.ReadOnly }),
	}
	for _, action := range options.Actions {
		m.state.ExtraHints = append(m.state.ExtraHints, views.Hint{Key: action.Key, Label: action.Label})
		m.bindings = append(m.bindings, binding{
			keys: []string{action.Key}, section: "Demo", help: action.Help,
			do: func(m *model, _ string) { action.Do(m.selection()) },
		})
	}
	return m
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) View() string { return m.frame.Text }

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case *fleet.Snapshot:
		m.snapshot = message
		m.pollJobs()
	case answer:
		m.errands.out--
		message(m)
	case Cue:
		m.takeCue(message)
	case tea.WindowSizeMsg:
		m.state.Width, m.state.Height = message.Width, message.Height
		if message.Width == 0 || message.Height == 0 {
			m.state.Width, m.state.Height = 80, 24 // a serial line, or a pty that nobody sized
		}
	case tea.KeyMsg:
		m.touched = true
		m.receive(message)
	default:
		return m, nil
	}
	if m.quitting {
		return m, tea.Quit
	}
	m.draw()
	return m, nil
}

func (m *model) takeCue(cue Cue) {
	m.state.Banner = cue.Text
	if !cue.Turn || m.touched {
		return
	}
	m.show(cue.View)
	*m.place() = views.Place{}
	if m.state.OnlyDuplicates = cue.View == views.Events; !m.state.OnlyDuplicates {
		m.place().Selected = cue.Minion
	}
}

// receive takes apart what Bubble Tea merges when keys come fast: several
// letters into one message, and esc then a letter into alt.
func (m *model) receive(key tea.KeyMsg) {
	if key.Paste {
		if m.prompt.open() {
			m.typeText(string(key.Runes))
		}
		return
	}
	var names []string
	if key.Alt {
		names, key.Alt = append(names, "esc"), false
	}
	if key.Type != tea.KeyRunes {
		names = append(names, key.String())
	} else {
		for _, letter := range key.Runes {
			names = append(names, string(letter))
		}
	}
	for i, name := range names {
		if i > 0 {
			m.draw() // each key acts on what the one before it led to
		}
		m.press(name)
	}
}

func (m *model) press(key string) {
	m.state.Message = ""
	switch {
	case key == "ctrl+c":
		m.quitting = true
	case m.dialog != nil:
		m.pressInDialog(key)
	case m.prompt.open():
		m.pressInPrompt(key)
	default:
		for _, b := range m.bindings {
			if b.answers(m, key) {
				b.do(m, key)
				return
			}
		}
	}
}

func (m *model) draw() {
	rest, usage := m.completion()
	m.state.Prompt, m.state.Completion, m.state.Playback = m.prompt.kind+m.prompt.text, rest+usage, m.playback()
	m.state.Hints, m.state.Help = m.hints(), nil
	if m.helping {
		m.state.Help = m.help()
	}
	if m.state.Dialog = nil; m.dialog != nil {
		m.state.Dialog, m.state.Hints = &m.dialog.Dialog, m.dialog.hints()
	}
	if m.frame = views.Render(m.snapshot, &m.state); m.dialog != nil {
		m.dialog.Scroll = m.frame.DialogScroll
	}
	if hints := m.hints(); m.dialog == nil && !slices.Equal(hints, m.state.Hints) {
		m.state.Hints = hints // some depend on the row that turned out to be selected
		m.frame = views.Render(m.snapshot, &m.state)
	}
	*m.place(), m.state.HelpScroll = m.frame.Place, m.frame.HelpScroll
}

func (m *model) place() *views.Place { return &m.state.Places[m.state.View] }

func (m *model) selection() (s Selection) {
	if m.frame.Minion != nil {
		s.Minion = m.frame.Minion.ID
	}
	if m.state.Column < len(m.snapshot.Masters) {
		s.Master = m.snapshot.Masters[m.state.Column].Name
	}
	return s
}
