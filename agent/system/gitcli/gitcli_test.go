package gitcli

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/function"
	"brine/internal/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAPasswordReachesItsServerAndIsNotStored(t *testing.T) {
	const password = `p@ss 'w$rd"`
	ctx, dir := t.Context(), t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("no_proxy", "127.0.0.1")
	must(0, os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte("[credential]\nhelper = store\n"), 0o600))
	origin := must(Open(ctx, filepath.Join(dir, "origin"), ""))
	must(origin.Init(ctx, "--bare"))
	must(origin.Git(ctx, "update-server-info"))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "ann" || given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("GIT_SSL_CAINFO", filepath.Join(dir, "ca"))
	must(0, os.WriteFile(filepath.Join(dir, "ca"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	call := must((&function.Function{Params: AccessParams()}).Bind(nil, value.NewDict().SetStr("https_user", "ann").SetStr("https_pass", password)))
	clone := func(meantFor string) error {
		repo := must(Open(ctx, filepath.Join(dir, "clone"), ""))
		must(0, repo.Authorize(ctx, call, meantFor, nil, ""))
		return repo.Clone(ctx, server.URL+"/origin")
	}
	if clone("https://other.invalid/origin") == nil {
		t.Fatal("the password went to a server that it was not meant for")
	}
	if err := clone(server.URL + "/origin"); err != nil {
		t.Fatal(err)
	}
	if config := string(must(os.ReadFile(filepath.Join(dir, "clone/.git/config")))); strings.Contains(config, "ann") {
		t.Errorf("the clone holds credentials:\n%s", config)
	}
	if _, err := os.Stat(filepath.Join(dir, ".git-credentials")); err == nil {
		t.Error("the user's own helper stored the password")
	}
}
