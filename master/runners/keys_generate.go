package runners

import (
	"cmp"
	"context"

	"brine/internal/function"
	"brine/internal/keys"
	"brine/internal/pki"
	"brine/internal/value"
)

func (r *Runners) keyMaking() []function.Function {
	text := func(name string) function.Param { return function.Optional(name, function.Text, nil) }
	size, usualSize := function.Optional("keysize", function.Int, value.Int(pki.MinKeyBits)), function.Optional("keysize", function.Int, nil)
	return []function.Function{{
		Name: "key.gen", Doc: "Makes a pair of keys and stores neither.", Params: function.Params(text("id_"), size),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			texts, _, err := newPair(c)
			return texts, err
		},
	}, {
		Name: "key.gen_accept", Doc: "Makes a pair of keys and accepts the public one. Without force, it gives nothing for an id that has a key.",
		Params: function.Params(function.Required("id_", function.Text), size, flag("force")), Run: r.generateAndAccept,
	}, {
		Name: "key.gen_keys", Doc: "Makes a pair of key files, unless it is there, and gives its fingerprint.",
		Params: function.Params(text("keydir"), text("keyname"), usualSize, function.Lacking("user", nil)),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			pair, err := keys.Generate(cmp.Or(c.Text("keydir"), r.Config.PKIDir), cmp.Or(c.Text("keyname"), "minion"), cmp.Or(c.Int("keysize"), r.Config.KeySize))
			return value.Str(pki.Fingerprint(pair.Public.PEM, r.Config.HashType)), err
		},
	}, {
		Name: "key.gen_signature", Doc: "Writes the signature of the master's public key, as `salt-key --gen-signature` does.",
		Params: function.Params(text("priv"), text("pub"), text("signature_path"), flag("auto_create"), usualSize),
		Run: func(_ context.Context, c *function.Call) (value.Value, error) {
			_, err := keys.Signature{
				Private: c.Text("priv"), Public: c.Text("pub"), Dir: c.Text("signature_path"), CreateSigner: c.Bool("auto_create"), Bits: cmp.Or(c.Int("keysize"), r.Config.KeySize),
			}.Write(r.Config)
			return value.Bool(true), err
		},
	}}
}

func newPair(c *function.Call) (*value.Dict, pki.PublicKey, error) {
	pair, err := keys.NewPair(cmp.Or(c.Int("keysize"), pki.MinKeyBits))
	if err != nil {
		return nil, pair.Public, err
	}
	return value.NewDict().SetStr("priv", pair.PrivatePEM()).SetStr("pub", pair.Public.PEM+"\n"), pair.Public, nil
}

func (r *Runners) generateAndAccept(_ context.Context, c *function.Call) (value.Value, error) {
	if err := pki.CheckID(c.Text("id_")); err != nil {
		return nil, err
	}
	texts, public, err := newPair(c)
	if err != nil {
		return nil, err
	}
	if stored, err := r.keyDir().Seed(c.Text("id_"), public, c.Bool("force")); !stored {
		return value.NewDict(), err
	}
	return texts, nil
}

// Recorded returns what events and the history may hold of a function's result: all but a private key.
func (k Kind) Recorded(fun string, result value.Value) value.Value {
	if texts, _ := result.(*value.Dict); k == Wheel && (fun == "key.gen" || fun == "key.gen_accept") && texts.Has("priv") {
		return texts.Copy().SetStr("priv", "**********")
	}
	return result
}
