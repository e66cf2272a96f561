// Package eauth logs users in by external_auth, keeps their tokens and says what they may do.
//
// Tokens live in memory, so a restart ends them. Permissions are looked up at
// each use, so a reload takes effect on tokens that are out.
package eauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"

	"brine/internal/acl"
	"brine/internal/config"
	"brine/internal/metrics"
	"brine/internal/plain"
	"brine/internal/value"
)

const (
	maxUserBytes     = 256
	maxPasswordBytes = 1024
	checksAtOnce     = 8
	checkWithin      = 30 * time.Second
	longestLife      = 10 * 365 * 24 * time.Hour
)

var (
	// ErrDenied is all that a stranger learns of a failed login.
	ErrDenied = errors.New("Could not authenticate using provided credentials")
	// ErrThrottled means that the password was not even looked at.
	ErrThrottled = errors.New("Too many failed logins; try again later")
)

// Credentials are what a user offers.
type Credentials struct {
	Backend, User, Password string
	Life                    time.Duration // 0 for token_expire; only some users may choose
	From                    netip.Addr
}

// CredentialsIn reads the fields of a request, as Salt names them.
func CredentialsIn(fields *value.Dict, from netip.Addr) Credentials {
	text := func(key string) string {
		if fields.Get(key) == nil {
			return ""
		}
		return value.Text(fields.Get(key)) // YAML makes a number of some passwords
	}
	seconds, _ := value.DecodeJSON(text("token_expire")) // what is no number asks for nothing
	life, _ := value.AsFloat(seconds)
	return Credentials{
		Backend: text("eauth"), User: text("username"), Password: text("password"), From: from,
		Life: time.Duration(min(life, longestLife.Seconds()) * float64(time.Second)),
	}
}

// Login is a user whose password was right.
type Login struct {
	Backend, User string
	Groups        []string
	Start, Expire time.Time
	granted       acl.List // by the back end itself
}

// Data is a login as Salt describes a token.
func (l Login) Data(token string) *value.Dict {
	seconds := func(t time.Time) value.Value { return value.Float(float64(t.UnixMicro()) / 1e6) }
	data := value.NewDict().Set("start", seconds(l.Start)).Set("expire", seconds(l.Expire)).SetStr("name", l.User).SetStr("eauth", l.Backend)
	if len(l.Groups) > 0 {
		data.Set("groups", value.FromStrings(l.Groups))
	}
	return data.SetStr("token", token)
}

// Authority is a master's logins. It is safe for concurrent use.
type Authority struct {
	config   *config.Master
	log      *slog.Logger
	now      func() time.Time
	places   chan struct{}
	failures failures
	tokens   tokens
	outcomes *metrics.Counters
}

// New returns an authority that follows reloads of master. The registry may be nil.
func New(master *config.Master, log *slog.Logger, now func() time.Time, registry *metrics.Registry) *Authority {
	return &Authority{
		config: master, log: log, now: now, places: make(chan struct{}, checksAtOnce),
		outcomes: registry.Counters("brine_logins_total", "Passwords offered to external_auth.", "result", "ok", "denied", "throttled", "error"),
	}
}

func (a *Authority) settings() *config.Logins { return &a.config.Current().Logins }

// Verify checks credentials, for one command.
func (a *Authority) Verify(ctx context.Context, c Credentials) (Login, error) {
	settings := a.settings()
	if _, has := settings.Backends[c.Backend]; !has {
		a.outcomes.With("denied").Inc()
		if !slices.Contains(config.LoginBackends(), c.Backend) && a.config.Current().Opts.Dict("external_auth").Has(c.Backend) {
			return Login{}, fmt.Errorf("%w: brine lacks the back end '%s'", ErrDenied, c.Backend)
		}
		return Login{}, ErrDenied
	}
	if !c.isWellFormed() {
		a.outcomes.With("denied").Inc()
		return Login{}, ErrDenied
	}
	login, err := a.attempt(ctx, settings, c)
	if err != nil {
		return Login{}, err
	}
	life := settings.TokenLife
	if c.Life > 0 && settings.MayChooseLife(c.Backend, c.User) {
		life = c.Life
	}
	login.Backend, login.User, login.Start = c.Backend, c.User, a.now()
	login.Expire = login.Start.Add(life)
	return login, nil
}

// isWellFormed also keeps a user from passing for the reactor, whose events get no reactions.
func (c Credentials) isWellFormed() bool {
	return c.User != "" && c.User != "Reactor" && len(c.User) <= maxUserBytes && plain.IsLine(c.User) &&
		len(c.Password) <= maxPasswordBytes && !strings.ContainsRune(c.Password, 0)
}

// attempt looks at the failures only once it has a place, so that guesses made at once gain little.
func (a *Authority) attempt(ctx context.Context, settings *config.Logins, c Credentials) (Login, error) {
	ctx, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	select {
	case a.places <- struct{}{}:
		defer func() { <-a.places }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil || !a.failures.allow(c, a.now()) {
		a.outcomes.With("throttled").Inc()
		a.log.Warn("refused a login unchecked, after too many failures", "peer", c.From)
		return Login{}, ErrThrottled
	}
	login, err := check(ctx, settings, c)
	if err == nil {
		a.outcomes.With("ok").Inc()
		a.log.Info("a user logged in", "user", c.User, "eauth", c.Backend, "peer", c.From)
		return login, nil
	}
	a.failures.add(c, a.now())
	if errors.Is(err, ErrDenied) {
		a.outcomes.With("denied").Inc()
		a.log.Warn("a login failed", "user", c.User, "eauth", c.Backend, "peer", c.From)
	} else {
		a.outcomes.With("error").Inc()
		a.log.Error("a password could not be checked", "user", c.User, "eauth", c.Backend, "error", err)
	}
	return Login{}, ErrDenied
}

// LogIn checks credentials and issues a token.
func (a *Authority) LogIn(ctx context.Context, c Credentials) (token string, _ Login, _ error) {
	login, err := a.Verify(ctx, c)
	if err != nil {
		return "", Login{}, err
	}
	if !a.settings().KeepACL {
		login.granted = nil
	}
	token, err = a.Issue(login)
	return token, login, err
}

// Issue returns a token for a login.
func (a *Authority) Issue(login Login) (string, error) { return a.tokens.issue(login, a.now()) }

// Lookup returns the login of a token that is still good.
func (a *Authority) Lookup(token string) (Login, bool) {
	login, found := a.tokens.lookup(token, a.now())
	_, enabled := a.settings().Backends[login.Backend]
	return login, found && enabled
}

// Revoke ends a token.
func (a *Authority) Revoke(token string) { a.tokens.revoke(token) }

// Permissions returns what a login may do now.
func (a *Authority) Permissions(login Login) acl.List {
	settings := a.settings()
	users := settings.Backends[login.Backend].Users
	if len(login.granted) == 0 {
		return users.ForLogin(login.User, login.Groups, settings.Permissive)
	}
	// As in Salt, what the back end grants joins only the row of that very name.
	if own := slices.IndexFunc(users, func(row acl.Row) bool { return row.Name == login.User }); own >= 0 {
		return slices.Concat(users[own].List, login.granted)
	}
	return login.granted
}

// IsListed reports whether external_auth has a row for a login, even an empty one. With pam, anyone on the machine can log in.
func (a *Authority) IsListed(login Login) bool {
	marked := slices.Clone(a.settings().Backends[login.Backend].Users)
	for i := range marked {
		marked[i].List = make(acl.List, 1)
	}
	return len(login.granted) > 0 || len(marked.ForLogin(login.User, login.Groups, true)) > 0
}
