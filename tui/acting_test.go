package tui

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"brine/backend/act"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/target"
	"brine/internal/value"
)

// fakeMaster matches targets by id, and writes down what it is asked to do.
type fakeMaster struct {
	minions []string
	gate    chan struct{} // if set, each call waits for it
	fault   error

	mu   sync.Mutex
	done []string
}

func (f *fakeMaster) wait() {
	if f.gate != nil {
		<-f.gate
	}
}

func (f *fakeMaster) Predict(_ context.Context, job client.Job) (p source.Prediction, _ error) {
	f.wait()
	matcher, err := target.Compile(job.Target, job.TargetType, target.Options{})
	if err == nil {
		p.Minions = slices.DeleteFunc(slices.Clone(f.minions), func(id string) bool { return !matcher.Match(target.Minion{ID: id}) })
	}
	return p, err
}

func (f *fakeMaster) note(text string) error {
	f.wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.done = append(f.done, text)
	return f.fault
}

func (f *fakeMaster) Publish(_ context.Context, job client.Job) (client.Published, error) {
	return client.Published{}, f.note(strings.Join([]string{job.JID[14:], value.JSON(job.Target), value.Text(job.Fun), value.JSON(value.NewList(job.Arg...))}, " "))
}

func (f *fakeMaster) ChangeKeys(_ context.Context, action source.KeyAction, ids []string) error {
	return f.note(fmt.Sprint(action, ids))
}

// desk is a console on two fake masters, which have accepted web01 to web12 and have a key pending for new.
type desk struct {
	console
	m1, m2 *fakeMaster
}

func newDesk(t *testing.T) desk {
	keys, ids := source.Keys{"new": source.KeyPending}, []string{}
	for i := range 12 {
		ids = append(ids, fmt.Sprintf("web%02d", i+1))
		keys[ids[i]] = source.KeyAccepted
	}
	state := observed(source.Connected{}, keys)
	state.Apply(source.Observation{Source: "m2", Time: noon, Fact: source.Connected{}})
	state.Apply(source.Observation{Source: "m2", Time: noon, Fact: keys})
	d := desk{show(t, state, 80, 24), &fakeMaster{minions: ids}, &fakeMaster{minions: ids[:2]}}
	d.masters, d.now = act.Masters{{Name: "m1", Actor: d.m1}, {Name: "m2", Actor: d.m2}}, func() time.Time { return noon }
	t.Cleanup(d.errands.finish)
	return d
}

// settle takes the answer of every errand.
func (c console) settle() console {
	for c.errands.out > 0 {
		c.Update(<-c.errands.answers)
	}
	return c
}

func (c console) enter(command string) console {
	c.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(command)})
	return c.keys("enter")
}

func (c console) observe(from string, after time.Duration, facts ...source.Fact) console {
	for _, fact := range facts {
		c.fleet.Apply(source.Observation{Source: from, Time: noon.Add(after), Fact: fact})
	}
	c.Update(c.fleet.Snapshot(noon.Add(after)))
	return c
}

func (d desk) did(m1, m2 string) {
	d.Helper()
	d.settle()
	if got1, got2 := strings.Join(d.m1.done, "; "), strings.Join(d.m2.done, "; "); got1 != m1 || got2 != m2 {
		d.Errorf("m1 did %s, want %s\nm2 did %s, want %s", got1, m1, got2, m2)
	}
	d.m1.done, d.m2.done = nil, nil
}

func TestAJobGoesToThoseShownUnderOneID(t *testing.T) {
	d := newDesk(t)
	d.enter(`:salt 'web0[13]' cmd.run 'echo "a b"' timeout=5`).settle().shows(`Run cmd.run on 2 minions`, `m1 \(2 minions\), m2 \(1 minion\)`, `web01 web03`, `y/N`)
	const call = ` cmd.run ["echo \"a b\"",{"__kwarg__":true,"timeout":5}]`
	d.keys("y")
	d.did(`000000 ["web01","web03"]`+call, `000000 ["web01"]`+call)
	d.shows(`went out through m1 and m2`, `Job 20260102120000000000`)

	d.enter(`:ping web01 or web02`).settle().keys("y")
	const confined = `000000 "( web01 or web02 ) and L@web01,web02" test.ping []`
	d.did(confined, confined)
	d.enter(`:rollcall web01`).settle().keys("y")
	d.did(`000000 ["web01"] test.ping []`, `000001 ["web01"] test.ping []`)
}

func TestTheAnswerIsNoUnlessItIsYes(t *testing.T) {
	d := newDesk(t)
	for _, refusal := range []string{"enter", "n", "esc", "q"} {
		d.enter(":refresh web01").settle().keys(refusal).shows(`Nothing was done`)
	}
	d.enter(":refresh *").settle().shows(`on 12 minions`, `type refresh`).keys("y enter").shows(`Nothing was done`)
	d.enter(":ping nobody").settle().shows(`no minion`, `!Go ahead`).keys("y esc")
	d.enter(":ping ( web01").settle().shows(`Left out +m1: `, `!Go ahead`).keys("y esc")
	d.enter(":salt * test.ping --batch 1").shows(`none of salt's flags`).enter(":run 'x").shows(`closing quotation`).enter(":salt * ls").shows(`module.function`)
	d.did("", "")
	d.enter(":refresh *").settle().keys("refresh enter").settle()
	if len(d.m1.done) != 1 || d.quitting {
		t.Errorf("m1 did %v", d.m1.done)
	}
}

func TestMarksOutliveFiltersAndViews(t *testing.T) {
	d := newDesk(t)
	d.keys("6 /web1 enter * esc G").Update(tea.KeyMsg{Type: tea.KeySpace})
	d.shows(`2 marked`, `\+web11`).keys("3 a").shows(`Act on 2 marked minions`).keys("p").settle().keys("y")
	d.did(`000000 ["web10","web11"] test.ping []`, "")
	d.enter(":target web02").shows(`target web02`, `!marked`).keys("ar").shows(`:run `).enter("test.version").settle().keys("y")
	d.did(`000000 ["web02"] test.version []`, `000000 ["web02"] test.version []`)
	d.keys("u").shows(`!target web02`)
}

func TestSlowMastersBlockNoKeyAndLateAnswersLandNowhere(t *testing.T) {
	d := newDesk(t)
	d.m2.gate = make(chan struct{})
	d.enter(":ping web01").keys("y").shows(`Asking the masters`).keys("esc 2").shows(`Events`)
	d.enter(":delete new").shows(`Delete the keys of new`)
	close(d.m2.gate)
	d.settle().shows(`Delete the keys of new`, `!Ping`).keys("esc")
	d.did("", "")

	d.enter(":ping web01").settle()
	d.m2.gate, d.m2.fault = make(chan struct{}), errors.New("the disk is full")
	d.keys("y 6")
	close(d.m2.gate)
	d.settle().shows(`Keys 13`, `went out through m1\. See :log`).keys("j").shows(`1 failed :log`).enter(":log").shows(`m2: the disk is full`, `!1 failed`)
}

func TestKeysChangeOnlyAsTheyWereShown(t *testing.T) {
	d := newDesk(t)
	d.keys("6").enter(":accept *").shows(`Accept the keys of new`, `pending on m1`, `pending on m2`).keys("y")
	d.did("accept[new]", "accept[new]")
	d.keys("right right ax").shows(`Reject the keys of new`, `!on m1`).keys("y")
	d.did("", "reject[new]")
	d.keys("aa").observe("m2", 0, source.Fingerprints{"new": {{State: source.KeyPending, Sum: "aa:bb"}}}).keys("y").shows(`a key changed`)
	d.enter(":delete G@os:Debian").shows(`by id or by a glob`)
	d.did("", "")
}

func TestWhatCannotActSaysWhy(t *testing.T) {
	d := newDesk(t)
	d.observe("m2", 0, source.Gap{Down: true, Reason: "not running"}).enter(":ping web01").settle().shows(`Left out +m2: it is down: not running`).keys("y")
	d.did(`000000 ["web01"] test.ping []`, "")
	sources, err := source.Open([]string{stock3008})
	if err != nil {
		t.Fatal(err)
	}
	d.masters = act.Through(sources)
	d.keys("a").shows(`No source can act`, `is a recording`)
}

func TestReadOnlyRemovesEveryAction(t *testing.T) {
	d := newDesk(t)
	d.model = newModel(Options{First: d.snapshot, Zone: time.UTC, Masters: d.masters, ReadOnly: true})
	d.Update(tea.WindowSizeMsg{Width: 200, Height: 50})
	for _, a := range append(actions(), action{name: "salt"}) {
		d.enter(":" + a.name + " web01 test.ping").shows(`This console is read-only`)
	}
	d.keys("6 ap 3 A 5 n y").settle().keys("?").shows(` read-only `, `!:ping`, `!menu of actions`, `:export`)
	d.did("", "")
}

func TestItsOwnJobsArePolledAndCanBeKilled(t *testing.T) {
	d := newDesk(t)
	const jid = "20260102120000000000"
	fact := func(tag, text string) source.Fact {
		data, _ := value.RequireDict(value.DecodeJSON(text))
		return source.NewEvent(event.Event{Tag: "salt/job/" + jid + tag, Data: data})
	}
	d.enter(":salt web0[34] test.sleep").settle().keys("y")
	d.did(`000000 ["web03","web04"] test.sleep []`, "")
	d.observe("m1", 0, fact("/new", `{"fun": "test.sleep", "minions": ["web03", "web04"]}`), fact("/ret/web03", `{"id": "web03", "return": true}`))
	d.observe("m1", 6*time.Second).shows(`1 waiting, 1 done`)
	d.did(`000000 ["web04"] `+fleet.FindJob+` ["`+jid+`"]`, "")
	d.observe("m1", time.Minute).shows(`1 no answer, 1 done`).keys("esc ak").settle().shows(`Kill test.sleep on web04`).keys("y")
	d.did(`000000 ["web04"] saltutil.kill_job ["`+jid+`"]`, "")
}

func TestCompletionOfArguments(t *testing.T) {
	d := newDesk(t)
	d.keys(":sa tab").shows(`:salt TARGET FUN`)
	for _, typed := range []string{" web1", " state.a"} {
		d.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(typed)})
		d.keys("tab")
	}
	d.shows(`:salt web10 state.apply`)
}

func TestCompletionOffersOnlyPlainNames(t *testing.T) {
	c := show(t, replay(t, awkwardFleet), 200, 50)
	for typed, want := range map[string]string{":accept ev": "", ":accept newc": "omer"} {
		c.prompt.kind, c.prompt.text = ":", typed[1:]
		if rest, _ := c.completion(); rest != want {
			t.Errorf("%s is completed with %q", typed, rest)
		}
	}
}

func TestCopyingIsMaskedAndHoldsNoControls(t *testing.T) {
	c := show(t, replay(t, awkwardFleet), 200, 50)
	var terminal strings.Builder
	c.terminal = &terminal
	c.keys("6 /evil enter y").settle().shows(`Sent to the terminal's clipboard`)
	if want := ansi.SetSystemClipboard(`evil\x1b[2J\x1b]0;title\a\u009b31m`); terminal.String() != want {
		t.Errorf("the terminal got %q, want %q", terminal.String(), want)
	}
	c.keys("5 /pillar enter enter").shows(`masked`, `!hunter2`)
	if text := c.frame.DetailText(); !strings.Contains(text, source.Mask) || strings.Contains(text, "hunter2") {
		t.Errorf("Y would copy %s", text)
	}
}

func TestAnExportHoldsNoSecretEvenWhileRevealed(t *testing.T) {
	c := show(t, replay(t, brineFleet), 80, 24)
	var name, saved string
	c.save = func(path, text string) (string, error) { name, saved = path, text; return path, nil }
	data := value.NewDict().SetStr("id", "web-01").SetStr("cmd", "_minion_event").SetStr("data", "hunter2")
	last := c.chosenIncident()
	c.observe("master-a", last.Start.Sub(noon), source.NewEvent(event.Event{Tag: "a|<b>", Data: data}))
	c.keys("2r").enter(":export").settle().shows(`Saved`)
	if !regexp.MustCompile(`(?s)^# master-a lost.*## Minions.*\| web-0\d \|.*## Events.*\| a\\\|\\<b\\> \|`).MatchString(saved) || strings.Contains(saved, "hunter2") || !strings.HasSuffix(name, ".md") {
		t.Errorf("%s is:\n%s", name, saved)
	}
}
