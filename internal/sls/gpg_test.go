package sls_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/sls"
	"brine/internal/value"
)

// newKeyring makes a GnuPG home in configDir, and returns a function that encrypts to its key.
func newKeyring(t *testing.T, configDir string) func(plain string) string {
	home := filepath.Join(configDir, "gpgkeys")
	if err := os.Mkdir(home, 0o700); err != nil {
		t.Fatal(err)
	}
	gpg := func(input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "gpg", append([]string{"--homedir", home, "--batch"}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("gpg %v: %v", args, err)
		}
		return string(out)
	}
	t.Cleanup(func() {
		if err := exec.Command("gpgconf", "--homedir", home, "--kill", "all").Run(); err != nil {
			t.Errorf("stopping this home's gpg-agent: %v", err)
		}
	})
	gpg("", "--passphrase", "", "--quick-generate-key", "pillar", "future-default", "default", "never")
	return func(plain string) string { return gpg(plain, "--armor", "--encrypt", "--recipient", "pillar") }
}

func TestGPG(t *testing.T) {
	for _, program := range []string{"gpg", "gpg-agent", "gpgconf"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	configDir := t.TempDir()
	encrypt := newKeyring(t, configDir)
	secret := encrypt("hunter2\n")
	block := "|\n    " + strings.ReplaceAll(secret, "\n", "\n    ")
	const damaged = "-----BEGIN PGP MESSAGE----- nonsense -----END PGP MESSAGE-----"
	byDefault, named := "config_dir: "+configDir, "gpg_keydir: "+filepath.Join(configDir, "gpgkeys")
	for _, c := range []struct{ opts, source, want string }{
		{byDefault, "#!yaml|gpg\na:\n  - " + block + "\nb: 1", "{'a': ['hunter2'], 'b': 1}"},
		{named + "\nrenderer: jinja|yaml|gpg", "{{ 'a' }}: " + block, "{'a': 'hunter2'}"},
		{named, "#!yaml|gpg\na: 'is " + strings.ReplaceAll(secret, "\n", `\n`) + "'", value.Repr(value.NewDict().SetStr("a", "is hunter2\n\\n"))},
		{named, "#!gpg|yaml\n" + encrypt(strings.Repeat("x", 16<<20+1)), "web/init.sls: a decrypted message is larger than 16 MiB"},
		{named, "#!gpg|yaml\n" + encrypt("a: whole"), "{'a': 'whole'}"},
		{named, "#!gpg|yaml\n" + encrypt("a: hunter2\na: 2"), "web/init.sls: found conflicting ID 'a' (line 3 of the decrypted text)"},
		{named + "\ngpg_decrypt_must_succeed: false", "#!yaml|gpg\na: '" + damaged + "'", "{'a': '" + damaged + "'}"},
	} {
		if got := render(t, sls.New(sls.Options{Opts: dict(t, c.opts)}), c.source); got != c.want {
			t.Errorf("%.40q\n got %s\nwant %s", c.source, got, c.want)
		}
	}
	got := render(t, sls.New(sls.Options{Opts: dict(t, named)}), "#!yaml|gpg\ndb: {password: '"+damaged+"'}")
	if !strings.HasPrefix(got, "web/init.sls: db: password: Could not decrypt cipher") {
		t.Errorf("a damaged message gave %s", got)
	}
}
