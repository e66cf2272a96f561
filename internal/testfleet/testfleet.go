// Package testfleet holds what tests of masters and minions share: folders, keys and waiting.
package testfleet

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"brine/internal/pki"
	"brine/internal/value"
)

// Patience is how long a test waits for what should happen. It is no speed target.
const Patience = 90 * time.Second

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(Patience); !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Dir is t.TempDir with a path short enough for Unix sockets below it.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "brine") //nolint:usetesting // t.TempDir holds the test's name, which is too long
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write writes a file, with its folders.
func Write(t testing.TB, path, text string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(text), 0o600))
}

var keys sync.Map // name to func() (*rsa.PrivateKey, error)

// Key returns the same pair for a name throughout a test binary, because making one is slow.
func Key(t testing.TB, name string) pki.KeyPair {
	t.Helper()
	stored, _ := keys.LoadOrStore(name, sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, pki.MinKeyBits) }))
	generate, _ := stored.(func() (*rsa.PrivateKey, error))
	private, err := generate()
	Must(t, err)
	pair, err := pki.NewKeyPair(private)
	Must(t, err)
	return pair
}

// WriteKey stores a pair as path.pem and path.pub.
func WriteKey(t testing.TB, path string, pair pki.KeyPair) {
	t.Helper()
	Write(t, path+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(pair.Private)})))
	Write(t, path+".pub", pair.Public.PEM+"\n")
}

// Expect compares what got prints as with want. A value.Value prints as in Python.
func Expect(t testing.TB, what string, got any, want string) {
	t.Helper()
	text := fmt.Sprint(got)
	if v, ok := got.(value.Value); ok {
		text = value.Repr(v)
	}
	if text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

// ExpectError checks that err is, or wraps, want.
func ExpectError(t testing.TB, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// ExpectText checks that text holds part.
func ExpectText(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s: %q does not hold %q", what, text, part)
	}
}

// Large skips a test that needs much time or memory, unless BRINE_LARGE is set.
func Large(t testing.TB) {
	t.Helper()
	if os.Getenv("BRINE_LARGE") == "" {
		t.Skip("set BRINE_LARGE=1 to run this large test")
	}
}
