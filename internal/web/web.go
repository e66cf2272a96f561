// Package web makes HTTP requests under Salt's settings for proxies, certificates, time and size.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"brine/internal/secret"
	"brine/internal/value"
)

// Salt's defaults.
const (
	connectTimeout = 20 * time.Second
	requestTimeout = time.Hour
	maxBody        = 100 << 30
)

// Request is one request. A user and password in URL are sent as basic authentication.
type Request struct {
	// Method defaults to GET.
	Method, URL string
	Header      http.Header
	Body        string
	// Insecure accepts any certificate.
	Insecure bool
	// CABundle replaces the ca_bundle setting. Cert and Key are the files of a client certificate.
	CABundle, Cert, Key string
}

// Do sends a request and follows redirects. opts is the configuration. The body is as the server
// sent it, never decompressed, and reading more of it than http_max_body fails.
func Do(ctx context.Context, opts *value.Dict, r Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, http.MethodGet), r.URL, strings.NewReader(r.Body))
	if err != nil && Redact(r.URL) != r.URL {
		return nil, errors.New("the address is not a valid URL; write / ? # and % in a password as %2F %3F %23 and %25") // the library would quote a part of it
	} else if err != nil {
		return nil, withoutURL(err)
	}
	if r.Header != nil {
		request.Header, request.Host = r.Header, r.Header.Get("Host")
	}
	trust, err := r.tlsConfig(opts)
	if err != nil {
		return nil, err
	}
	patience := seconds(opts, "http_connect_timeout", connectTimeout)
	client := http.Client{Timeout: seconds(opts, "http_request_timeout", requestTimeout), Transport: &http.Transport{
		Proxy:           func(r *http.Request) (*url.URL, error) { return proxy(opts, r.URL.Hostname()), nil },
		DialContext:     (&net.Dialer{Timeout: patience}).DialContext,
		TLSClientConfig: trust, TLSHandshakeTimeout: patience, DisableKeepAlives: true, DisableCompression: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	limit := cmp.Or(opts.Int("http_max_body"), maxBody)
	if response.ContentLength > limit && request.Method != http.MethodHead {
		_ = response.Body.Close()
		return nil, fmt.Errorf("the answer has %d bytes, and http_max_body is %d", response.ContentLength, limit)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, limit)
	return response, nil
}

// withoutURL drops the address from an error, since it may hold a token.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

func seconds(opts *value.Dict, key string, fallback time.Duration) time.Duration {
	number, _ := value.AsFloat(opts.Get(key))
	return cmp.Or(time.Duration(number*float64(time.Second)), fallback)
}

func proxy(opts *value.Dict, host string) *url.URL {
	if !opts.Bool("proxy_host") || !opts.Bool("proxy_port") || slices.Contains(value.Strings(opts.Get("no_proxy")), host) {
		return nil
	}
	address := &url.URL{Scheme: "http", Host: net.JoinHostPort(opts.Str("proxy_host"), value.Text(opts.Get("proxy_port")))}
	if opts.Bool("proxy_username") && opts.Bool("proxy_password") {
		address.User = url.UserPassword(value.Text(opts.Get("proxy_username")), value.Text(opts.Get("proxy_password")))
	}
	return address
}

func (r Request) tlsConfig(opts *value.Dict) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: r.Insecure}
	if bundle := cmp.Or(r.CABundle, opts.Str("ca_bundle")); bundle != "" {
		certificates, err := os.ReadFile(bundle)
		if err != nil {
			return nil, fmt.Errorf("ca_bundle: %v", err) //nolint:errorlint // it must not pass for a missing download
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("ca_bundle: %s holds no certificate", bundle)
		}
	}
	if r.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(r.Cert, cmp.Or(r.Key, r.Cert))
		if err != nil {
			return nil, fmt.Errorf("cert: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// Failure words a status that is not a success, as Salt does, and is empty for one that is.
func Failure(response *http.Response) string {
	if response.StatusCode/100 == 2 {
		return ""
	}
	return "HTTP " + strings.Replace(response.Status, " ", ": ", 1)
}

// Redact hides the user and password of an address.
func Redact(address string) string { return secret.HideLogins(address, "<redacted>") }
