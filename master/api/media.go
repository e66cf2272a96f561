package api

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"brine/internal/function"
	"brine/internal/value"
	"brine/internal/yaml"
)

const (
	mediaJSON = "application/json"
	mediaYAML = "application/x-yaml"
	mediaForm = "application/x-www-form-urlencoded"

	maxMessageBytes = 1000
	smallBody       = 16 << 10
)

// refusal is an error with its status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// fail answers with a page whose first paragraph says why, which is where clients of CherryPy look.
func (x *exchange) fail(err error) {
	why, known := errors.AsType[*refusal](err)
	if !known {
		x.Log.Error("an API request failed", "error", err)
		why = &refusal{http.StatusInternalServerError, "An unexpected error occurred"}
	}
	x.status = why.status
	if why.status == http.StatusTooManyRequests {
		x.w.Header().Set("Retry-After", "60")
	}
	title := fmt.Sprint(why.status, " ", http.StatusText(why.status))
	message := strings.ReplaceAll(html.EscapeString(fmt.Sprintf("%.*s", maxMessageBytes, why.message)), "&#39;", "'")
	x.send("text/html;charset=utf-8", fmt.Sprintf("<!DOCTYPE html>\n<title>%s</title>\n<h2>%[1]s</h2>\n<p>%s</p>\n", title, message))
}

func (x *exchange) send(media, body string) {
	x.w.Header().Set("Content-Type", media)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.Header().Set("Cache-Control", "no-store")
	x.w.WriteHeader(x.status)
	_, _ = io.WriteString(x.w, body) // the client has gone
}

// answer returns nil, so that a handler can end with it.
func (x *exchange) answer(data value.Value) error {
	if x.format == mediaYAML {
		x.send(mediaYAML, yaml.Dump(data, yaml.DumpOptions{SortKeys: true}))
	} else {
		x.send(mediaJSON, asJSON(data))
	}
	return nil
}

func asJSON(data value.Value) string {
	text, _ := value.EncodeJSON(data, value.JSONOptions{Strict: true, ItemSeparator: ", ", KeySeparator: ": "}) // strict never fails
	return text
}

// formatFor returns the media type that an Accept header likes best, or "" if it takes neither.
func formatFor(accept string) (best string) {
	highest := 0.0
	for item := range strings.SplitSeq(cmp.Or(accept, "*/*"), ",") {
		media, parameters, _ := mime.ParseMediaType(item) // what cannot be read matches nothing
		quality, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
		if media == "*/*" || media == "application/*" {
			media, quality = mediaJSON, quality*0.9999 // a type that is named wins a tie
		}
		if (media == mediaJSON || media == mediaYAML) && quality > highest {
			best, highest = media, quality
		}
	}
	return best
}

// body returns the request's body as text and decoded. An empty one is None.
func (x *exchange) body() (string, value.Value, error) {
	limit, size := x.settings.MaxBody, x.r.ContentLength
	if size < 0 || size > int64(limit) {
		size = int64(limit)
	}
	if x.token == "" && size > smallBody {
		if !x.strangers.TryAcquire(size) {
			return "", nil, refuse(http.StatusServiceUnavailable, "Too many large requests without a session are under way")
		}
		x.held = size
	}
	raw, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, int64(limit)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return "", nil, refuse(http.StatusRequestEntityTooLarge, "A request's body may hold %d bytes; see max_request_body_size", limit)
	}
	if err != nil {
		return "", nil, refuse(http.StatusRequestTimeout, "The request's body did not arrive")
	}
	if len(raw) == 0 {
		return "", nil, nil
	}
	media, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")) // what cannot be read is not supported
	if len(raw) > smallBody {
		x.decoding <- struct{}{}
		defer func() { <-x.decoding }()
	}
	decoded, err := decode(media, string(raw))
	if err == nil && !isModest(decoded, len(raw)) {
		err = refuse(http.StatusBadRequest, "The document's aliases stand for too much data")
	}
	return string(raw), decoded, err
}

func decode(media, text string) (value.Value, error) {
	switch media {
	case mediaJSON:
		decoded, err := value.DecodeJSON(text)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "Invalid JSON document")
		}
		return decoded, nil
	case mediaYAML, "text/yaml", "application/yaml":
		decoded, err := yaml.Load([]byte(text))
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "Invalid YAML document")
		}
		return decoded, nil
	case "text/plain":
		if decoded, err := value.DecodeJSON(text); err == nil {
			return decoded, nil
		}
		return value.FromRaw(text), nil
	case mediaForm:
		return decodeForm(text), nil
	}
	return nil, refuse(http.StatusNotAcceptable, "Content type not supported")
}

// isModest reports whether a document holds about as much as its text, which YAML's aliases could multiply.
func isModest(document value.Value, textBytes int) bool {
	left := 1<<16 + 16*textBytes
	var weigh func(value.Value)
	weigh = func(v value.Value) {
		text, _ := value.AsString(v)
		if left -= 1 + len(text); left < 0 {
			return
		}
		items, _ := value.AsItems(v)
		for _, item := range items {
			weigh(item)
		}
		dict, _ := v.(*value.Dict)
		for key, item := range dict.All() {
			weigh(key)
			weigh(item)
		}
	}
	weigh(document)
	return left >= 0
}

// decodeForm makes a list of a field that is repeated, drops empty ones, and reads arg and kwarg as a command line's words.
func decodeForm(text string) *value.Dict {
	unescape := func(part string) string {
		if plain, err := url.QueryUnescape(part); err == nil {
			return plain
		}
		return strings.ReplaceAll(part, "+", " ") // as curl -d sends batch=10%
	}
	fields := value.NewDict()
	for pair := range strings.SplitSeq(text, "&") {
		name, written, _ := strings.Cut(pair, "=")
		if name = unescape(name); written == "" {
			continue
		}
		item := value.FromRaw(unescape(written))
		if name == "arg" || name == "kwarg" {
			item = function.ParseArg(unescape(written))
		}
		if !fields.Has(name) {
			fields.Set(name, value.NewList())
		}
		fields.Set(name, value.NewList(append(fields.Items(name), item)...))
	}
	for _, key := range fields.Keys() {
		if name := value.Text(key); name != "arg" && len(fields.Items(name)) == 1 {
			fields.Set(name, fields.Items(name)[0])
		}
	}
	return fields
}
