package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"brine/internal/event"
	"brine/internal/value"
)

// LoginSocket is where a brine master sends the returns of a token's jobs.
const LoginSocket = "returns_login.ipc"

// ErrLoginRefused means that the master did not take a password.
var ErrLoginRefused = errors.New("the master refused the login")

// WithToken returns a client that acts as a user of external_auth, and so needs no key.
func (c *Client) WithToken(token string) *Client { return &Client{config: c.config, token: token} }

// HasKey reports whether this process can read a key that lets it publish.
func (c *Client) HasKey() bool {
	_, err := c.secret()
	return err == nil
}

// LogIn returns a token.
func (c *Client) LogIn(ctx context.Context, backend, user, password string) (string, error) {
	reply, _, err := c.send(ctx, value.NewDict().SetStr("cmd", "mk_token").SetStr("eauth", backend).SetStr("username", user).SetStr("password", password), requestTimeout)
	if _, refused := errors.AsType[*Refused](err); refused || err == nil && reply.Str("token") == "" {
		return "", ErrLoginRefused
	}
	return reply.Str("token"), err
}

// KnowsToken reports whether the master still takes a token.
func (c *Client) KnowsToken(ctx context.Context, token string) bool {
	reply, _, _ := c.send(ctx, value.NewDict().SetStr("cmd", "get_token").SetStr("token", token), requestTimeout) // the next request says what is wrong
	return reply.Has("expire")
}

// vouch returns a command with what shows that it may be given.
func (c *Client) vouch(load *value.Dict) (*value.Dict, error) {
	load = load.Copy().SetStr("user", publisher())
	switch command := load.Str("cmd"); {
	case command == "mk_token", command == "get_token":
		return load, nil
	case c.token != "" && command == "publish":
		return load.SetStr("key", "").Set("kwargs", load.Dict("kwargs").Copy().SetStr("token", c.token)), nil
	case c.token != "":
		return load.SetStr("token", c.token), nil
	}
	secret, err := c.secret()
	return load.SetStr("key", secret), err
}

func (c *Client) subscribeWithToken(ctx context.Context) (*event.Subscription, error) {
	subscription, err := event.Subscribe(ctx, filepath.Join(c.config.SockDir, LoginSocket))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("this user may not read the master's events: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMasterDown, err)
	}
	if subscription.Introduce(c.token) != nil {
		_ = subscription.Close()
		return nil, &Refused{Name: "AuthenticationError", Message: "Authentication error occurred."}
	}
	return subscription, nil
}
