package account

import "testing"

// The hashes are crypt(3)'s.
func TestTheSamePasswordGivesTheSameHash(t *testing.T) {
	for hash, password := range map[string]string{
		"$6$salt$egUxKNxDs8kPfh8iPMNcosMhb2eWah6d3R44JDm5Rj/j/XWR5E33QPd0YmHXoDHOIDR6kL5D3JcQcz0O8FHE00":                         "secret",
		"$6$rounds=1000$0123456789abcdef$gbw7hrmkoSrUejwLklPGKznlpDM36C4GwrCH9qoF8lrlrFjvSAsaMdQ9GOuqGfwf2YuNH3yIPPuauIHLO9Aew1": "éééééééééééééééééééééééééééééééééééééééé",
		"$5$s$dW5XYXYClLA6gQlrluhRP/DxJYAevXA9e.Rufup9G5.":                                                                       "x",
	} {
		if got, err := Rehash(password, "!"+hash); got != hash {
			t.Errorf("got %s (%v), want %s", got, err, hash)
		}
	}
}
