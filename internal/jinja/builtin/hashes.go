package builtin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"

	"github.com/google/uuid"

	"brine/internal/hashes"
	"brine/internal/jinja/py"
	"brine/internal/value"
)

// saltNamespace is the namespace of Salt's uuid filter.
const saltNamespace = "91633EBF-1C86-5E33-935A-28061F4B480E"

func defineHashes(t py.Table) {
	t.Def("md5 sha1 sha256 sha512", "", func(c py.Call) value.Value { return digest(newHash(c.Name), raw(c, c.Self)) })
	t.Def("hmac_compute", "shared_secret", func(c py.Call) value.Value {
		return digest(hmac.New(sha256.New, raw(c, c.Args[0])), raw(c, c.Self))
	})
	t.Def("hmac", "shared_secret, challenge_hmac", func(c py.Call) value.Value {
		mac := hmac.New(sha256.New, raw(c, c.Args[0]))
		mac.Write(raw(c, c.Self))
		return value.Bool(hmac.Equal(base64.StdEncoding.AppendEncode(nil, mac.Sum(nil)), raw(c, c.Args[1])))
	})
	t.Def("base64_encode", "", func(c py.Call) value.Value {
		return value.Str(base64.StdEncoding.EncodeToString(raw(c, c.Self)))
	})
	t.Def("base64_decode", "", decodeBase64)
	t.Def("uuid", "", func(c py.Call) value.Value {
		return value.Str(uuid.NewSHA1(uuid.MustParse(saltNamespace), raw(c, c.Self)).String())
	})
}

// raw returns text or bytes as bytes.
func raw(c py.Call, v value.Value) []byte {
	if data, ok := v.(value.Bytes); ok {
		return []byte(data)
	}
	return []byte(c.NeedText(v))
}

func newHash(name string) hash.Hash {
	h, known := hashes.New(name)
	if !known {
		panic(py.Errorf("Invalid hash type: %s", name))
	}
	return h
}

func digest(h hash.Hash, data []byte) value.Value {
	h.Write(data)
	return value.Str(hex.EncodeToString(h.Sum(nil)))
}

// decodeBase64 skips what is not of the alphabet, as Python does.
func decodeBase64(c py.Call) value.Value {
	text := strings.Map(func(r rune) rune {
		if r < 0x80 && r != '_' && (py.IsWordRune(r) || strings.ContainsRune("+/=", r)) {
			return r
		}
		return -1
	}, string(raw(c, c.Self)))
	body, _, _ := strings.Cut(text, "=")
	decoded, err := base64.RawStdEncoding.DecodeString(body)
	if err != nil || !strings.HasPrefix(text[len(body):], "==="[:-len(body)&3]) {
		py.Raise("Incorrect padding")
	}
	return value.FromRaw(string(decoded))
}
