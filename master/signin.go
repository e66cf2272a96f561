package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"

	"brine/internal/atomicfile"
	"brine/internal/config"
	"brine/internal/event"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
	"brine/internal/wire"
)

const (
	// A fleet larger than this is asked for a second between heartbeats for each so many minions.
	minionsPerHeartbeatSecond = 2000
	// A stranger that would wait longer than this for its turn is turned away unsigned.
	longestStrangerWait = 3 * time.Second
)

// doorway is what sign-in needs besides the keyring.
type doorway struct {
	gate    keys.Gate
	trouble atomicfile.Trouble // with storing keys
	// Strangers have a queue of their own, so that they cannot keep accepted minions out.
	accepted      *turnstile
	strangers     *rate.Limiter
	keySignatures map[wire.Signing]string // pub_sig, for master_sign_pubkey
}

func newDoorway(master *config.Master, pair pki.KeyPair, log *slog.Logger) (*doorway, error) {
	perSecond := float64(master.Brine.MaxSignInRate)
	d := &doorway{
		gate: keys.Gate{
			Dir: keys.Dir(master.PKIDir), AutoAccept: master.AutoAccept, MaxPending: master.Brine.MaxPendingKeys,
			Autosigner: keys.Autosigner{Autosign: master.Autosign, Warn: log.Warn},
		},
		accepted: newTurnstile(perSecond), strangers: newLimiter(perSecond / 2),
		keySignatures: map[wire.Signing]string{},
	}
	if !master.MasterSignPubkey {
		return d, nil
	}
	sign, err := keySigner(master, pair)
	if err != nil {
		return nil, err
	}
	for _, algorithm := range []wire.Signing{"", wire.PKCS1SHA1, wire.PKCS1SHA224} {
		if d.keySignatures[algorithm], err = sign(algorithm); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func keySigner(master *config.Master, pair pki.KeyPair) (func(wire.Signing) (string, error), error) {
	if master.MasterUsePubkeySignature {
		stored, err := os.ReadFile(filepath.Join(master.PKIDir, master.MasterPubkeySignature))
		if err != nil {
			return nil, fmt.Errorf("master_use_pubkey_signature: %w", err)
		}
		return func(wire.Signing) (string, error) { return string(stored), nil }, nil
	}
	signer, err := pki.LoadOrCreate(master.PKIDir, master.MasterSignKeyName, master.KeySize)
	return func(algorithm wire.Signing) (string, error) {
		return wire.SignKey(signer.Private, pair.Public, algorithm)
	}, err
}

func (m *Master) signIn(ctx context.Context, load *value.Dict) (value.Value, error) {
	request, err := wire.ParseSignIn(load)
	if bad, ok := errors.AsType[wire.BadAlgorithm](err); ok {
		return bad.Reply(), nil
	}
	if err != nil {
		return nil, err
	}
	public, keyErr := pki.ParsePublicKey(request.PublicKey)
	if err := m.awaitTurn(ctx, request.ID, public); err != nil {
		return nil, err
	}
	defer m.cores.release()
	if err := errors.Join(pki.CheckID(request.ID), keyErr); err != nil {
		m.noise.Warn("refused a sign-in", "error", err)
		return request.Refuse(m.keyring.pair, wire.Rejected)
	}
	refusal, err := m.decide(request.ID, public, load.Dict("autosign_grains"))
	if err != nil {
		return nil, err
	}
	var reply *value.Dict
	if refusal != admitted {
		reply, err = request.Refuse(m.keyring.pair, refusal)
	} else {
		reply, err = m.admit(request, public)
	}
	if err == nil && m.config.AuthEvents {
		act := map[wire.Refusal]string{admitted: "accept", wire.Pending: "pend", wire.Rejected: "reject", wire.Denied: "denied", wire.Full: "full"}[refusal]
		m.fireUnhurried("salt/auth", value.NewDict().Set("result", value.Bool(refusal == admitted || refusal == wire.Pending)).
			SetStr("act", act).SetStr("id", request.ID).SetStr("pub", public.PEM))
	}
	return reply, err
}

// awaitTurn takes a core, unless it fails.
func (m *Master) awaitTurn(ctx context.Context, id string, public pki.PublicKey) error {
	stored, _ := m.doorway.gate.Dir.Read(keys.Entry{Folder: pki.Accepted, ID: id})
	if known, _ := pki.ParsePublicKey(stored); known.Equal(public) {
		began := time.Now()
		err := m.doorway.accepted.pass(ctx, id, m.cores)
		if err != nil && ctx.Err() == nil {
			m.overloads.note(event.SignInRefused, id)
		} else if time.Since(began) > time.Second {
			m.overloads.note(event.SignInQueued, "")
		}
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, longestStrangerWait)
	defer cancel()
	if m.doorway.strangers.Wait(ctx) != nil || m.cores.acquire(ctx) != nil {
		m.overloads.note(event.SignInRefused, "")
		return errors.New("sign-ins of unaccepted keys are over brine:max_sign_in_rate")
	}
	return nil
}

const admitted wire.Refusal = 0

func (m *Master) decide(id string, public pki.PublicKey, grains *value.Dict) (wire.Refusal, error) {
	if m.config.MaxMinions > 0 && m.presence.countBesides(id) >= m.config.MaxMinions {
		return wire.Full, nil
	}
	folder, err := m.doorway.gate.Offer(id, public, grains, time.Now())
	if errors.Is(err, keys.ErrTooManyPending) {
		m.noise.Warn("did not store a new key", "minion", id, "error", err)
		return wire.Full, nil
	}
	if err != nil {
		err = fmt.Errorf("the key of %s: %w", id, err)
		m.doorway.trouble.Note(err)
	}
	if folder == pki.Denied {
		m.noise.Warn("denied a key: its id has another", "minion", id)
	}
	return map[pki.Folder]wire.Refusal{pki.Accepted: admitted, pki.Pending: wire.Pending, pki.Rejected: wire.Rejected, pki.Denied: wire.Denied}[folder], err
}

func (m *Master) admit(request wire.SignInRequest, public pki.PublicKey) (*value.Dict, error) {
	shared, session, fleet, err := m.keyring.admit(request.ID, public, time.Now())
	if err != nil {
		return nil, err
	}
	m.presence.expect(request.ID, time.Now())
	heartbeat := m.config.Brine.HeartbeatInterval
	if heartbeat == 0 && fleet > minionsPerHeartbeatSecond {
		heartbeat = time.Duration(fleet) * time.Second / minionsPerHeartbeatSecond
	}
	return request.Accept(m.keyring.pair, wire.Admission{
		Minion: public.RSA, Shared: shared, Session: session.key, PublishPort: m.config.PublishPort,
		KeySignature: m.doorway.keySignatures[request.Algorithms.Signing], Heartbeat: heartbeat,
	})
}
