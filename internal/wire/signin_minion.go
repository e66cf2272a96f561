package wire

import (
	"crypto/rsa"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"brine/internal/pki"
	"brine/internal/value"
)

// Reasons not to trust the master that answered a sign-in.
var (
	ErrMasterChanged = errors.New("the master's key is not the pinned one")
	ErrBadSignature  = errors.New("bad signature")
	ErrFingerprint   = errors.New("the master's key does not match master_finger")
)

func (r Refusal) Error() string {
	switch r {
	case Pending:
		return "the master has not accepted this minion's key yet; accept it with salt-key -a"
	case Denied:
		return "the master holds another key for this id; delete that one with salt-key -d"
	case Full:
		return "the master has reached max_minions"
	}
	return "the master has rejected this minion's key, or holds another for this id; see salt-key -L"
}

// Identity is who a minion says it is, and its means of proof.
type Identity struct {
	ID             string
	Keys           pki.KeyPair
	Algorithms     Algorithms
	AutosignGrains *value.Dict // offered at each sign-in, if not nil
	proof          value.Bytes // "tok" in each request; it never changes
}

const proofMessage = "salt"

// NewIdentity prepares a minion's identity.
func NewIdentity(id string, keys pki.KeyPair, algorithms Algorithms) Identity {
	return Identity{ID: id, Keys: keys, Algorithms: algorithms, proof: signX931(keys.Private, proofMessage)}
}

// Trust is how a minion knows its master.
type Trust struct {
	Pinned      pki.PublicKey  // zero before the first sign-in
	Signer      *rsa.PublicKey // master_sign.pub, with verify_master_pubkey_sign
	Fingerprint string         // master_finger
}

// Session is the outcome of a sign-in.
type Session struct {
	Identity    Identity
	Master      pki.PublicKey
	Shared, Key *Key
	PublishPort int
	Heartbeat   time.Duration // the master asks for no faster one; 0 if it does not care
}

// SignIn is one attempt to sign in.
type SignIn struct {
	Identity Identity
	Trust    Trust
	Nonce    string
	Token    string // proves that the master holds the pinned key
}

// NewSignIn starts an attempt.
func NewSignIn(identity Identity, trust Trust) SignIn {
	return SignIn{Identity: identity, Trust: trust, Nonce: NewNonce(), Token: NewKey().text}
}

// Request is the message to send.
func (s SignIn) Request() (*value.Dict, error) {
	load := s.Identity.Algorithms.addTo(value.NewDict().SetStr("cmd", "_auth").SetStr("id", s.Identity.ID).
		SetStr("nonce", s.Nonce).SetStr("pub", s.Identity.Keys.Public.PEM))
	if s.Identity.AutosignGrains != nil {
		load.Set("autosign_grains", s.Identity.AutosignGrains)
	}
	if s.Trust.Pinned.RSA != nil {
		token, err := s.Identity.Algorithms.Encryption.encrypt(s.Trust.Pinned.RSA, s.Token)
		if err != nil {
			return nil, err
		}
		load.Set("token", token)
	}
	return ClearRequest(load), nil
}

// Finish checks the master's reply. A Refusal comes back as the error.
func (s SignIn) Finish(reply value.Value) (Session, error) {
	outer, ok := reply.(*value.Dict)
	if !ok || outer.Dict("load") != nil {
		return Session{}, fmt.Errorf("the master refused the sign-in: %.200s", value.Repr(reply))
	}
	signed := outer.Str("load")
	inner, err := UnpackDict([]byte(signed))
	if err != nil {
		return Session{}, fmt.Errorf("sign-in reply: %w", err)
	}
	if inner.Str("nonce") != s.Nonce {
		return Session{}, errors.New("the sign-in reply answers another request")
	}
	signedBy := func(key pki.PublicKey) bool {
		return s.Identity.Algorithms.Signing.verifies(key.RSA, signed, outer.Str("sig"))
	}
	if !inner.Has("pub_key") {
		// With signed master keys, a refusal may come from a master whose key was never shown.
		if s.Trust.Pinned.RSA != nil && s.Trust.Signer == nil && !signedBy(s.Trust.Pinned) {
			return Session{}, ErrMasterChanged
		}
		return Session{}, refusalOf(inner)
	}
	master, err := s.trustedKey(inner)
	if err != nil {
		return Session{}, err
	}
	if !signedBy(master) {
		return Session{}, fmt.Errorf("%w on the sign-in reply", ErrBadSignature)
	}
	return s.session(master, inner)
}

func refusalOf(inner *value.Dict) Refusal {
	switch {
	case inner.Str("ret") == "full":
		return Full
	case inner.Bool("ret"):
		return Pending
	case inner.Bool(deniedField):
		return Denied
	}
	return Rejected
}

// trustedKey returns the key that the reply shows, if this minion may trust it.
// Its signature is checked at every sign-in, as with always_verify_signature.
func (s SignIn) trustedKey(inner *value.Dict) (pki.PublicKey, error) {
	master, err := pki.ParsePublicKey(inner.Str("pub_key"))
	if err != nil {
		return master, fmt.Errorf("the master's key: %w", err)
	}
	signature, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(inner.Str("pub_sig"))) // garbage fails below
	switch signer := s.Trust.Signer; {
	case signer != nil && !inner.Has("pub_sig"):
		err = fmt.Errorf("%w: verify_master_pubkey_sign is on, but the master does not sign its key (master_sign_pubkey)", ErrBadSignature)
	case signer == nil && inner.Has("pub_sig"):
		err = fmt.Errorf("%w: the master signs its key, but verify_master_pubkey_sign is off here", ErrBadSignature)
	case signer != nil && !s.Identity.Algorithms.Signing.verifies(signer, inner.Str("pub_key"), string(signature)):
		err = fmt.Errorf("%w: the master's key is not signed by this minion's copy of the signing key", ErrBadSignature)
	case signer == nil && s.Trust.Pinned.RSA != nil && !s.Trust.Pinned.Equal(master):
		err = ErrMasterChanged
	case s.Trust.Fingerprint != "" && !master.HasFingerprint(s.Trust.Fingerprint):
		err = fmt.Errorf("%w: it is %s", ErrFingerprint, pki.Fingerprint(master.PEM, "sha256"))
	}
	return master, err
}

func (s SignIn) session(master pki.PublicKey, inner *value.Dict) (Session, error) {
	decrypt := func(field string) string {
		// What does not decrypt is empty, and fails the checks below.
		plain, _ := s.Identity.Algorithms.Encryption.decrypt(s.Identity.Keys.Private, inner.Str(field))
		return plain
	}
	aes := decrypt("aes")
	if !verifyX931(master.RSA, keyDigest(aes), inner.Str("sig")) {
		return Session{}, fmt.Errorf("%w on the shared key", ErrBadSignature)
	}
	aes, token, joined := strings.Cut(aes, "_|-") // auth_mode 2
	if s.Trust.Pinned.Equal(master) {
		if !joined {
			token = decrypt("token")
		}
		if subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) != 1 {
			return Session{}, fmt.Errorf("%w: the master did not return the token", ErrBadSignature)
		}
	}
	shared, sharedErr := ParseKey(aes)
	key, keyErr := ParseKey(decrypt("session"))
	if err := errors.Join(sharedErr, keyErr); err != nil {
		return Session{}, fmt.Errorf("sign-in reply: %w", err)
	}
	port := inner.Get("publish_port")
	session := Session{Identity: s.Identity, Master: master, Shared: shared, Key: key}
	if _, err := fmt.Sscan(value.Text(port), &session.PublishPort); err != nil {
		return Session{}, fmt.Errorf("sign-in reply: bad publish_port %.40s", value.Repr(port))
	}
	seconds, _ := value.AsFloat(inner.Get(heartbeatField))
	session.Heartbeat = time.Duration(seconds * float64(time.Second))
	return session, nil
}
