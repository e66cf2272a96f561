package views

import (
	"fmt"
	"slices"
	"strings"

	"brine/backend/act"
	"brine/backend/fleet"
	"brine/backend/source"
	"brine/internal/value"
)

// Count is a number with its noun.
func Count(n int, noun string) string { return count(n, noun) }

// Named is the one minion's id, or how many there are.
func Named(minions []string) string {
	if len(minions) == 1 {
		return shorten(minions[0], 40)
	}
	return count(len(minions), "minion")
}

// JobDialog says whom a job would reach. The long lists come last, so that they hide no warning.
func JobDialog(snapshot *fleet.Snapshot, what, warning string, order act.Order, plan act.Plan) Dialog {
	d := Dialog{Title: what + " " + Named(plan.Minions)}
	words := []string{order.Fun}
	for _, arg := range order.Args {
		if named, ok := arg.(*value.Dict); ok && named.Has(kwargMarker) {
			words = append(words, keywords(named, value.JSON)...)
		} else {
			words = append(words, value.JSON(arg))
		}
	}
	d.add("Function", strings.Join(words, " "), Plain)
	d.add("Target", order.Target, Plain)
	d.add("Warning", warning, Warning)
	d.addMasters(plan)
	if len(plan.Legs) > 1 && order.Apart {
		d.add("", "Each sends a job of its own.", Quiet)
	} else if len(plan.Legs) > 1 {
		d.add("", "They send one job id, so each minion runs it once.", Quiet)
	}
	deaf := slices.DeleteFunc(slices.Clone(plan.Minions), func(id string) bool {
		m := snapshot.Minion(id)
		return m == nil || m.Condition != fleet.Deaf && m.Condition != fleet.Gone && m.Condition != fleet.Stopped
	})
	d.addFew("No key", "not accepted, so left out: ", plan.Missing)
	d.addFew("Out of reach", "without a master now: ", deaf)
	d.addFew("Perhaps", "no data on them, so they match the target themselves: ", plan.Unsure)
	if len(plan.Legs) == 0 {
		d.add("", "It would reach no minion, so there is nothing to send.", Plain)
	} else {
		d.Rows = append(d.Rows, DialogRow{Label: "Minions", Names: plan.Minions})
	}
	return d
}

func (d *Dialog) add(label, text string, tone Tone) {
	if text != "" {
		d.Rows = append(d.Rows, DialogRow{Label: label, Text: text, Tone: tone})
	}
}

func (d *Dialog) addFew(label, text string, minions []string) {
	const few = 8
	if len(minions) > few {
		d.add(label, fmt.Sprintf("%s%s and %d more", text, strings.Join(minions[:few], " "), len(minions)-few), Warning)
	} else if len(minions) > 0 {
		d.add(label, text+strings.Join(minions, " "), Warning)
	}
}

func (d *Dialog) addMasters(plan act.Plan) {
	var legs []string
	for _, leg := range plan.Legs {
		legs = append(legs, fmt.Sprintf("%s (%s)", leg.Master, count(len(leg.Minions), "minion")))
	}
	for _, why := range plan.Skipped {
		d.add("Left out", why.Error(), Warning)
	}
	d.add("Masters", strings.Join(legs, ", "), Plain)
}

// KeysDialog says which keys would change.
func KeysDialog(order act.KeyOrder, plan act.KeyPlan) Dialog {
	const maxListed = 1000
	verb := string(order.Action)
	d := Dialog{Title: strings.ToUpper(verb[:1]) + verb[1:] + " the keys of " + Named(plan.Minions), Danger: len(plan.Legs) > 0}
	d.add("Target", order.Target, Plain)
	d.addMasters(plan.Plan)
	d.addFew("No change", "no key to "+verb+": ", plan.Missing)
	var contested, rejected, accepted []string
	for _, key := range plan.Keys {
		if key.Contested {
			contested = append(contested, key.Minion)
		}
		switch key.State {
		case source.KeyRejected:
			rejected = append(rejected, key.Minion)
		case source.KeyAccepted:
			accepted = append(accepted, key.Minion)
		}
	}
	d.addFew("Warning", "the masters hold different keys for: ", slices.Compact(contested))
	d.addFew("Warning", "accepted now, and will be cut off: ", slices.Compact(accepted))
	if order.Action == source.AcceptKey {
		d.addFew("Warning", "rejected earlier: ", slices.Compact(rejected))
	}
	if len(plan.Legs) == 0 {
		d.add("", "There is no key to "+verb+".", Plain)
		return d
	}
	d.Rows = append(d.Rows, DialogRow{})
	for _, key := range plan.Keys[:min(len(plan.Keys), maxListed)] {
		const few, shownBytes = 4, 8*3 - 1
		where, half := string(key.State)+" on "+key.Master, (len(key.Fingerprint)+1)/2
		switch {
		case key.Fingerprint == "":
			d.add(key.Minion, where+", fingerprint unknown", Plain)
		case len(plan.Keys) <= few:
			d.add(key.Minion, where+"\n"+key.Fingerprint[:half]+"\n"+key.Fingerprint[half:], Plain)
		default:
			d.add(key.Minion, shorten(key.Fingerprint, shownBytes)+"  "+where, Plain)
		}
	}
	if len(plan.Keys) > maxListed {
		d.add("", fmt.Sprintf("and %d more", len(plan.Keys)-maxListed), Plain)
	}
	return d
}
