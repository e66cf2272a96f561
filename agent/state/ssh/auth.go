package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/conffile"
	"brine/agent/system/sshkeys"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// keyOf reads a whole line of authorized_keys, or a bare key. The arguments fill in the rest.
func keyOf(s *step.Step, text string) sshkeys.Key {
	k, whole := sshkeys.ParseKey(text)
	if !whole {
		data, comment, _ := strings.Cut(strings.TrimSpace(text), " ")
		k = sshkeys.Key{Type: s.Text("enc"), Data: data, Comment: strings.TrimSpace(comment)}
	}
	k.Options, k.Comment = cmp.Or(k.Options, optionsOf(s)), cmp.Or(k.Comment, s.Text("comment"))
	return k
}

func optionsOf(s *step.Step) string { return strings.Join(arg.Texts(s.Value("options")), ",") }

type missingSource string

func (m missingSource) Error() string {
	return "Failed to add the ssh key. Source file " + string(m) + " is missing"
}

// load returns the user's file and the keys that the state is about: those in its source, or else those named.
func load(ctx context.Context, s *step.Step, named ...string) (file *sshkeys.Authorized, keys []sshkeys.Key, err error) {
	if file, err = sshkeys.LoadAuthorized(ctx, s.Text("user"), s.Text("config")); err != nil {
		return nil, nil, err
	}
	source := s.Text("source")
	if source == "" {
		for _, text := range named {
			keys = append(keys, keyOf(s, text))
		}
		return file, keys, nil
	}
	data, err := s.Files.Read(ctx, fileclient.Source{URL: source, Saltenv: s.Saltenv()})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, missingSource(source)
	} else if err != nil {
		return nil, nil, err
	}
	if keys = sshkeys.ParseKeys(conffile.Parse(string(data)).Lines); keys == nil {
		return nil, nil, fmt.Errorf("No keys detected in %s. Is file properly formatted?", source)
	}
	for i := range keys {
		keys[i].Options = cmp.Or(optionsOf(s), keys[i].Options)
	}
	return file, keys, nil
}

// resultOf words what one key needed.
func resultOf(s *step.Step, name string, need sshkeys.Need) step.Result {
	user := s.Text("user")
	done, change := "added", "New"
	if need == sshkeys.Update {
		done, change = "updated", "Updated"
	}
	switch {
	case need == sshkeys.Exists:
		return step.Unchanged(fmt.Sprintf("The authorized host key %s is already present for user %s", name, user))
	case s.Test:
		return step.Planned(fmt.Sprintf("Key %s for user %s is set to be %s", name, user, done), nil)
	}
	return step.Changed(fmt.Sprintf("The authorized host key %s for user %s was %s", name, user, done), value.NewDict().SetStr(name, change))
}

func save(s *step.Step, file *sshkeys.Authorized) error {
	if s.Test {
		return nil
	}
	return file.Save()
}

func authPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	file, keys, err := load(ctx, s, s.Name())
	if err != nil {
		return step.Result{}, err
	}
	overall, plan := sshkeys.Exists, ""
	for _, k := range keys {
		need, err := file.Set(k)
		if err != nil {
			return step.Result{}, err
		}
		if need != sshkeys.Exists {
			plan += fmt.Sprintf("Set to %s: %s\n", need, k.Data)
		}
		if need == sshkeys.Update || overall == sshkeys.Exists {
			overall = need
		}
	}
	switch source := s.Text("source"); {
	case source == "":
		return resultOf(s, keys[0].Data, overall).Unless(save(s, file))
	case !s.Test:
		return resultOf(s, s.Name(), overall).Unless(file.Save())
	case plan == "":
		return step.Unchanged("All host keys in file " + source + " are already present"), nil
	}
	return step.Planned(plan, nil), nil
}

func authAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	file, keys, err := load(ctx, s, s.Name())
	if source, missing := errors.AsType[missingSource](err); missing { // Salt succeeds, in silence
		warning := "No key was removed: the source file " + string(source) + " is missing"
		return step.Result{Outcome: step.Succeeded, Extra: value.NewDict().Set("warnings", value.FromStrings([]string{warning}))}, nil
	}
	if err != nil {
		return step.Result{}, err
	}
	var plan string
	for _, k := range keys {
		if file.Delete(k.Data) {
			plan += "Set to remove: " + k.Data + "\n"
		}
	}
	name, absent := s.Name(), "All host keys in file "+s.Text("source")+" are already absent"
	if s.Text("source") == "" {
		name, absent = keys[0].Data, "Key is already absent"
		plan = fmt.Sprintf("Key %s for user %s is set for removal", name, s.Text("user"))
	}
	switch {
	case s.Test && file.Changed():
		return step.Planned(plan, nil), nil
	case s.Test:
		return step.Unchanged(absent), nil
	case !file.Changed():
		return step.Unchanged("Key not present"), nil
	}
	return step.Changed("Key removed", value.NewDict().SetStr(name, "Removed")).Unless(file.Save())
}

// authManage writes once, so that a bad key among the new ones does not cost the user the old.
func authManage(ctx context.Context, s *step.Step) (step.Result, error) {
	file, keys, err := load(ctx, s, value.Strings(s.Value("ssh_keys"))...)
	if err != nil {
		return step.Result{}, err
	}
	var comments []string
	changes := value.NewDict()
	for _, held := range sshkeys.ParseKeys(file.Lines) {
		if slices.ContainsFunc(keys, func(k sshkeys.Key) bool { return k.Data == held.Data }) {
			continue
		}
		if file.Delete(held.Data); s.Test {
			comments = append(comments, held.Data+" Key set for removal")
		} else {
			changes.SetStr(held.Data, "Key removed")
		}
	}
	for _, k := range keys {
		need, err := file.Set(k)
		if err != nil {
			return step.Result{}, err
		}
		if one := resultOf(s, k.Data, need); one.Changes != nil {
			changes.Update(one.Changes)
		} else {
			comments = append(comments, one.Comment)
		}
	}
	if s.Test && file.Changed() {
		return step.Planned(strings.Join(comments, "\n"), nil), nil
	}
	return step.Changed(strings.Join(comments, "\n"), changes).Unless(save(s, file))
}
