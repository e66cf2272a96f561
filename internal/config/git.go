package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"brine/internal/value"
)

// The parameters of a remote that also have a setting for all remotes, as in gitfs_root.
const (
	gitShared = "base fallback root ssl_verify refspecs ref_types disable_saltenv_mapping update_interval proxy " +
		"user password privkey passphrase insecure_auth"
	gitfsShared     = gitShared + " mountpoint saltenv_whitelist saltenv_blacklist saltenv"
	gitPillarShared = gitShared + " env branch"
)

// GitRemote is one entry of gitfs_remotes, or of the git ext_pillar.
type GitRemote struct {
	URL            string
	Name           string // for choosing remotes in runners
	User, Password string
	PrivateKey     string // a file
	Passphrase     string
	SSLVerify      bool
	Proxy          string
	Refspecs       []string
	UpdateInterval time.Duration

	Base        string // the branch or tag of the base environment
	Fallback    string
	AllSaltenvs string   // the branch or tag of every environment
	RefTypes    []string // of branch, tag and sha
	Root        string
	Mountpoint  string

	// For gitfs.
	Saltenvs              map[string]GitSaltenv
	DisableSaltenvMapping bool
	Whitelist, Blacklist  []string

	// For pillar.
	Branch string // may be AnyEnv
	Env    string
}

// GitSaltenv overrides a remote's parameters for one environment. A nil field does not.
type GitSaltenv struct{ Ref, Root, Mountpoint *string }

func (r *reader) gitDefaults(prefix, shared string) GitRemote {
	var remote GitRemote
	for name := range strings.FieldsSeq(shared) {
		key := prefix + "_" + name
		r.setGitParameter(&remote, key, pair{name, r.get(key)})
	}
	return remote
}

func (r *reader) gitfs(enabled bool) []GitRemote {
	const key = "gitfs_remotes"
	defaults := r.gitDefaults("gitfs", gitfsShared)
	entries := r.pairs(key, r.get(key))
	if !enabled {
		if len(entries) > 0 {
			r.notice(key, "has no effect, since fileserver_backend does not list gitfs")
		}
		return nil
	}
	var remotes []GitRemote
	for _, entry := range entries {
		remote := defaults
		remote.URL = entry.name
		remotes = append(remotes, r.gitRemote(key, remote, entry.value, gitfsShared, r.flag("gitfs_insecure_auth")))
	}
	return remotes
}

func (r *reader) gitPillar(defaults GitRemote, entries value.Value) []GitRemote {
	const key = "ext_pillar"
	if text, ok := entries.(value.Str); ok {
		entries = value.NewList(text)
	}
	var remotes []GitRemote
	for _, entry := range r.pairs(key, entries) {
		remote := defaults
		switch words := strings.Fields(entry.name); len(words) {
		case 1:
			remote.URL = words[0]
		case 2:
			remote.Branch, remote.URL = words[0], words[1]
		default:
			r.invalid(key, "a git remote is written 'BRANCH URL', with its parameters in a list below it")
			continue
		}
		remotes = append(remotes, r.gitRemote(key, remote, entry.value, gitShared+" env mountpoint", r.flag("git_pillar_insecure_auth")))
	}
	return remotes
}

func (r *reader) gitRemote(key string, remote GitRemote, parameters value.Value, allowed string, insecure bool) GitRemote {
	// A public key follows from the private one, and brine fetches all history.
	valid := strings.Fields(allowed + " all_saltenvs name pubkey depth")
	for _, parameter := range r.pairs(key, parameters) {
		if !slices.Contains(valid, parameter.name) {
			r.invalid(key, "a git remote has no parameter '%s'; it has %s", parameter.name, strings.Join(valid, ", "))
		}
		if parameter.name == "insecure_auth" {
			insecure = r.asFlag(key, parameter.value)
		}
		r.setGitParameter(&remote, key, parameter)
	}
	if strings.HasPrefix(strings.ToLower(remote.URL), "http://") && remote.Password != "" && !insecure {
		r.refuse(key, "a password would be sent over plain http; use https, or set insecure_auth")
	}
	if strings.HasPrefix(remote.Password, "sdb://") || strings.HasPrefix(remote.Passphrase, "sdb://") {
		r.refuseLack(key, "a git credential comes from an sdb profile that brine cannot read")
	}
	if ref := remote.Saltenvs["base"].Ref; ref != nil {
		remote.Base = *ref
	}
	return remote
}

func (r *reader) setGitParameter(remote *GitRemote, key string, p pair) {
	texts := map[string]*string{
		"base": &remote.Base, "fallback": &remote.Fallback, "all_saltenvs": &remote.AllSaltenvs,
		"name": &remote.Name, "branch": &remote.Branch, "env": &remote.Env, "proxy": &remote.Proxy, "user": &remote.User,
		"password": &remote.Password, "privkey": &remote.PrivateKey, "passphrase": &remote.Passphrase,
	}
	if field, ok := texts[p.name]; ok {
		*field = r.asText(key, p.value)
	}
	switch p.name {
	case "root":
		remote.Root = treePath(r.asText(key, p.value))
	case "mountpoint":
		remote.Mountpoint = treePath(r.asText(key, p.value))
	case "ssl_verify":
		remote.SSLVerify = p.value == nil || r.asFlag(key, p.value)
	case "disable_saltenv_mapping":
		remote.DisableSaltenvMapping = r.asFlag(key, p.value)
	case "update_interval":
		remote.UpdateInterval = cmp.Or(r.asDuration(key, p.value, time.Second), time.Minute)
	case "refspecs":
		remote.Refspecs = r.commaList(key, p.value)
	case "ref_types":
		remote.RefTypes = r.refTypes(key, p.value)
	case "saltenv_whitelist":
		remote.Whitelist = r.commaList(key, p.value)
	case "saltenv_blacklist":
		remote.Blacklist = r.commaList(key, p.value)
	case "saltenv":
		remote.Saltenvs = r.gitSaltenvs(key, remote.Saltenvs, p.value)
	}
}

func treePath(path string) string {
	path = strings.Trim(strings.TrimPrefix(path, "salt://"), "/")
	if path == "." {
		return ""
	}
	return strings.TrimPrefix(path, "./")
}

func (r *reader) commaList(key string, v value.Value) []string {
	if text, ok := v.(value.Str); ok {
		return strings.FieldsFunc(string(text), func(c rune) bool { return c == ',' || c == ' ' })
	}
	return r.asTexts(key, v)
}

func (r *reader) refTypes(key string, v value.Value) []string {
	kinds := r.commaList(key, v)
	for i, kind := range kinds {
		if kinds[i] = strings.ToLower(kind); kinds[i] != "branch" && kinds[i] != "tag" && kinds[i] != "sha" {
			r.expected(key, "ref_types of branch, tag or sha", value.Str(kind))
		}
	}
	return kinds
}

func (r *reader) gitSaltenvs(key string, inherited map[string]GitSaltenv, v value.Value) map[string]GitSaltenv {
	all := map[string]GitSaltenv{}
	for env, settings := range inherited {
		all[env] = settings
	}
	for _, env := range r.pairs(key, v) {
		settings := all[env.name]
		for _, p := range r.pairs(key, env.value) {
			switch text := r.asText(key, p.value); p.name {
			case "ref":
				settings.Ref = &text
			case "root":
				settings.Root = new(treePath(text))
			case "mountpoint":
				settings.Mountpoint = new(treePath(text))
			default:
				r.invalid(key, "a saltenv has ref, root and mountpoint, but not '%s'", p.name)
			}
		}
		all[env.name] = settings
	}
	return all
}
