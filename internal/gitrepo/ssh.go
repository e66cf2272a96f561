package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"

	"brine/internal/config"
)

// sshUpstream runs git-upload-pack over a connection of its own, since the
// library's cannot be cancelled while a server keeps silent.
type sshUpstream struct {
	conn           net.Conn
	stopWatching   func() bool
	client         *ssh.Client
	stdin          io.Writer
	stdout, stderr io.Reader
	offer          *packp.AdvRefs
}

func dialSSH(ctx context.Context, endpoint *transport.Endpoint, remote config.GitRemote) (upstream, error) {
	login, err := newSSHLogin(endpoint, remote)
	if err != nil {
		return nil, err
	}
	defer login.close()
	conn, err := dial(ctx, "tcp", login.address)
	if err != nil {
		return nil, err
	}
	s := &sshUpstream{conn: conn, stopWatching: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	if err := s.start(login, endpoint.Path); err != nil {
		_ = s.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s, nil
}

func (s *sshUpstream) start(login *sshLogin, path string) error {
	conn, channels, requests, err := ssh.NewClientConn(s.conn, login.address, &login.config)
	if err != nil {
		return err
	}
	s.client = ssh.NewClient(conn, channels, requests)
	session, err := s.client.NewSession()
	if err != nil {
		return err
	}
	// These fail only on a session that has started.
	s.stdin, _ = session.StdinPipe()
	s.stdout, _ = session.StdoutPipe()
	s.stderr, _ = session.StderrPipe()
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return session.Start("git-upload-pack '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (s *sshUpstream) refs(context.Context) (refs, error) {
	s.offer = packp.NewAdvRefs()
	switch err := s.offer.Decode(s.stdout); {
	case errors.Is(err, packp.ErrEmptyInput):
		complaint, _ := io.ReadAll(io.LimitReader(s.stderr, 1024))
		return nil, fmt.Errorf("the server sent no refs: %s", strings.TrimSpace(string(complaint)))
	case err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs):
		return nil, err
	}
	return s.offer.References, nil
}

func (s *sshUpstream) pack(_ context.Context, wants, haves []plumbing.Hash) (io.Reader, error) {
	request := packRequest(s.offer, wants, haves)
	err := errors.Join(
		request.UploadRequest.Encode(s.stdin),
		request.UploadHaves.Encode(s.stdin, false),
		pktline.NewEncoder(s.stdin).Encodef("done\n"),
	)
	if err != nil {
		return nil, err
	}
	s.stdin = nil
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(s.stdout)); err != nil {
		return nil, err
	}
	return packStream(request, response), nil
}

func (s *sshUpstream) Close() error {
	if s.stdin != nil {
		_ = pktline.NewEncoder(s.stdin).Flush() // tells the server that nothing is wanted
	}
	s.stopWatching()
	err := s.conn.Close()
	if s.client != nil {
		_ = s.client.Wait()
	}
	return err
}
