package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"brine/internal/config"
	"brine/internal/process"
)

// sshLogin is where to connect and as whom: from the remote's parameters, or else as ssh would.
type sshLogin struct {
	address string
	config  ssh.ClientConfig
	home    string
	agent   net.Conn
}

func newSSHLogin(endpoint *transport.Endpoint, remote config.GitRemote) (*sshLogin, error) {
	account, err := process.Self()
	if err != nil {
		account = &user.User{}
	}
	l := &sshLogin{home: cmp.Or(os.Getenv("HOME"), account.HomeDir)}
	setting := l.userSettings(endpoint.Host)
	port := strconv.Itoa(endpoint.Port)
	if endpoint.Port == 0 || endpoint.Port == 22 {
		port = cmp.Or(setting("Port"), "22")
	}
	l.address = net.JoinHostPort(strings.Trim(cmp.Or(setting("HostName"), endpoint.Host), "[]"), port)
	l.config.User = cmp.Or(endpoint.User, setting("User"), remote.User, account.Username)
	if err := l.trustKnownHosts(); err != nil {
		return nil, err
	}
	if remote.PrivateKey == "" {
		l.config.Auth = []ssh.AuthMethod{ssh.PublicKeys(l.usualKeys(setting("IdentityFile"))...)}
		return l, nil
	}
	key, err := l.readKey(remote.PrivateKey, remote.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("privkey %s: %w", remote.PrivateKey, err)
	}
	l.config.Auth = []ssh.AuthMethod{ssh.PublicKeys(key)}
	return l, nil
}

func (l *sshLogin) close() {
	if l.agent != nil {
		_ = l.agent.Close()
	}
}

func (l *sshLogin) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(l.home, rest)
	}
	return path
}

// userSettings looks in ~/.ssh/config. Without a readable one every setting is empty.
func (l *sshLogin) userSettings(host string) func(key string) string {
	data, _ := os.ReadFile(l.expand("~/.ssh/config"))
	settings, err := ssh_config.DecodeBytes(data)
	return func(key string) string {
		if err != nil {
			return ""
		}
		setting, _ := settings.Get(host, key)
		return setting
	}
}

func (l *sshLogin) trustKnownHosts() error {
	own := l.expand("~/.ssh/known_hosts")
	files := slices.DeleteFunc([]string{own, "/etc/ssh/ssh_known_hosts"}, func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	known, err := knownhosts.NewDB(files...)
	if err != nil {
		return err
	}
	l.config.HostKeyAlgorithms = known.HostKeyAlgorithms(l.address)
	l.config.HostKeyCallback = func(host string, address net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(host, address, key)
		if knownhosts.IsHostUnknown(err) {
			return fmt.Errorf("the host key %s is not in %s; check it, and add it with ssh-keyscan", ssh.FingerprintSHA256(key), own)
		}
		return err
	}
	return nil
}

func (l *sshLogin) readKey(file, passphrase string) (ssh.Signer, error) {
	data, err := os.ReadFile(l.expand(file))
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(data)
	if locked := (*ssh.PassphraseMissingError)(nil); errors.As(err, &locked) && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(data, []byte(passphrase))
	}
	return key, err
}

func (l *sshLogin) usualKeys(configured string) []ssh.Signer {
	files := []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	if configured != "" {
		files = []string{configured}
	}
	var keys []ssh.Signer
	for _, file := range files {
		if key, err := l.readKey(file, ""); err == nil {
			keys = append(keys, key)
		}
	}
	if conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		l.agent = watchedConn{conn}
		held, _ := agent.NewClient(l.agent).Signers()
		keys = append(keys, held...)
	}
	return keys
}
