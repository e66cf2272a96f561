package common

import (
	"context"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"os"
	"slices"
	"strings"

	"brine/internal/function"
	"brine/internal/hashes"
	"brine/internal/value"
)

// DecodeBase64 passes over what is not in the alphabet, such as line ends, as Python does.
func DecodeBase64(text string) ([]byte, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.ContainsRune("+/=", c) {
			return c
		}
		return -1
	}, text))
	if err != nil {
		return nil, errors.New("the text is not valid base64")
	}
	return decoded, nil
}

func base64Lines(raw []byte) value.Value {
	const bytesPerLine = 57
	var out strings.Builder
	for line := range slices.Chunk(raw, bytesPerLine) {
		out.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return value.Str(out.String())
}

func digest(text, kind string) (value.Value, error) {
	h, known := hashes.New(kind)
	if !known {
		return nil, fmt.Errorf("Hash func '%s' is not supported.", kind)
	}
	h.Write([]byte(text))
	return value.Str(hex.EncodeToString(h.Sum(nil))), nil
}

func mac(c *function.Call, kind string) []byte {
	h := hmac.New(func() hash.Hash {
		h, _ := hashes.New(kind)
		return h
	}, []byte(c.Text("shared_secret")))
	h.Write([]byte(c.Text("string")))
	return h.Sum(nil)
}

func hashutilFunctions() []function.Function {
	declare := func(name, doc string, params []function.Param, run func(c *function.Call) (value.Value, error)) function.Function {
		return function.Function{Name: "hashutil." + name, Doc: doc, Params: params, Run: func(_ context.Context, c *function.Call) (value.Value, error) { return run(c) }}
	}
	text := func(name string) function.Param { return function.Required(name, function.Text) }
	input, kind := function.Params(text("instr")), function.Optional("checksum", function.Text, value.Str("md5"))
	signed := function.Params(text("string"), text("shared_secret"), text("challenge_hmac"))
	decode := declare("base64_b64decode", "Decodes base64.", input, func(c *function.Call) (value.Value, error) {
		decoded, err := DecodeBase64(c.Text("instr"))
		return value.FromRaw(string(decoded)), err
	})
	all := []function.Function{
		decode, decode.Alias("hashutil.base64_decodestring"),
		declare("base64_b64encode", "Encodes text as base64, on one line.", input, func(c *function.Call) (value.Value, error) {
			return value.Str(base64.StdEncoding.EncodeToString([]byte(c.Text("instr")))), nil
		}),
		declare("base64_encodestring", "Encodes text as base64, in lines of 76.", input, func(c *function.Call) (value.Value, error) {
			return base64Lines([]byte(c.Text("instr"))), nil
		}),
		declare("base64_encodefile", "Encodes a file as base64, in lines of 76.", function.Params(text("fname")), func(c *function.Call) (value.Value, error) {
			content, err := readBounded(c.Text("fname"))
			return base64Lines(content), err
		}),
		declare("digest", "Returns the checksum of some text.", function.Params(text("instr"), kind), func(c *function.Call) (value.Value, error) {
			return digest(c.Text("instr"), c.Text("checksum"))
		}),
		declare("digest_file", "Returns the checksum of a file.", function.Params(text("infile"), kind), func(c *function.Call) (value.Value, error) {
			if _, err := os.Stat(c.Text("infile")); err != nil {
				return nil, fmt.Errorf("File path '%s' not found.", c.Text("infile"))
			}
			return checksum(c.Text("infile"), c.Text("checksum"))
		}),
		declare("hmac_compute", "Returns an HMAC-SHA256 in hex.", signed[:2], func(c *function.Call) (value.Value, error) {
			return value.Str(hex.EncodeToString(mac(c, "sha256"))), nil
		}),
		declare("hmac_signature", "Checks an HMAC-SHA256 in base64.", signed, func(c *function.Call) (value.Value, error) {
			return value.Bool(hmac.Equal([]byte(base64.StdEncoding.EncodeToString(mac(c, "sha256"))), []byte(c.Text("challenge_hmac")))), nil
		}),
		declare("github_signature", "Checks an HMAC of the form `sha1=HEX`.", signed, func(c *function.Call) (value.Value, error) {
			kind, challenge, _ := strings.Cut(c.Text("challenge_hmac"), "=")
			_, known := hashes.New(kind)
			return value.Bool(known && hmac.Equal([]byte(hex.EncodeToString(mac(c, kind))), []byte(challenge))), nil
		}),
	}
	for _, kind := range []string{"md5", "sha256", "sha512"} {
		all = append(all, declare(kind+"_digest", "Returns the "+kind+" checksum of some text.", input, func(c *function.Call) (value.Value, error) { return digest(c.Text("instr"), kind) }))
	}
	return all
}
