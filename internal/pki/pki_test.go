package pki_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"brine/internal/pki"
	"brine/internal/testfleet"
)

func TestKeysAsPeopleSaveThem(t *testing.T) {
	clean := testfleet.Key(t, "a").Public
	for _, text := range []string{clean.PEM + "\n", "\ufeff" + strings.ReplaceAll(clean.PEM, "\n", "\r\n") + "\r\n", "\n" + clean.PEM + " \n\n"} {
		key, err := pki.ParsePublicKey(text)
		testfleet.Must(t, err)
		testfleet.Expect(t, "text", key.PEM, clean.PEM)
		testfleet.Expect(t, "fingerprint", pki.Fingerprint(text, "sha256"), pki.Fingerprint(clean.PEM, ""))
	}
}

func TestProcessesThatStartTogetherMakeOneKey(t *testing.T) {
	dir := t.TempDir()
	var pairs [2]pki.KeyPair
	var errs [2]error
	var both sync.WaitGroup
	for i := range pairs {
		both.Go(func() { pairs[i], errs[i] = pki.LoadOrCreate(dir, "minion", 2048) })
	}
	both.Wait()
	stored, err := pki.ReadPublicKey(filepath.Join(dir, "minion.pub"))
	testfleet.Expect(t, "errors", fmt.Sprint(errs, err), "[<nil> <nil>] <nil>")
	testfleet.Expect(t, "both have the stored key", stored.Equal(pairs[0].Public) && stored.Equal(pairs[1].Public), "true")
}

func TestADamagedPrivateKeyIsNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"damaged": "not a PEM private key", "-----BEGIN ENCRYPTED PRIVATE KEY-----\nAAAA\n-----END ENCRYPTED PRIVATE KEY-----": "key_pass",
	} {
		testfleet.Write(t, filepath.Join(dir, "master.pem"), text)
		_, err := pki.LoadOrCreate(dir, "master", 2048)
		testfleet.ExpectText(t, "error", fmt.Sprint(err), want)
	}
}
