package api

import (
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"brine/master/eauth"
)

// exchange is one request and its answer.
type exchange struct {
	*Server
	w    http.ResponseWriter
	r    *http.Request
	from netip.Addr
	rest string // of the path, after the route's own

	token  string // the session's, if it is good
	login  eauth.Login
	format string // the media type of the answer
	status int
	held   int64 // of the strangers' bytes
}

// route holds a handler for each method.
type route map[string]func(*exchange) error

func (s *Server) routeFor(path string) (_ route, rest string) {
	const get, post = http.MethodGet, http.MethodPost
	if rest, found := below(path, s.settings.HookPath); found {
		return route{post: (*exchange).hook}, rest
	}
	first, rest, _ := strings.Cut(strings.Trim(path, "/"), "/")
	if !s.settings.Sessions && slices.Contains([]string{"login", "logout", "minions", "jobs"}, first) {
		return nil, ""
	}
	switch first {
	case "minions":
		return route{get: (*exchange).minions, post: (*exchange).startJobs}, rest
	case "jobs":
		return route{get: (*exchange).jobs}, rest
	case "keys":
		return route{get: (*exchange).keys, post: (*exchange).newKey}, rest
	case "ws", "stats":
		return route{get: func(*exchange) error { return refuse(http.StatusNotImplemented, "brine lacks /%s", first) }}, rest
	}
	switch strings.Trim(path, "/") {
	case "":
		return route{get: (*exchange).welcome, post: (*exchange).runInSession}, ""
	case "login":
		return route{get: (*exchange).askForLogin, post: (*exchange).logIn}, ""
	case "logout":
		return route{post: (*exchange).logOut}, ""
	case "token":
		return route{post: (*exchange).makeTokens}, ""
	case "run":
		return route{get: (*exchange).welcome, post: (*exchange).runWithCredentials}, ""
	case "events":
		return route{get: (*exchange).events}, ""
	}
	return nil, ""
}

// below returns what follows prefix in path, if prefix is a whole number of its parts.
func below(path, prefix string) (rest string, found bool) {
	rest, found = strings.CutPrefix(path, prefix)
	return strings.Trim(rest, "/"), found && (rest == "" || rest[0] == '/')
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // a TCP listener gives one
	x := &exchange{Server: s, w: w, r: r, from: peer.Addr().Unmap(), status: http.StatusOK}
	defer func() { s.strangers.Release(x.held) }()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := x.dispatch(); err != nil {
		x.fail(err)
	}
	s.answers.With(strconv.Itoa(x.status)).Inc()
	s.Log.Debug("answered an API request", "method", r.Method, "status", x.status, "user", x.login.User, "peer", x.from)
}

func (x *exchange) dispatch() error {
	if len(x.settings.AuthorizedIPs) > 0 && !slices.Contains(x.settings.AuthorizedIPs, x.from.String()) {
		return refuse(http.StatusForbidden, "Bad IP")
	}
	if x.allowOrigin(); x.r.Method == http.MethodOptions {
		return nil
	}
	path, inside := below(x.r.URL.Path, x.settings.Prefix)
	var handlers route
	if path = "/" + path; inside {
		handlers, x.rest = x.routeFor(path)
		if x.servePage(path, handlers != nil) {
			return nil
		}
	}
	if handlers == nil {
		return refuse(http.StatusNotFound, "The path '%s' was not found.", x.r.URL.Path)
	}
	method := x.r.Method
	if method == http.MethodHead && path != "/events" {
		method = http.MethodGet
	}
	handle, allowed := handlers[method]
	if !allowed {
		x.w.Header().Set("Allow", strings.Join(slices.Sorted(maps.Keys(handlers)), ", "))
		return refuse(http.StatusMethodNotAllowed, "Specified method is invalid for this resource")
	}
	// This comes before the work, which must not be done for an answer that cannot be given.
	if x.format = formatFor(x.r.Header.Get("Accept")); x.format == "" && path != "/events" && (path != "/keys" || method != http.MethodPost) {
		return refuse(http.StatusNotAcceptable, "Your client sent this Accept header: %s. But this resource only emits these media types: %s, %s.",
			x.r.Header.Get("Accept"), mediaJSON, mediaYAML)
	}
	x.findSession()
	return handle(x)
}

// allowOrigin lets pages from anywhere call, as Salt does. The session's cookie does not travel from other sites.
func (x *exchange) allowOrigin() {
	header := x.w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	if origin := x.r.Header.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	header.Set("Vary", "Origin")
	if x.r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", "GET, POST")
		header.Set("Access-Control-Allow-Headers", "Content-Type, X-Auth-Token, X-Requested-With")
		header.Set("Access-Control-Max-Age", "1400")
	}
}

// loginError is the answer to credentials that did not pass.
func loginError(err error) error {
	switch {
	case errors.Is(err, eauth.ErrThrottled):
		return refuse(http.StatusTooManyRequests, "%v", err)
	case errors.Is(err, eauth.ErrDenied):
		return refuse(http.StatusUnauthorized, "%v", err)
	}
	return refuse(http.StatusServiceUnavailable, "%v", err)
}
