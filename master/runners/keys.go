package runners

import (
	"context"
	"errors"
	"slices"

	"brine/internal/event"
	"brine/internal/function"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
)

// keyChange is what one wheel function does to the keys that it matches.
type keyChange struct {
	from     []pki.Folder
	optional map[string]pki.Folder // by the parameter that adds the folder
	apply    func(keys.Dir, keys.Entry) (event.Event, error)
	to       pki.Folder // none for a deletion
}

func (r *Runners) keys() []function.Function {
	match := function.Required("match", function.Any)
	flag := func(name string) function.Param { return function.Optional(name, function.Bool, value.Bool(false)) }
	return []function.Function{{
		Name: "key.list_all", Doc: "Lists the keys in each folder.",
		Run: func(context.Context, *function.Call) (value.Value, error) {
			listing := value.NewDict()
			for _, folder := range pki.Folders() {
				ids, err := pki.List(r.Config.PKIDir, folder)
				if err != nil {
					return nil, err
				}
				listing.Set(string(folder), value.FromStrings(ids))
			}
			return listing, nil
		},
	}, {
		Name: "key.accept", Doc: "Accepts the pending keys that match.", Params: function.Params(match, flag("include_rejected"), flag("include_denied")),
		Run: r.changeKeys(keyChange{
			from: []pki.Folder{pki.Pending}, optional: map[string]pki.Folder{"include_rejected": pki.Rejected, "include_denied": pki.Denied},
			apply: keys.Dir.Accept, to: pki.Accepted,
		}),
	}, {
		Name: "key.reject", Doc: "Rejects the pending keys that match.", Params: function.Params(match, flag("include_accepted"), flag("include_denied")),
		Run: r.changeKeys(keyChange{
			from: []pki.Folder{pki.Pending}, optional: map[string]pki.Folder{"include_accepted": pki.Accepted, "include_denied": pki.Denied},
			apply: keys.Dir.Reject, to: pki.Rejected,
		}),
	}, {
		Name: "key.delete", Doc: "Deletes the keys that match.", Params: function.Params(match),
		Run: r.changeKeys(keyChange{from: pki.Folders(), apply: keys.Dir.Delete}),
	}}
}

// The master sees a removal by itself and rotates, so these need not ask it to.
func (r *Runners) changeKeys(change keyChange) func(context.Context, *function.Call) (value.Value, error) {
	return func(ctx context.Context, c *function.Call) (value.Value, error) {
		dir, folders := keys.Dir(r.Config.PKIDir), slices.Clone(change.from)
		for _, folder := range pki.Folders() {
			for parameter, optional := range change.optional {
				if optional == folder && c.Bool(parameter) {
					folders = append(folders, folder)
				}
			}
		}
		entries, err := dir.Find(globbing(c.Value("match")), folders...)
		var events []event.Event
		changed := value.NewList()
		for i := 0; err == nil && i < len(entries); i++ {
			var e event.Event
			if e, err = change.apply(dir, entries[i]); err == nil {
				events = append(events, e)
				changed.Append(value.Str(entries[i].ID))
			}
		}
		result := value.NewDict()
		if change.to != "" && len(events) > 0 {
			result.Set(string(change.to), changed)
		}
		return result, errors.Join(err, r.client.Fire(ctx, events...))
	}
}
