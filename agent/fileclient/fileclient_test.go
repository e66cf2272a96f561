package fileclient

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func cacheIn(t *testing.T) *value.Dict { return value.NewDict().SetStr("cachedir", t.TempDir()) }

// oneFile is a master with one file, which it serves two bytes at a time.
type oneFile struct {
	content string
	asked   []string
	after   func()
}

func (m *oneFile) ask(_ context.Context, load *value.Dict) (value.Value, error) {
	if m.asked = append(m.asked, load.Str("cmd")); m.after != nil {
		defer m.after()
	}
	if load.Str("cmd") == "_file_hash_and_stat" {
		return value.NewList(value.NewDict().SetStr("hash_type", "md5").SetStr("hsum", SumBytes([]byte(m.content), "md5").Hex), nil), nil
	}
	rest := m.content[min(len(m.content), int(load.Int("loc"))):]
	return value.NewDict().SetStr("data", rest[:min(2, len(rest))]).SetStr("dest", "f"), nil
}

func TestARunAsksOnceAndTheCacheSparesTheContent(t *testing.T) {
	master := &oneFile{content: "abc"}
	client := Remote(master.ask, cacheIn(t))
	for _, asked := range []string{"[_file_hash_and_stat _serve_file _serve_file _serve_file]", "[_file_hash_and_stat]"} {
		master.asked = nil
		run := Remembering(t.Context())
		for range 2 {
			content, err := client.ReadFile(run, "base", "f")
			testfleet.Must(t, err)
			testfleet.Expect(t, "the content", string(content), "abc")
		}
		testfleet.Expect(t, "the requests", master.asked, asked)
	}
}

func TestAFileThatChangesOnTheWayIsFetchedAgain(t *testing.T) {
	master := &oneFile{content: "aaaa"}
	master.after = func() {
		if len(master.asked) == 2 {
			master.content = "bbbb"
		}
	}
	content, err := Remote(master.ask, cacheIn(t)).ReadFile(t.Context(), "base", "f")
	testfleet.Must(t, err)
	testfleet.Expect(t, "the content", string(content), "bbbb")
}

func TestAFailingMasterDoesNotPassForAMissingFile(t *testing.T) {
	client := Remote(func(context.Context, *value.Dict) (value.Value, error) { return value.Str("Some exception"), nil }, cacheIn(t))
	_, readErr := client.ReadFile(t.Context(), "base", "f")
	_, chooseErr := client.Choose(t.Context(), value.FromStrings([]string{"salt://f", os.TempDir()}), "", "base")
	for _, err := range []error{readErr, chooseErr} {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestNoAddressLeadsOutOfTheCache(t *testing.T) {
	client := Remote(nil, cacheIn(t))
	for _, address := range []string{"salt://../../../x", "salt://x?saltenv=../..", "http://host/../../../../x", "http://../x", "http://host/a?/../../../../x"} {
		if path, err := client.CachePath(address, "base"); err == nil && !strings.Contains(path, "files/base/") {
			t.Errorf("%s would be kept at %s", address, path)
		}
	}
}

func TestDownloads(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "content") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	testfleet.Write(t, bundle, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	for _, c := range []struct {
		opts   *value.Dict
		source Source
		fault  string
	}{
		{cacheIn(t), Source{}, "certificate"},
		{cacheIn(t), Source{Insecure: true}, "<nil>"},
		{cacheIn(t).SetStr("ca_bundle", bundle), Source{Sum: SumBytes([]byte("content"), "sha1")}, "<nil>"},
		{cacheIn(t), Source{Insecure: true, Sum: SumBytes(nil, "sha1")}, "its sha1 checksum is"},
		{cacheIn(t).Set("http_max_body", value.Int(3)), Source{Insecure: true}, "http_max_body is 3"},
	} {
		client := Remote(nil, c.opts)
		c.source.URL = server.URL + "/f"
		_, err := client.Cache(t.Context(), c.source)
		testfleet.ExpectText(t, "the outcome", fmt.Sprint(err), c.fault)
		testfleet.Expect(t, "cached after "+c.fault, client.Cached(c.source.URL, "base") != "", fmt.Sprint(err == nil))
	}
}

func TestDownloadsGoThroughTheProxy(t *testing.T) {
	answering := func(text string) *url.URL {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, text, r.Header.Get("Proxy-Authorization")) }))
		t.Cleanup(server.Close)
		address, _ := url.Parse(server.URL)
		return address
	}
	proxy, origin := answering("proxy "), answering("origin")
	for exempt, answer := range map[string]string{"": "proxy Basic dTpw", origin.Hostname(): "origin"} {
		opts := cacheIn(t).SetStr("proxy_host", proxy.Hostname()).SetStr("proxy_port", proxy.Port()).SetStr("proxy_username", "u").SetStr("proxy_password", "p").
			Set("no_proxy", value.FromStrings([]string{exempt}))
		content, err := Remote(nil, opts).Read(t.Context(), Source{URL: origin.String() + "/f"})
		testfleet.Must(t, err)
		testfleet.Expect(t, "the answer", string(content), answer)
	}
}

func TestTheRightLineOfAChecksumFile(t *testing.T) {
	other, right := strings.Repeat("a", 64), strings.Repeat("b", 64)
	for _, listing := range []string{
		right, "\ufeff" + strings.ToUpper(right) + "\r\n", other + "  old-app.tgz\r\n" + right + " *dist/app.tgz\r\n",
		"# sums\nSHA256 (other.tgz) = " + other + "\nSHA256 (app.tgz) = " + right, other + "  app.tgz\r" + right + "  chosen",
	} {
		testfleet.Expect(t, listing, SumQuery{Source: "https://host/v1/app.tgz?x=1", HashName: "chosen"}.findIn(listing), "{sha256 "+right+"}")
	}
}
