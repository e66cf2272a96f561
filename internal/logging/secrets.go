package logging

import (
	"log/slog"
	"strings"
)

const hidden = "***"

// hideSecrets is the last guard. Callers pass no secrets, but a library's error may quote an address that holds one.
func hideSecrets(_ []string, attribute slog.Attr) slog.Attr {
	switch attribute.Key {
	case "password", "passphrase", "secret", "token":
		return slog.String(attribute.Key, hidden)
	}
	if err, isError := attribute.Value.Any().(error); isError {
		return slog.String(attribute.Key, hideCredentials(err.Error()))
	}
	if attribute.Value.Kind() == slog.KindString {
		return slog.String(attribute.Key, hideCredentials(attribute.Value.String()))
	}
	return attribute
}

// hideCredentials blanks all before the @ of each URL, since a token may stand in for the user's name.
func hideCredentials(text string) string {
	parts := strings.Split(text, "://")
	for i, part := range parts[1:] {
		end := strings.IndexAny(part+"/", "/ \t\n")
		if at := strings.LastIndexByte(part[:end], '@'); at >= 0 {
			parts[i+1] = hidden + part[at:]
		}
	}
	return strings.Join(parts, "://")
}
