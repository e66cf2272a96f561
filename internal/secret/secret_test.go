package secret

import (
	"strings"
	"testing"
)

func TestHide(t *testing.T) {
	for given, want := range map[string]string{
		"from https://t0ken@git/x and ssh://host/a@b":          "from https://*@git/x and ssh://host/a@b",
		"postgres://u:p@ss@db:5/x":                             "postgres://*@db:5/x",
		"https://u:p/ss@host/x, http://host:80/a@b":            "https://*@host/x, http://host:80/a@b",
		"http://[::1]:80/a@b":                                  "http://[::1]:80/a@b",
		"@@ -1 +1 @@\n-DB_PASSWORD=a b\r\n+db-pass = c\n port": "@@ -1 +1 @@\n-DB_PASSWORD=*\r\n+db-pass = *\n port",
		`{"token": "a\"b", 'Secret' => 'c', "user": "d"}`:      `{"token": "*", 'Secret' => '*', "user": "d"}`,
		"curl -H 'Authorization: Bearer a'":                    "curl -H 'Authorization: *",
		`password="a\`:                                         `password="*`,
		"password:\ntoken=":                                    "password:\ntoken=",
		"/etc/passwd: denied; tokens: 3; bypass=1":             "/etc/passwd: denied; tokens: 3; bypass=1",

		"+-----BEGIN RSA PRIVATE KEY-----\n+a\n+-----END RSA PRIVATE KEY-----\nb": "+-----BEGIN RSA PRIVATE KEY-----*-----END RSA PRIVATE KEY-----\nb",
		"-----BEGIN PUBLIC KEY-----\na\n-----BEGIN PRIVATE KEY-----\nb":           "-----BEGIN PUBLIC KEY-----\na\n-----BEGIN PRIVATE KEY-----*",
	} {
		hidden := Hide(given)
		if got := strings.ReplaceAll(hidden, Mask, "*"); got != want || Hide(hidden) != hidden {
			t.Errorf("%q: got %q, and then %q", given, got, Hide(hidden))
		}
	}
}

func BenchmarkHide(b *testing.B) {
	text := strings.Repeat("+listen_address: 10.0.0.1:80 # ask ops@example.test, or see https://wiki/x?a=b\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Hide(text)
	}
}
