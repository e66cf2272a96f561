package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"brine/internal/function"
	"brine/internal/hashes"
	"brine/internal/pki"
	"brine/internal/value"
)

func (m *Modules) keyFunctions() []function.Function {
	return []function.Function{
		m.fingerFunction("key.finger", "minion.pub", "the minion's key, to compare with `salt-key -f`"),
		m.fingerFunction("key.finger_master", "minion_master.pub", "the master's key that the minion trusts"),
	}
}

func (m *Modules) fingerFunction(name, file, whose string) function.Function {
	doc := "Returns the fingerprint of " + whose + ". It is empty while there is no key."
	return declared(name, doc, func(_ context.Context, c *function.Call) (value.Value, error) {
		hashType := m.host.Opts().Str("hash_type")
		if c.Bool("hash_type") {
			hashType = c.Text("hash_type")
		}
		if _, known := hashes.New(hashType); !known {
			return nil, fmt.Errorf("hash_type: '%s' is not one of %v", hashType, hashes.HashTypes())
		}
		text, err := os.ReadFile(filepath.Join(m.host.Opts().Str("pki_dir"), file))
		if errors.Is(err, fs.ErrNotExist) {
			return value.Str(""), nil
		}
		return value.Str(pki.Fingerprint(string(text), hashType)), err
	}, function.Optional("hash_type", function.Text, nil))
}
