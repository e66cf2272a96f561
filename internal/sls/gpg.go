package sls

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/value"
)

const (
	armorStart = "-----BEGIN PGP MESSAGE-----"
	armorEnd   = "-----END PGP MESSAGE-----"

	gpgTimeout   = 30 * time.Second
	maxPlaintext = 16 << 20
)

// decrypt replaces each armored message in data, in place, with its plain text.
func (r *Renderer) decrypt(ctx context.Context, data value.Value) (value.Value, error) {
	var err error
	switch data := data.(type) {
	case value.Str:
		return r.decryptText(ctx, string(data))
	case *value.List:
		for i, item := range data.Items {
			if data.Items[i], err = r.decrypt(ctx, item); err != nil {
				return nil, err
			}
		}
	case *value.Dict:
		for key, item := range data.All() {
			if item, err = r.decrypt(ctx, item); err != nil {
				return nil, fmt.Errorf("%s: %w", value.Text(key), err)
			}
			data.SetKey(key, item)
		}
	}
	return data, nil
}

func (r *Renderer) decryptText(ctx context.Context, text string) (value.Value, error) {
	var out strings.Builder
	rest := text
	for {
		before, inside, _ := strings.Cut(rest, armorStart)
		body, after, closed := strings.Cut(inside, armorEnd)
		if !closed {
			break
		}
		message := armorStart + strings.ReplaceAll(body, `\n`, "\n") + armorEnd
		plain, err := r.runGPG(ctx, message)
		if must, set := r.options.Opts.Lookup("gpg_decrypt_must_succeed"); errors.Is(err, errUndecrypted) && set && !value.Truthy(must) {
			plain = message
		} else if err != nil {
			return nil, err
		}
		out.WriteString(before + plain)
		rest = after
	}
	if len(rest) == len(text) {
		return value.Str(text), nil
	}
	return value.FromRaw(strings.TrimRight(out.String()+rest, "\n")), nil
}

var errUndecrypted = errors.New("Could not decrypt cipher")

func (r *Renderer) keyDir() string {
	opts := r.options.Opts
	configDir := opts.Str("config_dir")
	if configDir == "" {
		configDir = filepath.Dir(cmp.Or(opts.Str("conf_file"), "/etc/salt/master"))
	}
	return cmp.Or(opts.Str("gpg_keydir"), filepath.Join(configDir, "gpgkeys"))
}

// runGPG uses the program, as Salt does: only it can read the keys of a modern GnuPG home.
func (r *Renderer) runGPG(ctx context.Context, message string) (string, error) {
	program, err := exec.LookPath("gpg")
	if err != nil {
		return "", fmt.Errorf("GPG unavailable: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, gpgTimeout)
	defer cancel()
	var plain, complaints cappedBuffer
	cmd := exec.CommandContext(ctx, program, "--homedir", r.keyDir(), "--batch", "--no-tty", "--decrypt")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(message), &plain, &complaints, time.Second
	// gpg also fails for a signature that it cannot check, so its output decides.
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("gpg did not finish: %w", ctx.Err())
	case plain.full:
		return "", fmt.Errorf("a decrypted message is larger than %d MiB", maxPlaintext>>20)
	case plain.data.Len() == 0:
		return "", fmt.Errorf("%w with the keys in %s: %s", errUndecrypted, r.keyDir(),
			cmp.Or(strings.Join(strings.Fields(complaints.data.String()), " "), fmt.Sprint(err)))
	}
	return plain.data.String(), nil
}

// cappedBuffer refuses more than maxPlaintext, since a small message can unpack to any size.
type cappedBuffer struct {
	data bytes.Buffer
	full bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.full = b.full || b.data.Len()+len(p) > maxPlaintext; b.full {
		return 0, bytes.ErrTooLarge
	}
	return b.data.Write(p)
}
