package api

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"brine/internal/client"
	"brine/internal/event"
	"brine/internal/plain"
	"brine/internal/value"
)

const maxTagBytes = 1024

// events streams the bus until the client goes, falls too far behind, or loses its token or its row in external_auth.
func (x *exchange) events() error {
	if x.r.URL.RawQuery != "" {
		return refuse(http.StatusBadRequest, "/events takes no query, since addresses end up in logs; send the token as X-Auth-Token or as the session's cookie")
	}
	if err := x.needListedUser(); err != nil {
		return err
	}
	subscription, err := client.New(x.Config).Subscribe(x.r.Context())
	if err != nil {
		return jobError(err)
	}
	defer subscription.Close()
	x.w.Header().Set("Content-Type", "text/event-stream;charset=utf-8")
	x.w.Header().Set("Cache-Control", "no-cache")
	x.w.Header().Set("X-Accel-Buffering", "no")
	for open := x.push("retry: 400\n"); open; {
		e, err := subscription.Next()
		if errors.Is(err, event.ErrMalformed) {
			continue
		}
		if login, good := x.Logins.Lookup(x.token); err != nil || !good || !x.Logins.IsListed(login) {
			break
		}
		open = x.push("tag: " + withoutControls(e.Tag) + "\ndata: " + asJSON(value.NewDict().Set("data", e.Data).SetStr("tag", e.Tag)) + "\n\n")
	}
	return nil
}

func (x *exchange) push(text string) bool {
	_, err := io.WriteString(x.w, text)
	return err == nil && http.NewResponseController(x.w).Flush() == nil
}

func withoutControls(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// hook fires a request as an event, less the headers that would hand its session to every listener.
func (x *exchange) hook() error {
	if err := x.needListedUser(); err != nil && !x.settings.OpenHook {
		return err
	}
	tag := strings.TrimSuffix("salt/netapi/hook/"+x.rest, "/")
	if len(tag) > maxTagBytes || !plain.IsLine(tag) {
		return refuse(http.StatusBadRequest, "A tag is up to %d bytes of text, without control characters", maxTagBytes)
	}
	text, posted, err := x.body()
	if err != nil {
		return err
	}
	if !value.Truthy(posted) {
		posted = value.NewDict()
	}
	headers := value.NewDict().SetStr("Host", x.r.Host)
	for _, name := range slices.Sorted(maps.Keys(x.r.Header)) {
		if name != tokenHeader && name != "Cookie" {
			headers.Set(name, value.FromRaw(strings.Join(x.r.Header[name], ", ")))
		}
	}
	headers.SetStr("Remote-Addr", x.from.String())
	data := value.NewDict().Set("body", value.FromRaw(text)).Set("post", posted).Set("headers", headers)
	if _, err := value.Pack(data); err != nil {
		return refuse(http.StatusBadRequest, "The body cannot be made an event: %v", err)
	}
	x.Fire(tag, data)
	return x.answer(value.NewDict().Set("success", value.Bool(true)))
}
