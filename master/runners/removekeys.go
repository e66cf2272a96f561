package runners

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/event"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
)

// whereabouts is all that a master knows of where its silent minions might be.
// Silence alone proves nothing: a minion that is on another master cannot report to this one.
type whereabouts struct {
	here       map[string]string           // connected now
	elsewhere  map[string]string           // the other master that holds each
	reports    map[string]event.LinkReport // the last of each brine minion
	configured map[string][]string         // the master grain of each minion that has been here
	others     string                      // a sign that the site has other masters, or ""
	answering  bool                        // some minion is in touch with this master
}

func (r *Runners) whereabouts(ctx context.Context, up []string) (w whereabouts, err error) {
	if r.History == nil {
		return w, errNoHistory
	}
	w.here, w.configured = r.present(), map[string][]string{}
	w.answering = len(up)+len(w.here) > 0
	if r.Elsewhere != nil {
		if w.elsewhere, err = r.Elsewhere(ctx); err != nil {
			return w, fmt.Errorf("no key was removed, since the other masters cannot be asked: %w", err)
		}
	}
	if w.reports, err = r.History.LastReports(ctx); err != nil {
		return w, err
	}
	for minion, err := range r.History.Minions(ctx, "", false) {
		if err != nil {
			return w, err
		}
		w.configured[minion.ID] = value.Strings(minion.Grains.Get("master"))
		if w.others == "" && (len(w.configured[minion.ID]) > 1 || len(w.reports[minion.ID].Links) > 1) {
			w.others = minion.ID + " has several"
		}
	}
	if r.Config.MasterSignPubkey {
		w.others = "master_sign_pubkey is set, as it is for failover"
	}
	return w, nil
}

// reasonToKeep says why a minion that did not answer may be healthy, or returns "".
func (w whereabouts) reasonToKeep(id string) string {
	if master, held := w.elsewhere[id]; held {
		return "it is connected to the master " + master
	}
	if _, connected := w.here[id]; connected {
		return "it is connected to this master, though it did not answer in time"
	}
	if report, reported := w.reports[id]; reported {
		return reasonInReport(report)
	}
	switch masters, seen := w.configured[id]; {
	case len(masters) > 1:
		return "it may be on another of its masters, " + strings.Join(masters, ", ")
	case w.others != "":
		return "it has not reported which masters it has, and " + w.others
	case !seen && !w.answering:
		return "it has never been here and no minion answers, so this master may be a standby"
	}
	return ""
}

func reasonInReport(report event.LinkReport) string {
	others := slices.DeleteFunc(slices.Clone(report.Links), func(l event.Link) bool { return l.Master == report.Via })
	stopped := slices.ContainsFunc(report.Links, func(l event.Link) bool { return l.State == event.LinkStopped })
	// Had a minion with hot masters started again, it would have come here too. One that fails over need not.
	if len(others) == 0 || stopped && !report.Failover {
		return ""
	}
	var names []string
	for _, l := range others {
		if l.State == event.LinkUp {
			return fmt.Sprintf("its last report, of %s, has it connected to the master %s", event.FormatTime(report.Time), l.Master)
		}
		names = append(names, l.Master)
	}
	return "it may be on " + strings.Join(names, " or ") + ", from where it cannot report to this master"
}

// removeKeys deletes the accepted keys of those minions that nothing speaks for.
func (r *Runners) removeKeys(ctx context.Context, up, down []string) error {
	known, err := r.whereabouts(ctx, up)
	if err != nil {
		return err
	}
	var gone []keys.Entry
	for _, id := range down {
		if reason := known.reasonToKeep(id); reason != "" {
			warnf(ctx, "kept the key of %s: %s", id, reason)
		} else {
			gone = append(gone, keys.Entry{Folder: pki.Accepted, ID: id})
		}
	}
	_, err = keys.NewChange(r.Config, keys.Delete).Apply(ctx, gone)
	return err
}
