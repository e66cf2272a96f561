package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"brine/internal/event"
	"brine/internal/value"
)

const (
	apiDialTimeout = 10 * time.Second
	apiTimeout     = time.Minute
	// A token is replaced this long before it expires.
	renewalLead = 5 * time.Second
	// A password that has worked may be refused this often before it counts as wrong, as the master may be starting.
	loginPardons = 2
)

var errUnauthorized = errors.New("401 Unauthorized")

// api is a salt-api that runs rest_cherrypy.
type api struct {
	base                  string
	user, eauth, password string
	client                *http.Client

	mu      sync.Mutex // held during a login, so that there is one at a time
	token   apiToken
	pardons int
}

type apiToken struct {
	text  string
	renew time.Time // by our clock
	skew  Skew
}

func openAPI(address *url.URL, saved Saved) (*master, error) {
	host := address.Hostname()
	if address.Scheme == "http" && !saved.AllowHTTP && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("http:// would send the password in the clear; use https://, or set allow_http in a saved source")
	}
	a := &api{
		base: address.Scheme + "://" + address.Host + strings.TrimSuffix(address.EscapedPath(), "/"),
		user: cmp.Or(address.User.Username(), os.Getenv("SALTAPI_USER")), eauth: cmp.Or(saved.Eauth, os.Getenv("SALTAPI_EAUTH"), "pam"),
	}
	if a.user == "" {
		return nil, errors.New("salt-api needs a user: write https://USER@HOST:PORT, or set SALTAPI_USER")
	}
	var err error
	if a.password, err = apiPassword(saved.PasswordFile); err != nil {
		return nil, err
	}
	if a.client, err = apiClient(saved.CAFile); err != nil {
		return nil, err
	}
	return &master{socket: a.base, home: host, dial: a.dial, distant: true, actor: a}, nil
}

func apiPassword(file string) (string, error) {
	if file == "" {
		if password := os.Getenv("SALTAPI_PASS"); password != "" {
			return password, nil
		}
		return "", errors.New("salt-api needs a password: set SALTAPI_PASS, or password_file in a saved source")
	}
	if info, err := os.Stat(file); err == nil && info.Mode().Perm()&0o007 != 0 {
		return "", fmt.Errorf("password_file %s is open to every user; chmod 600 it", file)
	}
	text, err := os.ReadFile(file)
	return strings.TrimRight(strings.TrimPrefix(string(text), "\ufeff"), "\r\n"), err
}

func apiClient(caFile string) (*http.Client, error) {
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		text, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("ca_file %s holds no PEM certificate", caFile)
		}
	}
	// The event stream has no heartbeat, so only TCP's own can notice a dead link.
	dialer := &net.Dialer{Timeout: apiDialTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 5 * time.Second, Count: 3}}
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, TLSClientConfig: trust,
			TLSHandshakeTimeout: apiDialTimeout, ResponseHeaderTimeout: apiTimeout, DisableKeepAlives: true, DisableCompression: true,
		},
		// A redirect would take the password or the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// send returns the body of a 200 reply. Without data it is a GET.
func (a *api) send(ctx context.Context, path, token string, data value.Value) (io.ReadCloser, error) {
	method, body := http.MethodGet, ""
	if data != nil {
		method, body = http.MethodPost, value.JSON(data)
	}
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if data != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json")
	}
	if token != "" {
		request.Header.Set("X-Auth-Token", token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, &downError{reason: "cannot reach salt-api at " + a.base + ": " + cmp.Or(errors.Unwrap(err), err).Error()}
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, errUnauthorized
	}
	page, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status says enough without it
	_, said, _ := strings.Cut(string(page), "<p>")
	said, _, _ = strings.Cut(said, "</p>")
	return nil, &downError{reason: strings.TrimSuffix("salt-api answered "+response.Status+": "+html.UnescapeString(said), ": ")}
}

// post returns the first item under "return".
func (a *api) post(ctx context.Context, path, token string, data value.Value) (*value.Dict, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	body, err := a.send(ctx, path, token, data)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, event.MaxMessageBytes))
	if err != nil {
		return nil, &downError{reason: "salt-api's answer broke off: " + err.Error()}
	}
	reply, _ := value.RequireDict(value.DecodeJSON(string(text)))
	for _, item := range reply.Items("return") {
		if result, ok := item.(*value.Dict); ok {
			return result, nil
		}
	}
	return nil, &downError{reason: "the answer from " + a.base + " is not salt-api's"}
}

// login returns the token in use, unless it is due or is the spent one.
func (a *api) login(ctx context.Context, spent string) (apiToken, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	sent := time.Now()
	if a.token.text != spent && sent.Before(a.token.renew) {
		return a.token, nil
	}
	result, err := a.post(ctx, "/login", "", value.NewDict().SetStr("username", a.user).SetStr("password", a.password).SetStr("eauth", a.eauth))
	if errors.Is(err, errUnauthorized) {
		a.pardons--
		return apiToken{}, &downError{reason: fmt.Sprintf("salt-api refused the login of %s with eauth %s", a.user, a.eauth), denied: a.pardons < 0}
	} else if err != nil {
		return apiToken{}, err
	}
	start, life := time.Unix(0, 0).Add(seconds(result.Get("start"))), seconds(result.Get("expire"))-seconds(result.Get("start"))
	a.token = apiToken{text: result.Str("token"), renew: sent.Add(max(life-renewalLead, life/2, time.Second)), skew: skewOf(sent, time.Now(), start)}
	a.pardons = loginPardons
	return a.token, nil
}

// authorized tries once more with a new token, since a salt-api that restarts forgets them all.
func authorized[T any](ctx context.Context, a *api, try func(apiToken) (T, error)) (result T, err error) {
	var token apiToken
	for range 2 {
		if token, err = a.login(ctx, token.text); err != nil {
			return result, err
		}
		if result, err = try(token); !errors.Is(err, errUnauthorized) {
			return result, err
		}
	}
	return result, &downError{reason: "salt-api does not let " + a.user + " do this; see external_auth on the master"}
}
