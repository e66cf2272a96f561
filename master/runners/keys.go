package runners

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"brine/internal/function"
	"brine/internal/hashes"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
)

func (r *Runners) keyDir() keys.Dir { return keys.Dir(r.Config.PKIDir) }

func (r *Runners) keys() []function.Function {
	match, hashType := function.Required("match", function.Any), function.Optional("hash_type", function.Text, nil)
	globMatch := function.Function{
		Name: "key.glob_match", Doc: "Lists the keys that match, by state.", Params: function.Params(match),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return r.listKeys(globbing(c.Value("match")))
		},
	}
	return slices.Concat(r.keyChanges(), r.keyMaking(), []function.Function{globMatch, globMatch.Alias("key.name_match"), {
		Name: "key.list_all", Doc: "Lists the keys in each state, and the master's own.",
		Run: func(context.Context, *function.Call) (value.Value, error) { return r.keysInState("all") },
	}, {
		Name: "key.list", Doc: "Lists the keys in one state: accepted, unaccepted, rejected, denied or all.", Params: function.Params(function.Required("match", function.Text)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) { return r.keysInState(c.Text("match")) },
	}, {
		Name: "key.print", Doc: "Gives the text of the keys that match.", Params: function.Params(match),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			entries, err := r.keyDir().Find(globbing(c.Value("match")), keys.SaltOrder()...)
			if err != nil {
				return nil, err
			}
			return r.keyDir().Describe(entries, func(text string) string { return text })
		},
	}, {
		Name: "key.master_key_str", Doc: "Gives the text of the master's public key.",
		Run: func(context.Context, *function.Call) (value.Value, error) {
			return r.keyDir().Describe([]keys.Entry{{Folder: keys.Local, ID: "master.pub"}}, pki.CleanPEM)
		},
	}, {
		Name: "key.finger", Doc: "Gives the fingerprints of the keys that match.", Params: function.Params(match, hashType),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			return r.fingerprints(c, globbing(c.Value("match")))
		},
	}, {
		Name: "key.finger_master", Doc: "Gives the fingerprint of the master's public key.", Params: function.Params(hashType),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			found, err := r.fingerprints(c, keys.Globs("master.pub"))
			return value.NewDict().Set(string(keys.Local), found.Dict(string(keys.Local)).Copy()), err
		},
	}})
}

func (r *Runners) listKeys(matches func(string) bool) (*value.Dict, error) {
	entries, err := r.keyDir().Find(matches, keys.SaltOrder()...)
	return keys.Listing(entries), err
}

func (r *Runners) keysInState(state string) (value.Value, error) {
	folders := keys.InState(state)
	if len(folders) > 1 {
		folders = append(folders, keys.Local)
	}
	entries, err := r.keyDir().Find(keys.Globs("*"), folders...)
	return keys.Listing(entries, folders...), err
}

func (r *Runners) fingerprints(c *function.Call, matches func(string) bool) (*value.Dict, error) {
	hashType := cmp.Or(c.Text("hash_type"), r.Config.HashType)
	if !slices.Contains(hashes.HashTypes(), hashType) {
		return nil, fmt.Errorf("hash_type is one of %v, not '%s'", hashes.HashTypes(), hashType)
	}
	return r.keyDir().Fingerprints(matches, hashType)
}

func (r *Runners) keyChanges() (all []function.Function) {
	for _, change := range []struct {
		action keys.Action
		doc    string
		flags  []function.Param
	}{
		{keys.Accept, "Accepts the pending keys that ", function.Params(flag("include_rejected"), flag("include_denied"))},
		{keys.Reject, "Rejects the pending keys that ", function.Params(flag("include_accepted"), flag("include_denied"))},
		{keys.Delete, "Deletes the keys that ", nil},
	} {
		run := func(ctx context.Context, c *function.Call) (value.Value, error) {
			return r.changeKeys(ctx, c, change.action)
		}
		all = append(all, function.Function{
			Name: "key." + string(change.action), Doc: change.doc + "match, and lists those that match afterwards.", Run: run,
			Params: append(function.Params(function.Required("match", function.Any)), change.flags...),
		}, function.Function{
			Name: "key." + string(change.action) + "_dict", Doc: change.doc + "a map such as `{minions_pre: [web1]}` names.", Run: run,
			Params: append(function.Params(function.Required("match", function.Dict)), change.flags...),
		})
	}
	return all
}

// idsIn reads the ids of one folder in a map. They are no globs, since a stranger may call its key '*'.
func idsIn(named value.Value) []string {
	if _, isList := value.AsItems(named); isList || named == nil {
		return value.Strings(named)
	}
	return []string{value.Text(named)}
}

func (r *Runners) changeKeys(ctx context.Context, c *function.Call, action keys.Action) (value.Value, error) {
	folders := []pki.Folder{pki.Pending}
	for name, folder := range map[string]pki.Folder{"include_rejected": pki.Rejected, "include_accepted": pki.Accepted, "include_denied": pki.Denied} {
		if action == keys.Delete || c.Declares(name) && c.Bool(name) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	byFolder, isMap := c.Value("match").(*value.Dict)
	matches := globbing(c.Value("match"))
	named := func(folder pki.Folder, id string) bool {
		return slices.Contains(idsIn(byFolder.Get(string(folder))), id)
	}
	if isMap {
		matches = func(id string) bool {
			return slices.ContainsFunc(keys.SaltOrder(), func(folder pki.Folder) bool { return named(folder, id) })
		}
	}
	entries, err := r.keyDir().Find(matches, folders...)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e keys.Entry) bool { return isMap && !named(e.Folder, e.ID) })
	if _, err := keys.NewChange(r.Config, action).Apply(ctx, entries); err != nil {
		return nil, err
	}
	return r.listKeys(matches)
}
