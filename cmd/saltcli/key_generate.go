package saltcli

import (
	"cmp"

	"github.com/spf13/pflag"

	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
)

// keyMakingFlags are those of --gen-keys and --gen-signature.
type keyMakingFlags struct {
	dir       string
	signature keys.Signature
}

func (m *keyMakingFlags) attach(flags *pflag.FlagSet) {
	flags.String("gen-keys", "", "make the pair `NAME`.pem and NAME.pub, unless it is there")
	flags.StringVar(&m.dir, "gen-keys-dir", ".", "the folder for --gen-keys")
	flags.IntVar(&m.signature.Bits, "keysize", 0, "the bits of a new key; by default the setting keysize")
	flags.Bool("gen-signature", false, "sign the master's public key, for master_use_pubkey_signature")
	flags.StringVar(&m.signature.Private, "priv", "", "the private key to sign with, in place of master_sign.pem")
	flags.StringVar(&m.signature.Public, "pub", "", "the public key to sign, in place of master.pub")
	flags.StringVar(&m.signature.Dir, "signature-path", "", "the folder for the signature, in place of pki_dir")
	flags.BoolVar(&m.signature.CreateSigner, "auto-create", false, "make the signing pair if there is none")
}

func (k *keyTool) generate(name string) error {
	_, err := keys.Generate(k.making.dir, name, cmp.Or(k.making.signature.Bits, max(k.master.KeySize, pki.MinKeyBits)))
	return err
}

func (k *keyTool) sign(string) error {
	signature := k.making.signature
	signature.Bits = cmp.Or(signature.Bits, max(k.master.KeySize, pki.MinKeyBits))
	path, err := signature.Write(k.master)
	if err == nil {
		k.log.Info("wrote the signature", "file", path)
	}
	return k.show(value.NewDict().Set("return", value.Bool(true)), err)
}
