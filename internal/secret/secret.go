// Package secret recognises secrets by their form: a name such as db_password, a URL's
// login, a private key. It is the last guard of logs, the console and recordings, and
// cannot find a secret that nothing marks as one.
package secret

import "strings"

// Mask stands in for a value that is not shown. It is Salt's.
const Mask = "**********"

var nameEndings = []string{
	"password", "passwd", "passphrase", "_pass", "secret", "token", "authorization", "cookie",
	"apikey", "api_key", "access_key", "secret_key", "private_key",
}

// IsName reports whether a key, a setting or an argument is named as secrets are.
func IsName(name string) bool {
	for _, ending := range nameEndings {
		if endsIn(name, ending) {
			return true
		}
	}
	return false
}

// endsIn takes either case, and a dash for an underscore. It is asked at every colon of every return on screen.
func endsIn(name, ending string) bool {
	const lowerCase = 0x20
	for i := 1; i <= len(ending); i++ {
		if i > len(name) {
			return false
		}
		if got, want := name[len(name)-i], ending[len(ending)-i]; got != want && got|lowerCase != want && (got != '-' || want != '_') {
			return false
		}
	}
	return true
}

// Hide masks the logins of URLs, private keys, and what follows a secret's name and a colon or an equals sign.
func Hide(text string) string {
	return hideNamed(hideKeys(HideLogins(text, Mask)))
}

// HideLogins replaces all before the @ of each URL, since a token may stand in for the user's name.
func HideLogins(text, standIn string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	parts := strings.Split(text, "://")
	for i, part := range parts[1:] {
		word := part[:indexOrEnd(part, " \t\r\n")]
		authority := word[:indexOrEnd(word, "/")]
		// What is no port must be the start of a password with a slash in it.
		if _, port, found := strings.Cut(authority, ":"); found && !strings.ContainsAny(authority, "@[") && strings.Trim(port, "0123456789") != "" {
			authority = word
		}
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			parts[i+1] = standIn + part[at:]
		}
	}
	return strings.Join(parts, "://")
}

func indexOrEnd(text, characters string) int {
	if i := strings.IndexAny(text, characters); i >= 0 {
		return i
	}
	return len(text)
}

// hideKeys takes a key without its last line to run to the end of the text.
func hideKeys(text string) string {
	const label = "PRIVATE KEY-----"
	if !strings.Contains(text, label) {
		return text
	}
	parts := strings.Split(text, "-----BEGIN ")
	for i, part := range parts[1:] {
		if kind, body, found := strings.Cut(part, label); found && !strings.Contains(kind, "-") {
			_, rest, ends := strings.Cut(body, "-----END ")
			if parts[i+1] = kind + label + Mask; ends {
				parts[i+1] += "-----END " + rest
			}
		}
	}
	return strings.Join(parts, "-----BEGIN ")
}

func hideNamed(text string) string {
	var out strings.Builder
	copied := 0
	for at := 0; at < len(text); at++ {
		if text[at] != ':' && text[at] != '=' {
			continue
		}
		if before := strings.TrimRight(text[copied:at], ` "'\`); !IsName(before) || strings.HasSuffix(before, "/passwd") {
			continue
		}
		if start, end := valueAt(text, at+1); end > start {
			out.WriteString(text[copied:start] + Mask)
			copied, at = end, end
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// valueAt finds the value after a separator: what is in quotes, or else the rest of the line.
func valueAt(text string, at int) (start, end int) {
	start = len(text) - len(strings.TrimLeft(text[at:], " \t>="))
	if start == len(text) || text[start] != '"' && text[start] != '\'' {
		return start, start + indexOrEnd(text[start:], "\r\n")
	}
	for end = start + 1; end < len(text) && text[end] != text[start] && text[end] != '\n'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return start + 1, min(end, len(text))
}
