package metrics

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	answerWithin = 5 * time.Second
	// A stuck daemon never finishes an answer, so those that are under way are bounded.
	answersAtOnce = 8
)

// Handler serves /metrics and /healthz.
func (r *Registry) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", bounded(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(r.Text())
	}))
	routes.Handle("GET /healthz", bounded(r.serveHealth))
	return routes
}

func bounded(answer http.HandlerFunc) http.Handler {
	places := make(chan struct{}, answersAtOnce)
	return http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
			answer(w, request)
		case <-request.Context().Done():
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}), answerWithin, "failing: the daemon does not answer\n")
}

func (r *Registry) serveHealth(w http.ResponseWriter, request *http.Request) {
	status, text := http.StatusOK, ""
	for _, finding := range r.Health(request.Context()) {
		verdict := "ok"
		if finding.Problem != nil {
			status, verdict = http.StatusServiceUnavailable, "failing: "+strings.ReplaceAll(finding.Problem.Error(), "\n", "; ")
		}
		text += finding.Name + ": " + verdict + "\n"
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, text)
}
