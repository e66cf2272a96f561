package ssh

import (
	"context"
	"errors"
	"fmt"

	"brine/agent/state/step"
	"brine/agent/system/sshkeys"
	"brine/internal/value"
)

func knownPresent(ctx context.Context, s *step.Step) (step.Result, error) {
	host, config := sshkeys.HostFrom(s.Call, s.Name()), sshkeys.KnownPath(s.Text("user"), s.Text("config"))
	if err := host.Check(); err != nil {
		return step.Result{}, err
	}
	file, err := sshkeys.LoadKnown(ctx, s.Text("user"), config)
	// In a dry run, an earlier state may be going to add the user.
	if err != nil && (!s.Test || !errors.Is(err, sshkeys.ErrNoUser)) {
		return step.Result{}, err
	}
	if s.Test {
		switch file.Need(host) {
		case sshkeys.Add:
			return step.Planned("Key for "+host.Name+" is set to be added to "+config, nil), nil
		case sshkeys.Update:
			return step.Planned("Key for "+host.Name+" is set to be updated in "+config, nil), nil
		}
		return step.Unchanged("Host " + host.Name + " is already in " + config), nil
	}
	changes, err := file.Learn(ctx, host)
	if changes == nil || err != nil {
		return step.Unchanged(host.Name + " already exists in " + config), err
	}
	first := changes.Items("new")[0].(*value.Dict)
	comment := fmt.Sprintf("%s's key(s) saved to %s", host.Name, config)
	switch {
	case host.Key != "":
		comment = fmt.Sprintf("%s's key saved to %s (key: %s)", host.Name, config, host.Key)
	case host.Fingerprint != "":
		comment = fmt.Sprintf("%s's key saved to %s (fingerprint: %s)", host.Name, config, first.Str("fingerprint"))
	case host.Type != "":
		comment = fmt.Sprintf("%s's %s key saved to %s (key: %s)", host.Name, host.Type, config, first.Str("key"))
	}
	return step.Changed(comment, changes), nil
}

func knownAbsent(ctx context.Context, s *step.Step) (step.Result, error) {
	host, config := sshkeys.Host{Name: s.Name()}, sshkeys.KnownPath(s.Text("user"), s.Text("config"))
	file, err := sshkeys.LoadKnown(ctx, s.Text("user"), config)
	if err != nil && !errors.Is(err, sshkeys.ErrNoUser) {
		return step.Result{}, err
	}
	old, err := sshkeys.Describe(file.Find(host), "")
	if old == nil {
		return step.Unchanged("Host is already absent"), err
	}
	if s.Test {
		return step.Planned("Key for "+host.Name+" is set to be removed from "+config, nil), nil
	}
	comment, err := file.Forget(host)
	return step.Changed(comment, value.NewDict().Set("old", old).Set("new", nil)).Unless(err)
}
