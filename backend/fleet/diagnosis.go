package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/event"
	"brine/internal/plain"
)

// Diagnosis says in plain words how a minion stands. Names and errors in it are as the fleet gave them.
type Diagnosis struct {
	Summary   string
	Certainty Certainty
	Findings  []Finding // empty where nothing is wrong
}

// Finding is one thing that is wrong or not known, and what to try.
type Finding struct {
	Master    string // empty where it is about no one master
	Problem   string
	Detail    string // an error in the minion's or the master's own words
	Try       string
	Since     time.Time // zero where it is not known
	Certainty Certainty
}

// Certainty is that of the minion's condition: inferred unless something reported bears it out.
func (m *Minion) Certainty() Certainty {
	switch {
	case m.Condition == Unheard:
		return Unknown
	case slices.ContainsFunc(m.Cells, func(c Cell) bool {
		return c.Certainty == Reported && (c.Holds() || m.Condition != Connected && c.State != StateNone)
	}):
		return Reported
	}
	return Inferred
}

// Troubles reports whether one of the minion's links fails, or is unknown in a way that matters.
func (m *Minion) Troubles(cell Cell) bool {
	return cell.Faulty() || cell.State == StateUnknown && (m.Condition != Connected || cell.Reason != ReasonNotHeard)
}

// Diagnose says what is wrong with a minion, and what to try.
func (s *Snapshot) Diagnose(m *Minion) Diagnosis {
	d := Diagnosis{Summary: s.summarize(m), Certainty: m.Certainty()}
	for column, cell := range m.Cells {
		if m.Troubles(cell) {
			d.Findings = append(d.Findings, linkFinding(m, &s.Masters[column], cell))
		}
	}
	if finding, found := pillarFinding(m); found {
		d.Findings = append(d.Findings, finding)
	}
	if m.Report != nil && m.Report.Outbox.Dropped > 0 {
		d.Findings = append(d.Findings, Finding{
			Problem: fmt.Sprintf("Its outbox gave up %d events or returns.", m.Report.Outbox.Dropped), Certainty: Reported,
			Try: "Check its disk, and how long it was without a master. What was dropped is not sent again.",
		})
	}
	if m.Report != nil && m.Report.Outbox.Unsaved {
		d.Findings = append(d.Findings, Finding{
			Problem: "It cannot write its outbox, so a restart would lose what waits there.", Certainty: Reported,
			Try: "Free the disk of its cachedir, or make that writable. Its log has the error.",
		})
	}
	if m.Skew != 0 {
		d.Findings = append(d.Findings, Finding{
			Problem: "Its clock is off by " + Lasting(m.Skew.Abs()) + ".", Try: "Check its time service.", Certainty: Inferred,
		})
	}
	return d
}

func (s *Snapshot) summarize(m *Minion) string {
	masters := func(wanted func(Cell) bool) string {
		var names []string
		for column, cell := range m.Cells {
			if wanted(cell) {
				names = append(names, s.Masters[column].Name)
			}
		}
		return strings.Join(names, " and ")
	}
	takes := "It takes jobs from "
	if m.Certainty() == Inferred {
		takes = "It seems to take jobs from "
	}
	switch m.Condition {
	case Deaf:
		if m.Certainty() == Inferred {
			return "It seems deaf: it answers no master."
		}
		return "It is deaf: no master can send it a job."
	case Gone:
		return "It is gone: no master sees it, and it did not say that it was stopping."
	case Degraded:
		return takes + masters(Cell.Holds) + ", but is deaf to " + masters(Cell.Faulty) + "."
	case Starting:
		return "It is starting, and holds no master yet."
	case Stopped:
		return "It was stopped cleanly, and takes no jobs until it is started."
	case Connected:
		return takes + masters(Cell.Holds) + "."
	}
	return "Whether it takes jobs is not known."
}

func linkFinding(m *Minion, master *Master, cell Cell) Finding {
	_, clause := Explain(cell.Reason)
	f := Finding{Master: master.Name, Since: cell.Since, Certainty: cell.Certainty}
	f.Try = strings.ReplaceAll(naming(m.ID, advice(cell.Reason)), "$MASTER", master.Name)
	if cell.Link != nil && cell.Link.Reason == cell.Reason {
		f.Detail = cell.Link.LastError
	}
	switch cell.State {
	case StateUnknown:
		f.Problem = "Its link to " + master.Name + " is unknown: " + clause + "."
	case StateGone:
		f.Problem = master.Name + " no longer sees it, " + clause + "."
		f.Try = "Check that its machine is up and that salt-minion runs there, then read the minion's log."
	default:
		f.Problem = "It cannot use " + master.Name + ": " + cmp.Or(clause, string(cell.State)) + "."
	}
	if gap, down := master.Down(); down && (cell.State == StateUnknown || cell.State == event.LinkDown) {
		f.Try = "The console cannot read " + master.Name + " either (" + gap.Reason + "). Start with that master."
	}
	return f
}

const oddID = " (Its id would mean more than itself in a command. Select it in the console, and act there.)"

// naming puts an id in place of $ID. A stranger chooses its own, and no quoting keeps salt-key from taking * for every key.
func naming(id, advice string) string {
	if !plain.IsWord(id) && strings.Contains(advice, "$ID") {
		id, advice = "ID", advice+oddID
	}
	return strings.ReplaceAll(advice, "$ID", id)
}

func advice(reason event.Reason) string {
	switch reason {
	case event.ReasonResolve:
		return "Check the name in the minion's master setting, and DNS on the minion."
	case event.ReasonUnreachable, event.ReasonClosed:
		return "Check that $MASTER runs, and that the minion can reach both of its ports."
	case event.ReasonPublishSilent, event.ReasonRequestSilent:
		return "Look for a firewall or proxy that drops connections, or see whether $MASTER is frozen."
	case event.ReasonUnanswered, event.ReasonProtocol:
		return "Read the log of $MASTER: it may be overloaded."
	case event.ReasonMasterFull:
		return "Raise max_minions on $MASTER."
	case event.ReasonKeyPending:
		return "Compare the key's fingerprint, then on $MASTER: salt-key -a $ID"
	case event.ReasonKeyRejected, event.ReasonKeyDenied:
		return "If this machine should have the id, on $MASTER: salt-key -d $ID, then accept the key that it offers next."
	case event.ReasonMasterChanged:
		return "If $MASTER was meant to get a new key, remove minion_master.pub on the minion."
	case event.ReasonBadSignature, event.ReasonFingerprint:
		return "Compare the minion's master_finger and signing key with those of $MASTER."
	case ReasonNotHeard, ReasonSourceGap:
		return "A quiet minion shows nothing. Ping it from $MASTER: salt $ID test.ping"
	case ReasonNoPong:
		return "Check that salt-minion runs there and reaches both ports of $MASTER. If it does, its connection is stale: restart it."
	case ReasonMaybeStandby:
		return "Nothing, if its master_type is failover. Otherwise check its way to $MASTER, and restart it."
	case ReasonExpired, ReasonOutOfTouch:
		return "Check that its machine is up and that salt-minion runs there."
	}
	return "Read the minion's log."
}

func pillarFinding(m *Minion) (Finding, bool) {
	refresh := naming(m.ID, "salt $ID saltutil.refresh_pillar")
	f := Finding{Certainty: Reported, Try: "Mend the pillar file that the master's log names, then: " + refresh}
	switch m.Pillar {
	case PillarFailing:
		newest := m.Generations[len(m.Generations)-1]
		if f.Problem, f.Since = "Its pillar fails to render.", newest.Time; !newest.Masked {
			f.Detail = newest.Errors[0]
		}
	case PillarStale:
		f.Problem, f.Detail = "It runs on old pillar: its last refresh failed.", m.Report.Pillar.Error
	case PillarBehind:
		f.Problem, f.Try = "It runs on old pillar: what it holds is not what its master compiles.", refresh
	case PillarDiffers:
		f.Problem, f.Try = "Its masters last served it different pillars.", "See that they have the same pillar files, then on each: "+refresh
	default:
		return f, false
	}
	return f, true
}
