package gittest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// ServeHTTPS serves the repository through git http-backend, to one user, under a certificate that nobody trusts.
func (r Repo) ServeHTTPS(user, password string) (server *httptest.Server, url string) {
	git, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + filepath.Dir(r.Dir), "GIT_HTTP_EXPORT_ALL=1",
	}}
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if u, p, _ := request.BasicAuth(); u != user || p != password {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	r.t.Cleanup(server.Close)
	return server, server.URL + "/" + filepath.Base(r.Dir)
}

// SSHAccess is what a client needs to reach ServeSSH.
type SSHAccess struct{ URL, PrivateKey, LockedKey, KnownHosts string }

// ServeSSH serves the repository through git upload-pack, to one key, of which passphrase locks a copy.
func (r Repo) ServeSSH(passphrase string) SSHAccess {
	_, hostKey, _ := ed25519.GenerateKey(nil)
	_, userKey, _ := ed25519.GenerateKey(nil)
	host, _ := ssh.NewSignerFromKey(hostKey)
	user, _ := ssh.NewSignerFromKey(userKey)
	plain, _ := ssh.MarshalPrivateKey(userKey, "")
	locked, _ := ssh.MarshalPrivateKeyWithPassphrase(userKey, "", []byte(passphrase))
	settings := &ssh.ServerConfig{PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if conn.User() != "git" || !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	settings.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	var group sync.WaitGroup
	r.t.Cleanup(func() { _ = listener.Close(); group.Wait() })
	group.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			group.Go(func() { r.serveSSH(conn, settings) })
		}
	})
	address := listener.Addr().String()
	return SSHAccess{
		URL: "ssh://git@" + address + r.Dir, KnownHosts: knownhosts.Line([]string{address}, host.PublicKey()) + "\n",
		PrivateKey: string(pem.EncodeToMemory(plain)), LockedKey: string(pem.EncodeToMemory(locked)),
	}
}

func (r Repo) serveSSH(conn net.Conn, settings *ssh.ServerConfig) {
	defer conn.Close()
	_, offers, _, err := ssh.NewServerConn(conn, settings)
	if err != nil {
		return
	}
	for offer := range offers {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		if request := <-requests; request != nil {
			var asked struct{ Command string }
			allowed := ssh.Unmarshal(request.Payload, &asked) == nil && asked.Command == "git-upload-pack '"+r.Dir+"'"
			if _ = request.Reply(true, nil); allowed {
				cmd := exec.Command("git", "upload-pack", r.Dir)
				cmd.Stdin, cmd.Stdout = channel, channel
				_ = cmd.Run() // the client reports what went wrong
			} else {
				_, _ = io.WriteString(channel.Stderr(), "no such repository")
			}
		}
		_ = channel.Close()
	}
}
