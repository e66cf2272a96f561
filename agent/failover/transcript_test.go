package failover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"brine/agent/failover"
	"brine/internal/event"
)

// TestTranscripts plays the stories in testdata; -rewrite regenerates their output. The commands:
//
//	minion masters=(a,b) [failover] [failback] [hold=3s] [interval=D] [key-wait=D] [key-wait-max=D]
//	masters a=BEHAVIOUR...   how attempts fare from now on; see behaviours
//	lose a REASON            the link to a ends
//	late a                   the attempt before a's latest reports a failure
//	busy a | idle a          a waits for a job's return, or no longer does
//	wait DURATION [quietly]  time passes; quietly only counts the dials
//	stop
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var s *story
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "minion" {
				s = newStory(t, d)
			} else {
				s.command(t, d)
			}
			defer s.out.Reset()
			if s.out.Len() == 0 {
				return "ok"
			}
			return s.out.String()
		})
	})
}

type outcome struct {
	after  time.Duration
	kind   failover.InputKind
	reason event.Reason
}

func behaviours(name string) []outcome {
	const ms = time.Millisecond
	reached, connected := outcome{10 * ms, failover.Reached, ""}, outcome{50 * ms, failover.Connected, ""}
	return map[string][]outcome{
		"healthy":   {reached, connected},
		"slow":      {reached, {3 * time.Second, failover.Connected, ""}},
		"crashing":  {reached, connected, {100 * ms, failover.Failed, event.ReasonClosed}},
		"flapping":  {reached, connected, {10 * time.Second, failover.Failed, event.ReasonClosed}},
		"refusing":  {{10 * ms, failover.Failed, event.ReasonUnreachable}},
		"blackhole": {{5 * time.Second, failover.Failed, event.ReasonUnreachable}},
		"wedged":    {reached, {time.Minute, failover.Failed, event.ReasonUnanswered}},
		"no-name":   {{10 * ms, failover.Failed, event.ReasonResolve}},
		"pending":   {reached, {50 * ms, failover.Failed, event.ReasonKeyPending}},
		"rejecting": {reached, {50 * ms, failover.Failed, event.ReasonKeyRejected}},
		"impostor":  {reached, {50 * ms, failover.Failed, event.ReasonBadSignature}},
	}[name]
}

type pending struct {
	at time.Time
	failover.Input
}

type story struct {
	machine          *failover.Machine
	names, behaviour []string
	attempts         []int
	start, now, wake time.Time
	agenda           []pending
	quiet            bool
	out              strings.Builder
}

func newStory(t *testing.T, d *datadriven.TestData) *story {
	config := failover.Config{Failover: d.HasArg("failover"), Failback: d.HasArg("failback"), FailbackHold: 3 * time.Second}
	d.ScanArgs(t, "masters", &config.Masters)
	d.MaybeScanArgs(t, "hold", &config.FailbackHold)
	d.MaybeScanArgs(t, "interval", &config.FailbackInterval)
	d.MaybeScanArgs(t, "key-wait", &config.KeyWait)
	d.MaybeScanArgs(t, "key-wait-max", &config.KeyWaitMax)
	start, n := time.Unix(1_800_000_000, 0), len(config.Masters)
	return &story{
		machine: failover.New(config, start), names: config.Masters, behaviour: slices.Repeat([]string{"healthy"}, n),
		attempts: make([]int, n), start: start, now: start, wake: start,
	}
}

func (s *story) command(t *testing.T, d *datadriven.TestData) {
	master := func(arg datadriven.CmdArg) int {
		i := slices.Index(s.names, arg.Key)
		if i < 0 {
			d.Fatalf(t, "no master is called %s", arg.Key)
		}
		return i
	}
	switch d.Cmd {
	case "masters":
		for _, arg := range d.CmdArgs {
			if s.behaviour[master(arg)] = arg.Vals[0]; behaviours(arg.Vals[0]) == nil {
				d.Fatalf(t, "no behaviour is called %s", arg.Vals[0])
			}
		}
	case "lose":
		i := master(d.CmdArgs[0])
		s.step(failover.Input{Kind: failover.Failed, Master: i, Attempt: s.attempts[i], Reason: event.Reason(d.CmdArgs[1].Key)})
	case "late":
		i := master(d.CmdArgs[0])
		s.step(failover.Input{Kind: failover.Failed, Master: i, Attempt: s.attempts[i] - 1, Reason: event.ReasonClosed})
	case "busy":
		s.step(failover.Input{Kind: failover.Busy, Master: master(d.CmdArgs[0])})
	case "idle":
		s.step(failover.Input{Kind: failover.Idle, Master: master(d.CmdArgs[0])})
	case "stop":
		s.step(failover.Input{Kind: failover.Stop})
	case "wait":
		length, err := time.ParseDuration(d.CmdArgs[0].Key)
		if err != nil {
			d.Fatalf(t, "%v", err)
		}
		s.wait(length, d.HasArg("quietly"))
	default:
		d.Fatalf(t, "no command is called %s", d.Cmd)
	}
}

func (s *story) wait(length time.Duration, quietly bool) {
	end, before := s.now.Add(length), slices.Clone(s.attempts)
	for s.quiet = quietly; ; {
		slices.SortStableFunc(s.agenda, func(a, b pending) int { return a.at.Compare(b.at) })
		next := pending{s.wake, failover.Input{Kind: failover.Tick}}
		if len(s.agenda) > 0 && (s.wake.IsZero() || !s.agenda[0].at.After(s.wake)) {
			next = s.agenda[0]
		}
		if next.at.IsZero() || next.at.After(end) {
			break
		}
		if next.Kind != failover.Tick {
			s.agenda = s.agenda[1:]
		}
		s.now = next.at
		s.step(next.Input)
	}
	s.now, s.quiet = end, false
	for i, l := range s.machine.Links() {
		if quietly {
			s.say(i, "%s (%s) after %d more dials", l.State, l.Reason, s.attempts[i]-before[i])
		}
	}
}

func (s *story) step(input failover.Input) {
	var effects []failover.Effect
	effects, s.wake = s.machine.Step(input, s.now)
	for _, effect := range effects {
		switch i, t := effect.Master, effect.Transition; effect.Kind {
		case failover.Dial:
			s.say(i, "dial")
			s.attempts[i] = effect.Attempt
			for _, o := range behaviours(s.behaviour[i]) {
				s.agenda = append(s.agenda, pending{s.now.Add(o.after), failover.Input{Kind: o.kind, Master: i, Attempt: effect.Attempt, Reason: o.reason}})
			}
		case failover.Hangup:
			s.say(i, "hang up")
		case failover.Changed:
			s.say(i, "%s -> %s (%s)", t.From, t.To, t.Reason)
		}
	}
}

func (s *story) say(master int, format string, args ...any) {
	if !s.quiet {
		fmt.Fprintf(&s.out, "%.2fs %s: %s\n", s.now.Sub(s.start).Seconds(), s.names[master], fmt.Sprintf(format, args...))
	}
}
