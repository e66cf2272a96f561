package repos

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/safefile"
	"brine/agent/system/tool"
	"brine/internal/process"
)

// KeyFolder is where keys go that have no other place.
const KeyFolder = "/etc/apt/keyrings"

// Keys is where apt's signing keys are kept: with apt-key if that is wanted and installed, or else in a file.
type Keys struct {
	Machine tool.Machine
	AptKey  bool
	// Keyring is the file, or a folder with a last slash for one named like its source. It defaults to KeyFolder.
	Keyring string
}

// Key says in one of three ways where a key comes from.
type Key struct {
	Source, Text string
	Server       string
	IDs          []string
}

func (k Keys) useAptKey() bool { return k.AptKey && tool.Installed("apt-key") }

// Add makes apt trust a key. The zero Key adds nothing.
func (k Keys) Add(ctx context.Context, key Key) error {
	switch {
	case len(key.IDs) > 0:
		return k.receive(ctx, key)
	case key.Source != "":
		path, err := k.Machine.Fetch(ctx, key.Source)
		if err != nil {
			return err
		}
		content, err := safefile.Read(path)
		if err != nil {
			return err
		}
		return k.store(ctx, string(content), filepath.Base(path))
	case key.Text != "":
		return k.store(ctx, key.Text, "")
	}
	return nil
}

func (k Keys) path(sourceName string) (string, error) {
	path := cmp.Or(k.Keyring, KeyFolder+"/")
	if strings.HasSuffix(path, "/") {
		path += sourceName
	}
	if !filepath.IsAbs(path) || strings.HasSuffix(path, "/") || strings.Contains(path, ",") {
		return "", errors.New("without apt-key, a key needs one file to go to, such as signed-by names")
	}
	mode := os.FileMode(0o755)
	return path, safefile.MakeDirs(filepath.Dir(path), safefile.Perms{Mode: &mode})
}

func (k Keys) store(ctx context.Context, content, sourceName string) error {
	if k.useAptKey() {
		if _, err := tool.Checked(tool.RunCommand(ctx, process.Command{Args: []string{"apt-key", "add", "-"}, Stdin: content})); err != nil {
			return fmt.Errorf("Error: failed to add key: %w", err)
		}
		return nil
	}
	binary, err := dearmor(content)
	if err != nil {
		return err
	}
	path, err := k.path(sourceName)
	if err != nil {
		return err
	}
	// apt goes by the name to tell an armored keyring from a binary one.
	if strings.HasSuffix(path, ".asc") {
		binary = []byte(content)
	}
	return writeConfig(path, binary)
}

// dearmor returns the binary form of public keys that are in either form.
func dearmor(content string) ([]byte, error) {
	const oldPacketMask, oldKeyPacket, newKeyPacket = 0xfc, 0x98, 0xc6
	if content != "" && (content[0]&oldPacketMask == oldKeyPacket || content[0] == newKeyPacket) {
		return []byte(content), nil
	}
	var binary []byte
	for _, block := range strings.Split(content, "-----BEGIN PGP PUBLIC KEY BLOCK-----")[1:] {
		body, _, ended := strings.Cut(block, "-----END")
		encoded := ""
		for line := range strings.Lines(body) {
			if line = strings.TrimSpace(line); !strings.Contains(line, ":") && !strings.HasPrefix(line, "=") { // headers and the checksum
				encoded += line
			}
		}
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
		if err != nil || !ended {
			return nil, errors.New("the key's armor is damaged")
		}
		binary = append(binary, decoded...)
	}
	if len(binary) == 0 {
		return nil, errors.New("the key is not an OpenPGP public key")
	}
	return binary, nil
}

func (k Keys) receive(ctx context.Context, key Key) error {
	if key.Server == "" {
		return errors.New("both keyserver and keyid options required.")
	}
	if err := program.Operands("key id", key.IDs...); err != nil {
		return err
	}
	gpg := []string{"apt-key", "adv"}
	if !k.useAptKey() {
		path, err := k.path("")
		if err != nil {
			return err
		}
		// gpg's own format for a new keyring is one that apt cannot read.
		gpg = []string{"gpg", "--no-default-keyring", "--keyring=gnupg-ring:" + path}
		mode := os.FileMode(0o644)
		defer safefile.SetPerms(path, safefile.Perms{Mode: &mode}, true) //nolint:errcheck // there is no file if no key came
	}
	for _, id := range key.IDs {
		if known, err := tool.Run(ctx, append(gpg, "--batch", "--list-keys", id)...); err != nil {
			return err
		} else if known.OK() {
			continue
		}
		if _, err := tool.Checked(tool.Run(ctx, append(gpg, "--batch", "--keyserver="+key.Server, "--recv-keys", id)...)); err != nil {
			return fmt.Errorf("Error: key retrieval failed: %w", err)
		}
	}
	return nil
}

// Delete removes a key from apt-key, or else the file in the keyring's folder that holds it.
func (k Keys) Delete(ctx context.Context, id string) error {
	if err := program.Operands("key id", id); err != nil {
		return err
	}
	if k.useAptKey() {
		_, err := tool.Checked(tool.Run(ctx, "apt-key", "del", id))
		return err
	}
	folder := cmp.Or(k.Keyring, KeyFolder)
	files, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	const shortestID = 8
	for _, file := range files {
		path := filepath.Join(folder, file.Name())
		out, err := tool.Run(ctx, "gpg", "--batch", "--with-colons", "--show-keys", path)
		if err != nil {
			return err
		}
		for _, line := range out.Lines() {
			if len(id) >= shortestID && strings.HasPrefix(line, "fpr:") && strings.HasSuffix(line, strings.ToUpper(id)+":") {
				return safefile.Remove(path)
			}
		}
	}
	return fmt.Errorf("no keyring in %s holds the key %s", folder, id)
}
