package config

import (
	"cmp"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"brine/internal/value"
)

// API is the rest_cherrypy section. Paths of URLs start with a slash and end without one.
type API struct {
	Address          string // host:port
	PlainHTTP        bool
	Cert, Key, Chain string
	Prefix           string
	MaxBody          int
	Sessions         bool

	HookPath string
	OpenHook bool // webhook_disable_auth

	App, AppPath       string // a web console's page
	Static, StaticPath string // and its folder

	AuthorizedIPs []string            // empty for all
	UserIPs       map[string][]string // api_acl; nil for all
}

// apiTuning lists the options that tune CherryPy, and so mean nothing here.
const apiTuning = "thread_pool queue_size socket_queue_size expire_responses debug"

// api returns nil unless rest_cherrypy is set.
func (r *reader) api() *API {
	const section = "rest_cherrypy"
	written := r.dict(section)
	if written.Len() == 0 {
		return nil
	}
	key := func(name string) string { return section + ":" + name }
	number := func(name string, fallback int, most int64) int {
		if r.get(key(name)) == nil {
			return fallback
		}
		return r.integer(key(name), 0, most)
	}
	urlPath := func(name, fallback string) string {
		return strings.TrimSuffix(path.Clean("/"+cmp.Or(r.text(key(name)), fallback)), "/")
	}
	const mostBody = 64 << 20
	a := &API{
		Address:   net.JoinHostPort(strings.Trim(cmp.Or(r.text(key("host")), "0.0.0.0"), "[]"), strconv.Itoa(number("port", 8000, 65535))),
		PlainHTTP: r.flag(key("disable_ssl")), Cert: r.text(key("ssl_crt")), Key: r.text(key("ssl_key")), Chain: r.text(key("ssl_chain")),
		Prefix: urlPath("root_prefix", ""), MaxBody: min(cmp.Or(number("max_request_body_size", 1<<20, unbounded), mostBody), mostBody),
		Sessions: r.get(key("enable_sessions")) == nil || r.flag(key("enable_sessions")),
		HookPath: urlPath("webhook_url", "hook"), OpenHook: r.flag(key("webhook_disable_auth")),
		App: r.text(key("app")), AppPath: urlPath("app_path", "app"), Static: r.text(key("static")), StaticPath: urlPath("static_path", "static"),
		AuthorizedIPs: r.texts(key("authorized_ips")),
	}
	if r.dict(key("api_acl")).Len() > 0 {
		a.UserIPs = map[string][]string{}
		for user, addresses := range r.dict(key("api_acl:users")).All() {
			a.UserIPs[value.Text(user)] = r.asTexts(key("api_acl:users"), addresses)
		}
	}
	for name, v := range written.All() {
		if option := value.Text(name); !r.read[key(option)] && value.Truthy(v) && !slices.Contains(strings.Fields(apiTuning), option) {
			r.noticeLack(key(option), "brine does not honour this option")
		}
	}
	return a
}
