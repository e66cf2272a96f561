package eauth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	maxTokens = 100_000
	// Scripts log in for each command and never out, so a user's oldest token gives way to a new one.
	tokensOfAUser = 10_000
	sweepEvery    = time.Minute
)

// digest stands for a token, so that neither memory nor the time of a lookup gives one away.
type digest = [sha256.Size]byte

type owner struct{ backend, user string }

// tokens is ready at its zero value.
type tokens struct {
	mu      sync.Mutex
	logins  map[digest]Login
	byOwner map[owner][]digest // oldest first
	swept   time.Time
}

func (t *tokens) issue(login Login, now time.Time) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.logins == nil {
		t.logins, t.byOwner = map[digest]Login{}, map[owner][]digest{}
	}
	t.sweep(now)
	who := owner{login.Backend, login.User}
	if held := t.byOwner[who]; len(held) >= tokensOfAUser {
		t.remove(held[0])
	}
	if len(t.logins) >= maxTokens {
		return "", fmt.Errorf("%d tokens are out already", maxTokens)
	}
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // it never fails
	token := hex.EncodeToString(secret[:])
	key := sha256.Sum256([]byte(token))
	t.logins[key], t.byOwner[who] = login, append(t.byOwner[who], key)
	return token, nil
}

func (t *tokens) sweep(now time.Time) {
	if now.Sub(t.swept) < sweepEvery {
		return
	}
	t.swept = now
	for key, login := range t.logins {
		if !now.Before(login.Expire) {
			t.remove(key)
		}
	}
}

func (t *tokens) remove(key digest) {
	login, found := t.logins[key]
	if !found {
		return
	}
	delete(t.logins, key)
	who := owner{login.Backend, login.User}
	if t.byOwner[who] = slices.DeleteFunc(t.byOwner[who], func(held digest) bool { return held == key }); len(t.byOwner[who]) == 0 {
		delete(t.byOwner, who)
	}
}

func (t *tokens) lookup(token string, now time.Time) (Login, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	login, found := t.logins[sha256.Sum256([]byte(token))]
	return login, found && now.Before(login.Expire)
}

func (t *tokens) revoke(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(sha256.Sum256([]byte(token)))
}
