// Package gitcli works on repositories through the git program, so that users' configuration,
// hooks and filters apply.
package gitcli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"brine/agent/fileclient"
	"brine/agent/system/conffile"
	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/process"
	"brine/internal/web"
)

// Repo is a folder, which need not be a repository yet, and how to reach its remote.
type Repo struct {
	Dir string

	as           *process.Account
	identities   []string
	options, env []string
	// temporary holds the identities that came from the tree.
	temporary []string
}

// Open returns the repository at dir, to be worked on as a user. dir and user may be empty.
func Open(ctx context.Context, dir, user string) (*Repo, error) {
	as, err := program.As(ctx, user)
	if err != nil {
		return nil, err
	}
	if as == nil && dir != "" {
		if err := safefile.CheckLinks(dir); err != nil {
			return nil, err
		}
	}
	return &Repo{Dir: dir, as: as, env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}}, nil
}

// Close removes the copies of identities.
func (r *Repo) Close() {
	for _, path := range r.temporary {
		_ = os.Remove(path)
	}
}

// UserParams are the parameters that say who runs git. The password is for Windows, and git's output is read as UTF-8.
func UserParams() []function.Param {
	return function.Params(arg.MaybeText("user"), arg.Maybe("password"), function.Lacking("output_encoding", nil))
}

// AccessParams are the parameters that Authorize reads.
func AccessParams() []function.Param {
	return function.Params(arg.Maybe("identity"), arg.MaybeText("https_user"), arg.MaybeText("https_pass"))
}

// Authorize takes the keys or the password for the remote at address from a call.
func (r *Repo) Authorize(ctx context.Context, c *function.Call, address string, files *fileclient.Client, saltenv string) error {
	for _, identity := range arg.Texts(c.Value("identity")) {
		path, err := r.identityFile(ctx, identity, files, saltenv)
		if err != nil {
			return err
		}
		r.identities = append(r.identities, path)
	}
	user, password := c.Text("https_user"), c.Text("https_pass")
	if user+password == "" {
		return nil
	}
	remote, err := url.Parse(address)
	if err != nil || remote.Scheme != "https" {
		return errors.New("Basic Auth only supported for HTTPS")
	}
	if conffile.OneLine(user, password) != nil {
		return errors.New("https_user and https_pass may not hold a line break")
	}
	// The password reaches only this server, and no command line, file or other helper.
	helper := `!f() { printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f`
	r.options = []string{"-c", "credential.helper=", "-c", "credential.https://" + remote.Host + ".helper=" + helper}
	r.env = append(r.env, "BRINE_GIT_USER="+user, "BRINE_GIT_PASSWORD="+password)
	return nil
}

func (r *Repo) identityFile(ctx context.Context, identity string, files *fileclient.Client, saltenv string) (string, error) {
	saltenv, path, inTree := fileclient.SplitURL(identity, saltenv)
	if !inTree {
		if !filepath.IsAbs(identity) && !strings.HasPrefix(identity, "~") {
			return "", fmt.Errorf("identity '%s' is not an absolute path", identity)
		}
		return identity, nil
	}
	key, err := files.ReadFile(ctx, saltenv, path)
	if err != nil {
		return "", fmt.Errorf("identity '%s' cannot be read: %w", identity, err)
	}
	file, err := os.CreateTemp("", "brine-identity-")
	if err != nil {
		return "", err
	}
	r.temporary = append(r.temporary, file.Name())
	if _, err = file.Write(key); err == nil && r.as != nil {
		err = file.Chown(int(r.as.UID), -1)
	}
	return file.Name(), errors.Join(err, file.Close())
}

// Redact hides the names and passwords in web addresses.
func Redact(text string) string {
	return regexp.MustCompile(`(?i)https?://\S*`).ReplaceAllStringFunc(text, web.Redact)
}

func (r *Repo) run(ctx context.Context, dir string, env, args []string) (string, error) {
	text, err := program.Run(ctx, process.Command{Args: slices.Concat([]string{"git"}, r.options, args), Dir: dir, As: r.as, Env: slices.Concat(r.env, env)})
	if failure, ok := errors.AsType[*program.Failure](err); ok {
		failure.Stdout, failure.Stderr = Redact(failure.Stdout), Redact(failure.Stderr)
	}
	return strings.TrimRight(text, "\n"), err
}

// Git runs a command in the repository.
func (r *Repo) Git(ctx context.Context, args ...string) (string, error) {
	return r.run(ctx, r.Dir, nil, args)
}

// Reach is Git for a command that may reach the remote, as even a checkout of large files does.
func (r *Repo) Reach(ctx context.Context, args ...string) (string, error) {
	return r.online(ctx, r.Dir, args...)
}

// Do is Reach for a command's effect.
func (r *Repo) Do(ctx context.Context, args ...string) error {
	_, err := r.Reach(ctx, args...)
	return err
}

// online tries each identity by itself, since a server may accept a key that is for another repository.
func (r *Repo) online(ctx context.Context, dir string, args ...string) (string, error) {
	if len(r.identities) == 0 {
		return r.run(ctx, dir, nil, args)
	}
	const ssh = `GIT_SSH_COMMAND=ssh -i "$GIT_IDENTITY" -o BatchMode=yes -o StrictHostKeyChecking=accept-new`
	var failures []error
	for _, identity := range r.identities {
		text, err := r.run(ctx, dir, []string{ssh, "GIT_IDENTITY=" + identity}, args)
		if err == nil {
			return text, nil
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("Unable to authenticate using identity file:\n\n%w", errors.Join(failures...))
}
