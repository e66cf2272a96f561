package eauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed" // for pam.py
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"brine/internal/acl"
	"brine/internal/config"
	"brine/internal/process"
	"brine/internal/value"
)

// PAM's modules are C libraries, which a static program cannot load. Salt too asks in a Python process of its own.
//
//go:embed pam.py
var pamHelper string

const (
	pamRefused     = 77
	maxAnswerBytes = 1 << 20
)

// check asks a back end. The error is ErrDenied for a wrong password, and any other if there was no verdict.
func check(ctx context.Context, settings *config.Logins, c Credentials) (Login, error) {
	switch backend := settings.Backends[c.Backend]; c.Backend {
	case "auto":
		return Login{}, nil
	case "sharedsecret":
		return Login{}, verdict(settings.SharedSecret != "" && same(settings.SharedSecret, c.Password))
	case "file":
		return Login{}, checkFile(backend.File, c)
	case "pam":
		return checkPAM(ctx, settings, c)
	case "rest":
		return checkREST(ctx, backend.URL, c)
	}
	return Login{}, ErrDenied
}

func verdict(right bool) error {
	if right {
		return nil
	}
	return ErrDenied
}

// same takes as long whatever the texts have in common.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

func checkPAM(ctx context.Context, settings *config.Logins, c Credentials) (Login, error) {
	result, err := process.Run(ctx, process.Command{
		Args: []string{settings.PAMPython, "-I", "-S", "-c", pamHelper}, Dir: "/",
		Stdin: settings.PAMService + "\x00" + c.User + "\x00" + c.Password,
	})
	switch {
	case err != nil:
		return Login{}, fmt.Errorf("pam needs the Python 3 that auth.pam.python names: %w", err)
	case result.Status == pamRefused:
		return Login{}, ErrDenied
	case result.Status != 0:
		lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
		return Login{}, fmt.Errorf("the pam helper ended with status %d: %s", result.Status, lines[len(lines)-1])
	}
	// A program that merely succeeds must not let everyone in, and a module may print what it likes.
	said := strings.Split(result.Stdout, "\x00accepted\x00")
	if len(said) != 2 {
		return Login{}, errors.New("auth.pam.python did not run the pam helper")
	}
	return Login{Groups: strings.FieldsFunc(said[1], func(c rune) bool { return c == 0 })}, nil
}

// checkREST takes 200 for yes. A list in the answer holds permissions.
func checkREST(ctx context.Context, address string, c Credentials) (Login, error) {
	form := url.Values{"username": {c.User}, "password": {c.Password}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return Login{}, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Close = true
	// A redirect to a login page would end in a 200 too.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return Login{}, cmp.Or(errors.Unwrap(err), err) // without the address, whose query may be a secret
	}
	defer response.Body.Close()
	switch response.StatusCode / 100 {
	case 3, 5:
		return Login{}, errors.New("the rest back end answered " + response.Status)
	}
	if response.StatusCode != http.StatusOK {
		return Login{}, ErrDenied
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err != nil {
		return Login{}, fmt.Errorf("the rest back end's answer, which may have %d MiB: %w", maxAnswerBytes>>20, err)
	}
	answer, err := value.DecodeJSON(cmp.Or(strings.TrimSpace(string(text)), "null"))
	if err != nil {
		return Login{}, errors.New("the rest back end's answer is not JSON")
	}
	granted, _ := acl.ParseList(answer) // what is no permission grants nothing
	return Login{granted: granted}, verdict(answer != value.Bool(false))
}
