package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"brine/internal/value"
	"brine/master/eauth"
)

const (
	tokenHeader   = "X-Auth-Token"
	sessionCookie = "session_id"
)

func errNoSession() error {
	return refuse(http.StatusUnauthorized, "No permission -- see authorization schemes")
}

func (x *exchange) findSession() {
	token := x.r.Header.Get(tokenHeader)
	if cookie, err := x.r.Cookie(sessionCookie); err == nil {
		token = cmp.Or(token, cookie.Value)
	}
	if login, good := x.Logins.Lookup(token); good {
		x.token, x.login = token, login
	}
}

func (x *exchange) needSession() error {
	if x.token == "" {
		return errNoSession()
	}
	return nil
}

// needListedUser guards what no permission covers.
func (x *exchange) needListedUser() error {
	if x.token == "" || !x.Logins.IsListed(x.login) {
		return errNoSession()
	}
	return nil
}

func (x *exchange) setCookie(token string, seconds int) {
	http.SetCookie(x.w, &http.Cookie{
		Name: sessionCookie, Value: token, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: !x.settings.PlainHTTP, SameSite: http.SameSiteStrictMode,
	})
}

// credentials applies api_acl, which says from where each user may log in.
func (x *exchange) credentials(fields *value.Dict) (eauth.Credentials, error) {
	offered := eauth.CredentialsIn(fields, x.from)
	places, named := x.settings.UserIPs[offered.User]
	if !named {
		places = x.settings.UserIPs["*"]
	}
	if x.settings.UserIPs != nil && !slices.Contains(places, "*") && !slices.Contains(places, x.from.String()) {
		x.Log.Warn("api_acl does not let a user log in from there", "peer", x.from)
		return offered, eauth.ErrDenied
	}
	return offered, nil
}

func (x *exchange) issue(fields *value.Dict) (token string, login eauth.Login, err error) {
	offered, err := x.credentials(fields)
	if err == nil {
		token, login, err = x.Logins.LogIn(x.r.Context(), offered)
	}
	if err != nil {
		return "", login, loginError(err)
	}
	return token, login, nil
}

func (x *exchange) askForLogin() error {
	x.w.Header().Set("WWW-Authenticate", "Session")
	return x.answer(value.NewDict().Set("status", nil).SetStr("return", "Please log in"))
}

func (x *exchange) logIn() error {
	commands, err := x.commands()
	if err != nil {
		return err
	}
	if len(commands) == 0 {
		return loginError(eauth.ErrDenied)
	}
	token, login, err := x.issue(commands[0])
	if err != nil {
		return err
	}
	x.login = login
	x.w.Header().Set(tokenHeader, token)
	x.setCookie(token, int(login.Expire.Sub(login.Start).Seconds()))
	data := login.Data(token)
	return x.answer(returning(value.NewDict().SetStr("token", token).Set("expire", data.Get("expire")).Set("start", data.Get("start")).
		SetStr("user", login.User).SetStr("eauth", login.Backend).Set("perms", shownPermissions(x.Logins.Permissions(login).Value().Items))))
}

// shownPermissions sorts them as Salt does, names first. None at all are a map.
func shownPermissions(entries []value.Value) value.Value {
	if len(entries) == 0 {
		return value.NewDict()
	}
	order := func(entry value.Value) string {
		if name, isName := entry.(value.Str); isName {
			return "0" + string(name)
		}
		return "1" + value.Repr(entry)
	}
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b value.Value) int { return strings.Compare(order(a), order(b)) })
	return value.NewList(slices.CompactFunc(sorted, value.Equal)...)
}

func (x *exchange) logOut() error {
	if err := x.needSession(); err != nil {
		return err
	}
	x.Logins.Revoke(x.token)
	x.setCookie("", -1)
	return x.answer(value.NewDict().SetStr("return", "Your token has been cleared"))
}

func (x *exchange) makeTokens() error {
	commands, err := x.commands()
	if err != nil {
		return err
	}
	tokens := value.NewList()
	for _, fields := range commands {
		if !fields.Has("username") || !fields.Has("password") || !fields.Has("eauth") {
			return refuse(http.StatusBadRequest, `Require "username", "password", and "eauth" params`)
		}
		token, login, err := x.issue(fields)
		if err != nil {
			return err
		}
		tokens.Append(login.Data(token))
	}
	return x.answer(tokens)
}

// caller is who one command runs for.
type caller struct {
	eauth.Login
	token string
	by    string // "token" or "eauth", for Salt's messages
}

// callerOf takes the session's token, if there is one, or else the command's own token or password.
func (x *exchange) callerOf(command *value.Dict) (_ caller, release func(), _ error) {
	if token := cmp.Or(x.token, command.Str("token")); token != "" {
		login, good := x.Logins.Lookup(token)
		if !good {
			return caller{}, nil, refuse(http.StatusUnauthorized, "Invalid token")
		}
		return caller{login, token, "token"}, func() {}, nil
	}
	if !command.Has("eauth") {
		return caller{}, nil, refuse(http.StatusUnauthorized, "No authentication credentials given")
	}
	who := caller{by: "eauth"}
	offered, err := x.credentials(command)
	if err == nil {
		who.Login, err = x.Logins.Verify(x.r.Context(), offered)
	}
	if err == nil {
		who.token, err = x.Logins.Issue(who.Login)
	}
	if err != nil {
		return caller{}, nil, loginError(err)
	}
	return who, func() { x.Logins.Revoke(who.token) }, nil
}
