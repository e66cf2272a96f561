package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/backend/fleet"
	"brine/internal/client"
	"brine/internal/value"
	"brine/views"
)

// scene is one thing done to the fleet, and what the console should then observe.
type scene struct {
	name    string
	intro   string
	view    views.View
	minion  string
	act     func(context.Context) error
	outcome func(snapshot *fleet.Snapshot, began time.Time) outcome
}

// outcome has no summary until all of it has been observed.
type outcome struct {
	summary string
	details []string
}

const deployTag = "deploy/finished"

// refusal is a scene that cannot be played now, and says why.
func refusal(why string) scene {
	return scene{intro: why, act: func(context.Context) error { return errors.New(why) }}
}

func (d *director) opening() scene {
	return scene{
		name: "start", intro: fmt.Sprintf("Starting %d masters and %d minions on loopback.", len(d.masters), len(d.minions)),
		act: d.start,
		outcome: func(snapshot *fleet.Snapshot, _ time.Time) outcome {
			hot := 0
			for _, host := range d.minions {
				m := snapshot.Minion(host.id)
				if m == nil || m.Report == nil || m.Report.Pillar.Digest == "" || len(m.Generations) == 0 || !m.Cells[0].Holds() || host.hot && !m.Cells[1].Holds() {
					return outcome{}
				}
				if !m.Report.Failover {
					hot++
				}
			}
			return outcome{summary: fmt.Sprintf("%d minions use %s with a standby, and %d hold both masters.", len(d.minions)-hot, d.masters[0].name, hot)}
		},
	}
}

// holding lists the minions that the console shows on a master.
func (d *director) holding(snapshot *fleet.Snapshot, host *masterHost) (minions []*minionHost) {
	for _, m := range d.minions {
		if seen := snapshot.Minion(m.id); seen != nil && seen.Cells[slices.Index(d.masters, host)].Holds() {
			minions = append(minions, m)
		}
	}
	return minions
}

// find returns a moment of one kind for each minion, or nothing if one lacks it.
func find(snapshot *fleet.Snapshot, minions []*minionHost, began time.Time, kind fleet.Kind) (found []fleet.Moment) {
	for _, m := range snapshot.Moments() {
		wanted := slices.ContainsFunc(minions, func(host *minionHost) bool { return host.id == m.Minion })
		if wanted && m.Kind == kind && m.Time.After(began) && !slices.ContainsFunc(found, func(f fleet.Moment) bool { return f.Minion == m.Minion }) {
			found = append(found, m)
		}
	}
	if len(found) < len(minions) {
		return nil
	}
	return found
}

func told(moments []fleet.Moment) (lines []string) {
	for _, m := range moments {
		lines = append(lines, fmt.Sprintf("%s %-9s %s", m.Time.Local().Format("15:04:05.000"), m.Minion, views.Sentence(m)))
	}
	return lines
}

func failoverOnly(minions []*minionHost) []*minionHost {
	return slices.DeleteFunc(slices.Clone(minions), func(m *minionHost) bool { return m.hot })
}

func (d *director) killing(host *masterHost) scene {
	if host.running == nil {
		return refusal(host.name + " is dead already. R revives it.")
	}
	return d.losing(host, "Killing "+host.name+".", host.kill)
}

func (d *director) freezing(host *masterHost) scene {
	if !host.well() {
		return refusal(host.name + " is down already. R revives it.")
	}
	return d.losing(host, "Freezing "+host.name+": nothing closes, so only heartbeats can tell.", host.freeze)
}

func (d *director) losing(host *masterHost, intro string, fail func()) scene {
	held := d.holding(d.latest.Load(), host)
	movers := failoverOnly(held)
	return scene{
		name: "failover", intro: intro, act: func(context.Context) error { fail(); return nil },
		outcome: func(snapshot *fleet.Snapshot, began time.Time) outcome {
			if !slices.ContainsFunc(d.masters, (*masterHost).well) {
				return outcome{summary: "No master is left to hear from. The minions will report what happened."}
			}
			moved := find(snapshot, movers, began, fleet.FailedOver)
			switch {
			case len(d.holding(snapshot, host)) > 0 || len(moved) < len(movers):
				return outcome{}
			case len(moved) == 0:
				return outcome{summary: fmt.Sprintf("%d minions lost %s, and none had to move.", len(held), host.name)}
			}
			last := moved[len(moved)-1]
			return outcome{fmt.Sprintf("%d minions failed over to %s in %s; %d hot ones kept it.",
				len(moved), last.Master, last.Time.Sub(began).Round(time.Millisecond), len(held)-len(moved)), told(moved)}
		},
	}
}

func (d *director) reviving(host *masterHost) scene {
	if host.well() {
		return refusal("Both masters are well. K kills one, and F freezes it.")
	}
	away := failoverOnly(d.holding(d.latest.Load(), d.masters[1]))
	return scene{
		name: "failback", intro: "Reviving " + host.name + ". Minions test a primary before they go back to it.", act: host.revive,
		outcome: func(snapshot *fleet.Snapshot, began time.Time) outcome {
			back := d.holding(snapshot, host)
			wanted := len(d.minions)
			if host != d.masters[0] && d.masters[0].well() {
				wanted -= len(failoverOnly(d.minions))
			}
			if len(back) < wanted {
				return outcome{}
			}
			if home := find(snapshot, away, began, fleet.FailedBack); len(home) > 0 {
				return outcome{fmt.Sprintf("%d minions failed back to %s, the last after %s.",
					len(home), host.name, home[len(home)-1].Time.Sub(began).Round(100*time.Millisecond)), told(home)}
			}
			if len(away) > 0 && host == d.masters[0] && d.masters[1].well() {
				return outcome{}
			}
			return outcome{summary: fmt.Sprintf("%d minions are back on %s.", len(back), host.name)}
		},
	}
}

// cutting leaves a minion half-open: it can still send, but no job reaches it.
func (d *director) cutting(minion *minionHost, host *masterHost) scene {
	if host = d.masterOf(minion, host); host == nil {
		return refusal(minion.id + " has no link to cut.")
	}
	return scene{
		name: "cut link", intro: fmt.Sprintf("Cutting %s's link from %s without closing it.", minion.id, host.name), minion: minion.id,
		act: func(context.Context) error { minion.cables[host].publications.FreezeEstablished(); return nil },
		outcome: func(snapshot *fleet.Snapshot, began time.Time) outcome {
			lost := find(snapshot, []*minionHost{minion}, began, fleet.Lost)
			if len(lost) == 0 || !slices.Contains(d.holding(snapshot, host), minion) && host == d.masters[0] || d.masterOf(minion, host) == nil {
				return outcome{}
			}
			return outcome{summary: fmt.Sprintf("%s noticed the silence in %s and mended it by itself.", minion.id, lost[0].Time.Sub(began).Round(100*time.Millisecond))}
		},
	}
}

// masterOf is a working master that the minion holds, the preferred one if possible, or nil.
func (d *director) masterOf(minion *minionHost, preferred *masterHost) *masterHost {
	for _, host := range append([]*masterHost{preferred}, d.masters...) {
		if host.well() && slices.Contains(d.holding(d.latest.Load(), host), minion) {
			return host
		}
	}
	return nil
}

func (d *director) resending(minion *minionHost) scene {
	if minion.hot {
		minion = d.minions[0] // a hot minion needs no retry: its other master acknowledges
	}
	host := d.masterOf(minion, d.masters[0])
	if host == nil {
		return refusal(minion.id + " has no master to send an event to.")
	}
	duplicate := func(snapshot *fleet.Snapshot, began time.Time) outcome {
		for _, e := range snapshot.Events {
			if e.Tag == deployTag && e.Verdict.Class == fleet.Duplicate && e.Time.After(began) {
				return outcome{
					fmt.Sprintf("%s sent it again. %s knew the duplicate and dropped it.", e.Minion, e.Source),
					[]string{fmt.Sprintf("%s %s from %s: %s, %s", e.Time.Local().Format("15:04:05.000"), e.Tag, e.Minion, e.Verdict.Class, e.Verdict.Basis)},
				}
			}
		}
		return outcome{}
	}
	return scene{
		name: "duplicate", intro: minion.id + " sends an event, and the network loses the acknowledgement.", view: views.Events, outcome: duplicate,
		act: func(ctx context.Context) error {
			// The reply that is lost may be to some other request of the minion's.
			const tries, patience = 4, 4 * time.Second
			for range tries {
				began := time.Now()
				minion.cables[host].requests.SwallowNextReply()
				data := value.NewDict().SetStr("release", fmt.Sprintf("1.4.%d", 2+d.edits))
				if err := host.publish(ctx, minion.id, "event.send", value.Str(deployTag), data); err != nil {
					return err
				}
				found, err := d.await(ctx, patience, func(s *fleet.Snapshot) bool { return duplicate(s, began).summary != "" })
				if found || err != nil {
					return err
				}
			}
			return errors.New("the console did not observe the duplicate")
		},
	}
}

func (d *director) editing() scene {
	minion := d.minions[0]
	if d.masterOf(minion, d.masters[0]) == nil {
		return refusal("No master can serve pillar now. R revives one.")
	}
	return scene{
		name: "pillar diff", intro: "Editing a pillar file. The masters notice and tell the minions.", view: views.Pillar, minion: minion.id,
		act: func(context.Context) error { return d.editPillar() },
		outcome: func(snapshot *fleet.Snapshot, began time.Time) outcome {
			m := snapshot.Minion(minion.id)
			newest := len(m.Generations) - 1
			if newest < 1 || m.Report == nil || m.Generations[newest].Time.Before(began) || m.Report.Pillar.Digest != m.Generations[newest].Digest {
				return outcome{}
			}
			previous, _ := m.Before(newest)
			older, _ := previous.Data()
			newer, _ := m.Generations[newest].Data()
			changes := views.MaskedChanges(fleet.Diff(older, newer))
			if len(changes) == 0 {
				return outcome{}
			}
			return outcome{fmt.Sprintf("%s holds the new pillar after %s: %d keys differ.",
				m.ID, m.Report.Pillar.Time.Sub(began).Round(10*time.Millisecond), len(changes)), changes}
		},
	}
}

// chatter runs an everyday job, so that the bus has something on it.
func (d *director) chatter(ctx context.Context) {
	jobs := []string{"web-* test.ping", "db-* grains.get os", "api-01 pillar.items", "lb-* test.version"}
	job := strings.Fields(jobs[d.chats%len(jobs)])
	d.chats++
	if i := slices.IndexFunc(d.masters, (*masterHost).well); i >= 0 {
		_ = d.masters[i].publish(ctx, job[0], job[1], value.FromStrings(job[2:]).Items...) // it is only scenery
	}
}

func (m *masterHost) publish(ctx context.Context, target, fun string, arg ...value.Value) error {
	_, err := client.New(m.config).Publish(ctx, client.Job{Target: value.Str(target), Fun: value.Str(fun), Arg: arg})
	return err
}
