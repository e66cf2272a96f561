package wire

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"time"

	"brine/internal/value"
)

// BadLoad is the clear reply to a request that fails before dispatch. It makes a minion sign in again.
const BadLoad = value.Str("bad load")

// ClearRequest wraps a load that travels unsealed.
func ClearRequest(load *value.Dict) *value.Dict {
	return ClearReply(load).Set("version", value.Int(Version))
}

// ClearReply wraps a reply that travels unsealed.
func ClearReply(load value.Value) *value.Dict {
	return value.NewDict().SetStr("enc", "clear").Set("load", load)
}

// SealRequest returns the envelope of a minion's request, and the nonce that its reply must carry.
func (s Session) SealRequest(load *value.Dict, now time.Time) (envelope *value.Dict, nonce string, err error) {
	nonce = NewNonce()
	sealed, err := s.Key.Seal(load.Copy().SetStr("id", s.Identity.ID).Set("tok", s.Identity.proof).
		SetStr("nonce", nonce).Set("ts", value.Int(now.Unix())), "")
	envelope = value.NewDict().SetStr("enc", "aes").Set("version", value.Int(Version)).SetStr("id", s.Identity.ID)
	return s.Identity.Algorithms.addTo(envelope).Set("load", sealed), nonce, err
}

// OpenReply reads the reply to a sealed request. ErrWrongKey means: sign in and ask again.
func (s Session) OpenReply(reply value.Value, nonce string) (value.Value, error) {
	sealed, _ := value.AsString(reply)
	return s.Key.Open(sealed, nonce)
}

// Request is a sealed request that the master has opened. Load holds neither tok nor nonce.
type Request struct {
	Minion     string
	Load       *value.Dict
	Nonce      string
	Proof      string // "tok", for ProvesKey
	Algorithms Algorithms
	key        *Key
}

// OpenRequest opens an envelope with the session key of the minion that it names.
func OpenRequest(envelope *value.Dict, session *Key) (Request, error) {
	load, err := session.openDict(envelope.Str("load"), "")
	if err != nil {
		return Request{}, err
	}
	r := Request{Minion: envelope.Str("id"), Load: load, Nonce: load.Str("nonce"), Proof: load.Str("tok"), Algorithms: algorithmsOf(envelope), key: session}
	load.Delete("nonce")
	load.Delete("tok")
	if load.Str("id") != r.Minion {
		return Request{}, fmt.Errorf("the request speaks for %.80q", load.Str("id"))
	}
	if len(r.Nonce) != nonceChars {
		return Request{}, errors.New("the request has no nonce")
	}
	return r, nil
}

// ProvesKey reports whether the sender holds the private half of key.
func (r Request) ProvesKey(key *rsa.PublicKey) bool { return verifyX931(key, proofMessage, r.Proof) }

// Reply seals result for the sender.
func (r Request) Reply(result value.Value) (value.Value, error) { return r.key.Seal(result, r.Nonce) }

// PillarReply seals pillar under a key that only the holder of the minion's
// private key can read, and signs it, since the session key is not proof enough.
func (r Request) PillarReply(master *rsa.PrivateKey, minion *rsa.PublicKey, pillar Pillar) (value.Value, error) {
	key := NewKey()
	encrypted, err := r.Algorithms.Encryption.encrypt(minion, key.text)
	if err != nil {
		return nil, err
	}
	signed, err := value.Pack(value.NewDict().Set("key", encrypted).Set("pillar", pillar.Data).
		SetStr("nonce", r.Nonce).SetStr(revisionField, pillar.Revision))
	if err != nil {
		return nil, err
	}
	signature, err := r.Algorithms.Signing.Sign(master, string(signed))
	if err != nil {
		return nil, err
	}
	sealed, err := key.Seal(value.NewDict().Set("data", value.Bytes(signed)).Set("sig", signature), "")
	return value.NewDict().Set("key", encrypted).Set("pillar", sealed), err
}

const revisionField = "brine_revision"

// HoldField marks a _pillar request whose result a brine minion will keep, and wants to hear of changes to.
const HoldField = "brine_hold"

// Pillar is one compiled pillar. Only a brine master gives the revision.
type Pillar struct {
	Data     *value.Dict
	Revision string
}

// OpenPillar reads the reply to a _pillar request. ErrWrongKey means: sign in and ask again.
func (s Session) OpenPillar(reply value.Value, nonce string) (Pillar, error) {
	outer, _ := reply.(*value.Dict)
	if !outer.Has("key") {
		if _, err := s.OpenReply(reply, nonce); err != nil {
			return Pillar{}, err
		}
		return Pillar{}, errors.New("the master could not compile pillar; see its log")
	}
	text, err := s.Identity.Algorithms.Encryption.decrypt(s.Identity.Keys.Private, outer.Str("key"))
	if err != nil {
		return Pillar{}, ErrWrongKey
	}
	key, err := ParseKey(text)
	if err != nil {
		return Pillar{}, err
	}
	wrapped, err := key.openDict(outer.Str("pillar"), "")
	if err != nil {
		return Pillar{}, err
	}
	if !s.Identity.Algorithms.Signing.verifies(s.Master.RSA, wrapped.Str("data"), wrapped.Str("sig")) {
		return Pillar{}, fmt.Errorf("%w on pillar", ErrBadSignature)
	}
	signed, err := UnpackDict([]byte(wrapped.Str("data")))
	if err != nil {
		return Pillar{}, err
	}
	if signed.Str("key") != outer.Str("key") || signed.Str("nonce") != nonce {
		return Pillar{}, errors.New("the pillar answers another request")
	}
	data, err := value.RequireDict(signed.Get("pillar"), nil)
	return Pillar{Data: data, Revision: signed.Str(revisionField)}, err
}
