package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"brine/internal/client"
	"brine/internal/history"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/stockcache"
	"brine/internal/target"
)

func (m *master) Publish(ctx context.Context, job client.Job) (client.Published, error) {
	return client.New(m.settings).Publish(ctx, job)
}

func (m *master) Predict(ctx context.Context, job client.Job) (Prediction, error) {
	matcher, err := target.Compile(job.Target, job.TargetType, target.Options{Delimiter: job.Delimiter, Nodegroups: m.settings.Nodegroups})
	if err != nil {
		return Prediction{}, err
	}
	accepted, err := pki.List(m.keys, pki.Accepted)
	if err != nil {
		return Prediction{}, err
	}
	known := map[string]bool{}
	if needsData(matcher) {
		err = m.eachMinion(ctx, accepted, matcher.NeedsPillar(), func(minion target.Minion) { known[minion.ID] = matcher.Match(minion) })
	}
	return predict(matcher, accepted, known), err
}

func needsData(matcher *target.Matcher) bool { return matcher.NeedsGrains() || matcher.NeedsPillar() }

// predict takes, in known, the outcome for each minion whose grains and pillar could be seen.
func predict(matcher *target.Matcher, accepted []string, known map[string]bool) (p Prediction) {
	for _, id := range accepted {
		switch matches, found := known[id]; {
		case !found && needsData(matcher):
			p.Unsure = append(p.Unsure, id)
		case matches, !found && matcher.Match(target.Minion{ID: id}):
			p.Minions = append(p.Minions, id)
		}
	}
	for _, id := range matcher.Listed() {
		if _, found := slices.BinarySearch(accepted, id); !found {
			p.Missing = append(p.Missing, id)
		}
	}
	slices.Sort(p.Missing)
	return p
}

// eachMinion visits what the history holds of minions, and then whatever newer a stock master has cached of those with these ids.
func (m *master) eachMinion(ctx context.Context, ids []string, withPillar bool, visit func(target.Minion)) error {
	var superseded time.Time
	file, err := history.Open(ctx, history.Path(m.cache))
	if err == nil {
		defer file.Close()
		for minion, err := range file.Minions(ctx, "", withPillar) {
			if err != nil {
				return err
			}
			visit(target.Minion(minion))
		}
		for e := range file.EventsBack(ctx, time.Time{}, endOfTime()) {
			superseded = e.Received
			break
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, id := range ids {
		minion := target.Minion{ID: id}
		if minion.Grains, _, err = stockcache.Read(m.cache, "grains", id, superseded); err == nil && withPillar {
			minion.Pillar, _, err = stockcache.Read(m.cache, "pillar", id, superseded)
		}
		if err != nil {
			return err
		}
		if minion.Grains != nil {
			visit(minion)
		}
	}
	return nil
}

func (m *master) ChangeKeys(ctx context.Context, action KeyAction, ids []string) error {
	wanted := slices.Sorted(slices.Values(ids))
	entries, err := keys.Dir(m.keys).Find(func(id string) bool {
		_, found := slices.BinarySearch(wanted, id)
		return found
	}, action.takesFrom()...)
	if err != nil {
		return err
	}
	_, err = keys.NewChange(m.settings, keys.Action(action)).Apply(ctx, entries)
	for _, id := range ids {
		if !slices.ContainsFunc(entries, func(e keys.Entry) bool { return e.ID == id }) {
			err = errors.Join(err, action.noKey(id))
		}
	}
	return err
}

// takesFrom leaves a denied key to be deleted: accepting it would replace the key of the machine that holds the id.
func (a KeyAction) takesFrom() []pki.Folder {
	return map[KeyAction][]pki.Folder{
		AcceptKey: {pki.Rejected, pki.Pending}, RejectKey: {pki.Pending, pki.Accepted}, DeleteKey: pki.Folders(),
	}[a]
}

func (a KeyAction) noKey(id string) error {
	kind := map[KeyAction]string{AcceptKey: "pending or rejected ", RejectKey: "pending or accepted "}[a]
	return fmt.Errorf("%s has no %skey to %s", id, kind, a)
}
