package gitcli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/value"
)

// Holds reports whether the folder has an entry, such as .git.
func (r *Repo) Holds(name string) bool {
	_, err := os.Stat(filepath.Join(r.Dir, name))
	return err == nil
}

// Empty removes all that the folder holds.
func (r *Repo) Empty() error {
	dir, err := safefile.OpenDir(r.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := os.ReadDir(r.Dir)
	for _, entry := range entries {
		err = cmp.Or(err, dir.RemoveAll(entry.Name()))
	}
	return err
}

// Clone clones an address into the folder.
func (r *Repo) Clone(ctx context.Context, address string, options ...string) error {
	_, err := r.online(ctx, "/", slices.Concat([]string{"clone"}, options, []string{"--", address, r.Dir})...)
	return err
}

// Init makes the folder a repository.
func (r *Repo) Init(ctx context.Context, options ...string) (string, error) {
	return r.run(ctx, "/", nil, slices.Concat([]string{"init"}, options, []string{"--", r.Dir}))
}

// RemoteRefs maps the refs at an address to their ids.
func (r *Repo) RemoteRefs(ctx context.Context, address string, options ...string) (*value.Dict, error) {
	text, err := r.online(ctx, "/", slices.Concat([]string{"ls-remote"}, options, []string{"--", address})...)
	refs := value.NewDict()
	for line := range strings.Lines(text) {
		if id, name, found := strings.Cut(strings.TrimSpace(line), "\t"); found {
			refs.SetStr(name, id)
		}
	}
	return refs, err
}

// Commit returns the id of the commit that a name stands for, or "".
func (r *Repo) Commit(ctx context.Context, name string) string {
	id, _ := r.Git(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	return id
}

// ShortName returns the branch that a name such as HEAD stands for, or "". A detached HEAD is "HEAD".
func (r *Repo) ShortName(ctx context.Context, name string) string {
	if short, err := r.Git(ctx, "rev-parse", "--abbrev-ref", name); err == nil {
		return short
	}
	return ""
}

// Refs names the local "heads" or "tags".
func (r *Repo) Refs(ctx context.Context, kind string) ([]string, error) {
	text, err := r.Git(ctx, "for-each-ref", "--format=%(refname:strip=2)", "refs/"+kind+"/")
	return strings.Fields(text), err
}

// RemoteURL returns a remote's address as it is configured, or "".
func (r *Repo) RemoteURL(ctx context.Context, remote string) string {
	address, _ := r.Git(ctx, "config", "--local", "--get", "remote."+remote+".url")
	return address
}

// SetRemote adds a remote, or changes its address.
func (r *Repo) SetRemote(ctx context.Context, remote, address string) error {
	verb := "set-url"
	if r.RemoteURL(ctx, remote) == "" {
		verb = "add"
	}
	return r.Do(ctx, "remote", verb, "--", remote, address)
}

// Fetch fetches from a remote, and reports whether any ref moved.
func (r *Repo) Fetch(ctx context.Context, remote string, force bool, refspecs ...string) (bool, error) {
	args := []string{"fetch"}
	if force {
		args = append(args, "--force")
	}
	before, _ := r.Git(ctx, "for-each-ref")
	err := r.Do(ctx, slices.Concat(args, []string{"--", remote}, refspecs)...)
	after, _ := r.Git(ctx, "for-each-ref")
	return before != after, err
}

// Checkout checks out a revision.
func (r *Repo) Checkout(ctx context.Context, rev string, force bool, options ...string) error {
	if force {
		options = append(options, "--force")
	}
	return r.Do(ctx, slices.Concat([]string{"checkout"}, options, []string{rev, "--"})...)
}

// UpdateSubmodules checks out every submodule.
func (r *Repo) UpdateSubmodules(ctx context.Context) error {
	return r.Do(ctx, "submodule", "update", "--init", "--recursive")
}

// config works on the repository's own configuration, or with no folder on the user's.
func (r *Repo) config(ctx context.Context, action string, operands ...string) (string, error) {
	scope := "--local"
	if r.Dir == "" {
		scope = "--global"
	}
	return r.Git(ctx, append([]string{"config", scope, "-z", action, "--"}, operands...)...)
}

func (r *Repo) lookUp(ctx context.Context, action string, operands ...string) ([]string, error) {
	text, err := r.config(ctx, action, operands...)
	if program.Status(err) == 1 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00"), nil
}

// Config returns a key's values.
func (r *Repo) Config(ctx context.Context, key string) ([]string, error) {
	return r.lookUp(ctx, "--get-all", key)
}

// ConfigMatching maps the keys that match a pattern to their values. A second pattern narrows the values.
func (r *Repo) ConfigMatching(ctx context.Context, patterns ...string) (*value.Dict, error) {
	entries, err := r.lookUp(ctx, "--get-regexp", patterns...)
	found := value.NewDict()
	for _, entry := range entries {
		key, setting, _ := strings.Cut(entry, "\n")
		found.Set(key, value.NewList(append(found.Items(key), value.FromRaw(setting))...))
	}
	return found, err
}

// SetConfig gives a key these values. With add, it keeps those that it has.
func (r *Repo) SetConfig(ctx context.Context, key string, values []string, add bool) error {
	for i, setting := range values {
		action := "--add"
		if i == 0 && !add {
			action = "--replace-all"
		}
		if _, err := r.config(ctx, action, key, setting); err != nil {
			return err
		}
	}
	return nil
}

// UnsetConfig removes a key's values, or those that match a pattern.
func (r *Repo) UnsetConfig(ctx context.Context, key string, pattern ...string) error {
	_, err := r.config(ctx, "--unset-all", append([]string{key}, pattern...)...)
	return err
}

// InitOptions reads Salt's arguments for a new repository.
func InitOptions(c *function.Call) (options []string) {
	if c.Bool("bare") {
		options = append(options, "--bare")
	}
	for _, param := range []string{"template", "separate_git_dir"} {
		if c.Bool(param) {
			options = append(options, "--"+strings.ReplaceAll(param, "_", "-")+"="+c.Text(param))
		}
	}
	// YAML has dropped a mode's leading zero.
	if mode, isMode := c.Value("shared").(value.Int); isMode {
		return append(options, "--shared=0"+value.Text(mode))
	} else if c.Value("shared") != nil {
		return append(options, "--shared="+strings.ToLower(value.Text(c.Value("shared"))))
	}
	return options
}

// ConfigValues reads Salt's value and multivar arguments.
func ConfigValues(c *function.Call) ([]string, error) {
	switch several, isList := value.AsItems(c.Value("multivar")); {
	case (c.Value("value") == nil) == (c.Value("multivar") == nil) || isList && len(several) == 0:
		return nil, errors.New("Only one of 'value' and 'multivar' is permitted")
	case c.Value("value") != nil:
		return []string{c.Text("value")}, nil
	case isList:
		return value.Strings(c.Value("multivar")), nil
	}
	return strings.Split(value.Text(c.Value("multivar")), ","), nil
}
