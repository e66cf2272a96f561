package config

import (
	"cmp"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"brine/internal/acl"
	"brine/internal/hashes"
	"brine/internal/value"
)

// Logins is external_auth, with the settings that go with it.
type Logins struct {
	Backends   map[string]LoginBackend
	TokenLife  time.Duration
	KeepACL    bool // a token keeps the permissions that the rest back end gave
	Permissive bool

	SharedSecret          string
	PAMService, PAMPython string

	lifeChoosers value.Value // token_expire_user_override
}

// LoginBackend is one entry of external_auth.
type LoginBackend struct {
	Users acl.Table
	File  PasswordFile // file
	URL   string       // rest
}

// PasswordFile holds the options of the file back end. Fields count from 1.
type PasswordFile struct {
	Path, Type, Hash, Separator, Realm string
	UserField, PasswordField           int
}

// LoginBackends names the back ends that brine has.
func LoginBackends() []string { return []string{"auto", "file", "pam", "rest", "sharedsecret"} }

// MayChooseLife reports whether a user may say how long a token lasts.
func (l *Logins) MayChooseLife(backend, user string) bool {
	byBackend, _ := l.lifeChoosers.(*value.Dict)
	return l.lifeChoosers == value.Bool(true) || slices.Contains(value.Strings(byBackend.Get(backend)), user)
}

func (r *reader) logins() Logins {
	l := Logins{
		Backends: map[string]LoginBackend{}, TokenLife: r.interval("token_expire"), lifeChoosers: r.get("token_expire_user_override"),
		KeepACL: r.flag("keep_acl_in_token"), Permissive: r.flag("permissive_acl"), SharedSecret: r.text("sharedsecret"),
		PAMService: cmp.Or(r.text("auth.pam.service"), "login"), PAMPython: cmp.Or(r.text("auth.pam.python"), "/usr/bin/python3"),
	}
	r.text("token_file") // the commands take it from Opts
	for name := range r.dict("external_auth").All() {
		backend := value.Text(name)
		key := "external_auth:" + backend
		switch {
		case !slices.Contains(LoginBackends(), backend):
			r.noticeLack(key, "brine lacks this back end, so nobody can log in with it; it has %s", strings.Join(LoginBackends(), ", "))
		case r.text("eauth_acl_module") != "":
			r.noticeLack(key, "nobody can log in, since brine cannot take permissions from eauth_acl_module")
		default:
			l.Backends[backend] = r.loginBackend(backend, key)
		}
	}
	if _, used := l.Backends["sharedsecret"]; used && l.SharedSecret == "" {
		r.notice("external_auth:sharedsecret", "nobody can log in with it until sharedsecret is set")
	}
	if _, used := l.Backends["pam"]; used {
		if _, err := exec.LookPath(l.PAMPython); err != nil {
			r.notice("external_auth:pam", "nobody can log in with it until %s is installed, or auth.pam.python names another Python 3", l.PAMPython)
		}
	}
	return l
}

func (r *reader) loginBackend(name, key string) (b LoginBackend) {
	users := value.NewDict()
	for user, list := range r.dict(key).All() {
		if !strings.HasPrefix(value.Text(user), "^") {
			users.SetKey(user, list)
		}
	}
	var problems []error
	b.Users, problems = acl.ParseTable(users)
	for _, problem := range problems {
		r.notice(key, "%v", problem)
	}
	switch name {
	case "file":
		b.File = r.passwordFile(key + ":^")
	case "rest":
		b.URL = r.text(key + ":^url")
		if address, err := url.Parse(b.URL); err != nil || address.Scheme != "http" && address.Scheme != "https" {
			r.notice(key, "nobody can log in with it until ^url is an http or https address")
		}
	}
	return b
}

func (r *reader) passwordFile(prefix string) PasswordFile {
	field := func(name string, fallback int) int {
		if r.get(prefix+name) == nil {
			return fallback
		}
		return max(1, r.integer(prefix+name, 1, 1000))
	}
	f := PasswordFile{
		Path: r.text(prefix + "filename"), Type: cmp.Or(r.text(prefix+"filetype"), "text"), Hash: cmp.Or(r.text(prefix+"hashtype"), "plaintext"),
		Separator: cmp.Or(r.text(prefix+"field_separator"), ":"), Realm: r.text(prefix + "realm"),
		UserField: field("username_field", 1), PasswordField: field("password_field", 2),
	}
	if f.Path == "" {
		r.notice(prefix+"filename", "nobody can log in with the file back end until this is set")
	}
	if !slices.Contains([]string{"text", "htpasswd", "htdigest"}, f.Type) {
		r.expected(prefix+"filetype", "text, htpasswd or htdigest", value.Str(f.Type))
	}
	if _, known := hashes.New(f.Hash); !known && f.Hash != "plaintext" {
		r.expected(prefix+"hashtype", "plaintext or a hash such as sha256", value.Str(f.Hash))
	}
	return f
}
