package logging

import (
	"io"
	"log/slog"

	"brine/internal/plain"
	"brine/internal/secret"
)

const hidden = "***"

// NewTextHandler writes lines of text, without secrets.
func NewTextHandler(out io.Writer, level slog.Leveler) slog.Handler {
	return slog.NewTextHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: hideSecrets})
}

func newJSONHandler(out io.Writer, level slog.Leveler) slog.Handler {
	return slog.NewJSONHandler(plainJSON{out}, &slog.HandlerOptions{Level: level, ReplaceAttr: hideSecrets})
}

// plainJSON is given a whole line at a time.
type plainJSON struct{ out io.Writer }

func (p plainJSON) Write(line []byte) (int, error) {
	_, err := io.WriteString(p.out, plain.JSON(string(line)))
	return len(line), err
}

// hideSecrets is the last guard. Callers pass no secrets, but a library's error may quote an address that holds one.
func hideSecrets(_ []string, attribute slog.Attr) slog.Attr {
	if secret.IsName(attribute.Key) {
		return slog.String(attribute.Key, hidden)
	}
	if err, isError := attribute.Value.Any().(error); isError {
		return slog.String(attribute.Key, secret.HideLogins(err.Error(), hidden))
	}
	if attribute.Value.Kind() == slog.KindString {
		return slog.String(attribute.Key, secret.HideLogins(attribute.Value.String(), hidden))
	}
	return attribute
}
