package wire

import (
	"encoding/base64"
	"strings"
	"testing"

	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
)

func fixedKey(t testing.TB, fill string) *Key {
	key, err := ParseKey(base64.StdEncoding.EncodeToString([]byte(strings.Repeat(fill, keyBytes))))
	testfleet.Must(t, err)
	return key
}

// Whoever lacks the keys gets nothing opened or believed, at either end.
func FuzzEnvelope(f *testing.F) {
	keys, key := testfleet.Key(f, "fuzz"), fixedKey(f, "k")
	session := Session{Identity: NewIdentity("web1", keys, Algorithms{OAEPSHA1, PKCS1SHA1}), Master: keys.Public, Key: key, Shared: key}
	attempt := NewSignIn(session.Identity, Trust{Pinned: keys.Public})
	signIn, err := attempt.Request()
	testfleet.Must(f, err)
	sealed, err := fixedKey(f, "x").Seal(value.NewDict().SetStr("id", "web1"), "")
	testfleet.Must(f, err)
	for _, seed := range []*value.Dict{
		signIn,
		value.NewDict().SetStr("enc", "aes").SetStr("id", "web1").Set("load", sealed).SetStr("sig", "s").SetStr("sig_algo", string(PKCS1SHA1)),
		value.NewDict().SetStr("key", "k").Set("pillar", sealed),
	} {
		frame, _ := value.Pack(seed)
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		envelope, err := UnpackEnvelope(frame)
		if err != nil {
			return
		}
		if r, err := ParseSignIn(envelope.Dict("load")); err == nil {
			if public, err := pki.ParsePublicKey(r.PublicKey); err == nil && (public.RSA.N.BitLen() < pki.MinKeyBits || public.RSA.N.BitLen() > pki.MaxKeyBits) {
				t.Errorf("a key of %d bits passed", public.RSA.N.BitLen())
			}
		}
		_, request := OpenRequest(envelope, key)
		_, job := session.OpenPublication(frame)
		_, pillar := session.OpenPillar(envelope, "")
		_, admission := attempt.Finish(envelope)
		if request == nil || job == nil || pillar == nil || admission == nil {
			t.Errorf("as a request: %v; a job: %v; a pillar: %v; a sign-in reply: %v", request, job, pillar, admission)
		}
	})
}

// An accepted minion may seal anything. It opens only in that minion's name, and not once a bit is changed.
func FuzzSealedRequest(f *testing.F) {
	key := fixedKey(f, "k")
	seed, _ := value.Pack(value.NewDict().SetStr("id", "web1").SetStr("nonce", strings.Repeat("n", nonceChars)).SetStr("tok", "t").SetStr("cmd", "_return"))
	f.Add(seed, uint(0))
	f.Fuzz(func(t *testing.T, packed []byte, bit uint) {
		load, err := UnpackDict(packed)
		if err != nil {
			return
		}
		sealed, err := key.Seal(load, "")
		testfleet.Must(t, err)
		envelope := value.NewDict().SetStr("id", "web1").Set("load", sealed)
		r, err := OpenRequest(envelope, key)
		if proper := load.Str("id") == "web1" && len(load.Str("nonce")) == nonceChars; proper != (err == nil) || r.Load.Has("tok") {
			t.Errorf("%s opened as %s, %v", value.Repr(load), value.Repr(r.Load), err)
		}
		changed := []byte(sealed)
		changed[bit/8%uint(len(changed))] ^= 1 << (bit % 8)
		_, err = OpenRequest(envelope.Set("load", value.Bytes(changed)), key)
		testfleet.ExpectError(t, "a changed request", err, ErrWrongKey)
	})
}
