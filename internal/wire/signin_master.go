package wire

import (
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"time"

	"brine/internal/pki"
	"brine/internal/value"
)

// Fields that only brine puts in a sign-in reply. Stock minions pass over them.
const (
	deniedField    = "brine_denied"    // the refusal is because the id has another key
	heartbeatField = "brine_heartbeat" // seconds; a large fleet is asked to beat no faster
)

// Refusal is a master's answer to a key that it has not accepted.
type Refusal int

// The refusals.
const (
	Pending Refusal = iota + 1
	Rejected
	Denied
	Full
)

// SharedKey is the key of publications, with the master's proof that it is its own.
type SharedKey struct {
	*Key
	proof value.Bytes
}

// NewSharedKey makes a key for publications.
func NewSharedKey(master *rsa.PrivateKey) SharedKey {
	key := NewKey()
	return SharedKey{Key: key, proof: signX931(master, keyDigest(key.text))}
}

func keyDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// SignKey returns pub_sig: the signature of a master's public key by its signing key.
func SignKey(signer *rsa.PrivateKey, master pki.PublicKey, algorithm Signing) (string, error) {
	signature, err := algorithm.Sign(signer, master.PEM)
	return base64.StdEncoding.EncodeToString([]byte(signature)) + "\n", err
}

// SignInRequest is a sign-in as the master receives it. Nothing in it is proven.
type SignInRequest struct {
	ID         string
	PublicKey  string
	Algorithms Algorithms
	nonce      string
	token      string
}

// BadAlgorithm is the unsigned reply to a sign-in that names an unknown algorithm.
type BadAlgorithm string

func (b BadAlgorithm) Error() string { return string(b) }

// Reply is what the minion is told.
func (b BadAlgorithm) Reply() *value.Dict {
	return ClearReply(value.NewDict().SetStr("ret", string(b)))
}

// ParseSignIn reads the load of an _auth request.
func ParseSignIn(load *value.Dict) (SignInRequest, error) {
	r := SignInRequest{ID: load.Str("id"), PublicKey: load.Str("pub"), Algorithms: algorithmsOf(load), nonce: load.Str("nonce"), token: load.Str("token")}
	if _, err := r.Algorithms.Signing.hash(); err != nil {
		return r, BadAlgorithm("bad sig algo")
	}
	if _, err := r.Algorithms.Encryption.hash(); err != nil {
		return r, BadAlgorithm("bad enc algo")
	}
	if len(r.nonce) != nonceChars {
		return r, errors.New("the sign-in has no nonce")
	}
	return r, nil
}

// Refuse returns the signed reply that turns the minion away.
func (r SignInRequest) Refuse(master pki.KeyPair, why Refusal) (*value.Dict, error) {
	inner := value.NewDict().Set("ret", value.Bool(why == Pending))
	if why == Full {
		inner.SetStr("ret", "full")
	}
	if why == Denied {
		inner.Set(deniedField, value.Bool(true))
	}
	return r.signedReply(master, inner)
}

// Admission is what a master gives an accepted minion.
type Admission struct {
	Minion       *rsa.PublicKey
	Shared       SharedKey
	Session      *Key
	PublishPort  int
	KeySignature string // from SignKey; empty unless the master signs its key
	Heartbeat    time.Duration
}

// Accept returns the signed reply that admits the minion.
func (r SignInRequest) Accept(master pki.KeyPair, a Admission) (*value.Dict, error) {
	inner := value.NewDict().SetStr("enc", "pub").SetStr("pub_key", master.Public.PEM).
		Set("publish_port", value.Int(a.PublishPort)).Set("sig", a.Shared.proof)
	secrets := [][2]string{{"aes", a.Shared.text}, {"session", a.Session.text}}
	if r.token != "" {
		// A token for another master's key is left out; the minion then asks for pub_sig.
		if token, err := r.Algorithms.Encryption.decrypt(master.Private, r.token); err == nil {
			secrets = append(secrets, [2]string{"token", token})
		}
	}
	for _, secret := range secrets {
		encrypted, err := r.Algorithms.Encryption.encrypt(a.Minion, secret[1])
		if err != nil {
			return nil, err
		}
		inner.Set(secret[0], encrypted)
	}
	if a.KeySignature != "" {
		inner.SetStr("pub_sig", a.KeySignature)
	}
	if a.Heartbeat > 0 {
		inner.Set(heartbeatField, value.Float(a.Heartbeat.Seconds()))
	}
	return r.signedReply(master, inner)
}

func (r SignInRequest) signedReply(master pki.KeyPair, inner *value.Dict) (*value.Dict, error) {
	packed, err := value.Pack(inner.SetStr("nonce", r.nonce))
	if err != nil {
		return nil, err
	}
	signature, err := r.Algorithms.Signing.Sign(master.Private, string(packed))
	return ClearReply(value.Bytes(packed)).Set("sig", signature), err
}
