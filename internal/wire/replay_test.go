package wire

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"brine/internal/pki"
	"brine/internal/testfleet"
	"brine/internal/value"
)

// The recordings hold what real Salt sent, with the throwaway keys to read it. e2e's -record-wire makes them.
func TestRecordedSaltTraffic(t *testing.T) {
	for _, release := range []string{"3006.26", "3007.14", "3008.2"} {
		t.Run(release, func(t *testing.T) {
			packed, err := os.ReadFile("testdata/salt-" + release + ".msgpack")
			testfleet.Must(t, err)
			recording, err := value.UnpackDict(packed)
			testfleet.Must(t, err)
			dir := t.TempDir()
			testfleet.Write(t, filepath.Join(dir, "minion.pem"), recording.Str("minion.pem"))
			keys, err := pki.LoadOrCreate(dir, "minion", 0)
			testfleet.Must(t, err)
			replayMaster(t, recording, keys)
			replayMinion(t, recording, keys)
		})
	}
}

func replayMaster(t *testing.T, recording *value.Dict, keys pki.KeyPair) {
	master, _ := pki.ParsePublicKey(recording.Str("master.pub"))
	signer, _ := pki.ParsePublicKey(recording.Str("master_sign.pub"))
	trust := Trust{Pinned: master, Signer: signer.RSA, Fingerprint: recording.Str("fingerprint")}
	testfleet.Expect(t, "sign-ins and a fingerprint", len(recording.Items("sign_ins")) == 2 && trust.Fingerprint != "", "true")
	for _, item := range recording.Items("sign_ins") {
		r, _ := item.(*value.Dict)
		attempt := SignIn{Identity: NewIdentity("web1", keys, algorithmsOf(r)), Trust: trust, Nonce: r.Str("nonce"), Token: r.Str("token")}
		session, err := attempt.Finish(r.Get("reply"))
		testfleet.Must(t, err)
		pillar, err := session.OpenPillar(r.Get("pillar"), r.Str("pillar_nonce"))
		testfleet.Must(t, err)
		testfleet.Expect(t, "pillar", pillar.Data, "{'z': 1, 1: 'one'}")
		job, err := session.OpenPublication([]byte(recording.Str("publication")))
		testfleet.Must(t, err)
		testfleet.Expect(t, "job", value.Tuple{job.Get("fun"), job.Get("arg"), job.Get("tgt")}, "('test.echo', ['héllo'], 'web*')")

		wrongToken, wrongNonce := attempt, attempt
		wrongToken.Token, wrongNonce.Nonce = "other", NewNonce()
		_, err = wrongToken.Finish(r.Get("reply"))
		testfleet.ExpectError(t, "another token", err, ErrBadSignature)
		_, err = attempt.Finish(r.Dict("reply").Copy().Set("sig", value.Bytes(make([]byte, 256))))
		testfleet.ExpectError(t, "another signature", err, ErrBadSignature)
		_, nonceErr := wrongNonce.Finish(r.Get("reply"))
		if _, err := session.OpenPillar(r.Get("pillar"), NewNonce()); err == nil || nonceErr == nil {
			t.Error("a replayed reply was taken")
		}
		refusesForgedJobs(t, session, keys)
	}
}

// Every minion has the shared key, so only the signature shows who published.
func refusesForgedJobs(t *testing.T, session Session, forger pki.KeyPair) {
	forged, err := SealPublication(forger.Private, PKCS1SHA1, session.Shared, value.NewDict())
	testfleet.Must(t, err)
	for _, frame := range [][]byte{forged, bytes.Replace(forged, []byte("\xa3sig"), []byte("\xa3xyz"), 1)} {
		_, err = session.OpenPublication(frame)
		testfleet.ExpectError(t, "a forged job", err, ErrBadSignature)
	}
}

func replayMinion(t *testing.T, recording *value.Dict, keys pki.KeyPair) {
	envelope, err := UnpackEnvelope([]byte(recording.Str("request_clear")))
	testfleet.Must(t, err)
	signIn, err := ParseSignIn(envelope.Dict("load"))
	testfleet.Must(t, err)
	testfleet.Expect(t, "sign-in", signIn.ID+signIn.PublicKey, "web2"+keys.Public.PEM)

	key, _ := ParseKey(recording.Str("session"))
	envelope, err = UnpackEnvelope([]byte(recording.Str("request_aes")))
	testfleet.Must(t, err)
	request, err := OpenRequest(envelope, key)
	testfleet.Must(t, err)
	testfleet.Expect(t, "request", request.Load.Str("cmd")+" "+request.Load.Dict("grains").Str("id"), "_pillar web2")
	if !request.ProvesKey(keys.Public.RSA) || request.Proof != string(NewIdentity("web2", keys, Algorithms{}).proof) {
		t.Error("Salt's tok and brine's differ")
	}
}

func TestX931VerifiesOnBothSidesOfTheModulus(t *testing.T) {
	keys := testfleet.Key(t, "any")
	for i := range 12 {
		message := keyDigest(string(rune('a' + i)))
		signature := string(signX931(keys.Private, message))
		if !verifyX931(keys.Public.RSA, message, signature) || verifyX931(keys.Public.RSA, message+"x", signature) {
			t.Errorf("message %d", i)
		}
	}
}
