package gitrepo

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"brine/internal/config"
)

// A remote that stays silent this long is down. Git sends keepalives while it works.
const silenceLimit = 30 * time.Second

// watchedConn fails a read after silenceLimit without traffic.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit))
	return c.Conn.Read(p)
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: silenceLimit}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

type httpUpstream struct {
	session   transport.UploadPackSession
	transport *http.Transport
	offer     *packp.AdvRefs
	response  io.Closer
}

func dialHTTP(endpoint *transport.Endpoint, remote config.GitRemote) (upstream, error) {
	var auth transport.AuthMethod
	if user, password := cmp.Or(remote.User, endpoint.User), cmp.Or(remote.Password, endpoint.Password); user+password != "" {
		auth = &githttp.BasicAuth{Username: user, Password: password}
	}
	endpoint.User, endpoint.Password = "", "" // the library's errors quote the address
	h := &httpUpstream{transport: &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		DialContext:     dial,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: !remote.SSLVerify},
	}}
	if remote.Proxy != "" {
		if !strings.Contains(remote.Proxy, "://") {
			remote.Proxy = "http://" + remote.Proxy
		}
		proxy, err := url.Parse(remote.Proxy)
		if err != nil {
			return nil, errors.New("the proxy is not a URL")
		}
		h.transport.Proxy = http.ProxyURL(proxy)
	}
	var err error
	h.session, err = githttp.NewClient(&http.Client{Transport: h.transport}).NewUploadPackSession(endpoint, auth)
	return h, err
}

func (h *httpUpstream) refs(ctx context.Context) (_ refs, err error) {
	h.offer, err = h.session.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return h.offer.References, nil
}

func (h *httpUpstream) pack(ctx context.Context, wants, haves []plumbing.Hash) (io.Reader, error) {
	request := packRequest(h.offer, wants, haves)
	response, err := h.session.UploadPack(ctx, request)
	if err != nil {
		return nil, err
	}
	h.response = response
	return packStream(request, response), nil
}

func (h *httpUpstream) Close() error {
	if h.response != nil {
		_ = h.response.Close()
	}
	h.transport.CloseIdleConnections()
	return h.session.Close()
}

func packRequest(offer *packp.AdvRefs, wants, haves []plumbing.Hash) *packp.UploadPackRequest {
	transport.FilterUnsupportedCapabilities(offer.Capabilities)
	request := packp.NewUploadPackRequestFromCapabilities(offer.Capabilities)
	request.Wants, request.Haves = wants, haves
	return request
}

// packStream drops the progress messages that a server mixes into the pack.
func packStream(request *packp.UploadPackRequest, response io.Reader) io.Reader {
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, response)
	case request.Capabilities.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, response)
	}
	return response
}
