package fileclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"brine/internal/web"
)

const maxNameLength = 255

// downloadName is an address's place under extrn_files, or "" if it can have none.
func downloadName(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	name := parsed.EscapedPath()
	if parsed.RawQuery != "" {
		name += "-" + parsed.RawQuery
	}
	// Cleaning would let two addresses share a name, or leave the host's folder.
	if len(name) > maxNameLength || len(name) < 2 || path.Clean(name) != name {
		name = "/" + SumBytes([]byte(name), "sha256").Hex
	}
	return strings.ReplaceAll(parsed.Host, ":", "") + name
}

func (c *Client) download(ctx context.Context, source Source) (string, error) {
	cached, err := c.CachePath(source.URL, source.Saltenv)
	if err != nil || source.Sum != (Sum{}) && source.Sum.Matches(cached) {
		return cached, err
	}
	once := question{"download " + source.Sum.Hex, source.Saltenv, source.URL}
	fetch := func() (string, error) { return cached, c.fetch(ctx, source, cached) }
	if _, err := os.Stat(cached); err != nil || source.Sum != (Sum{}) {
		forget(ctx, once)
	}
	return remember(ctx, once, fetch)
}

func (c *Client) fetch(ctx context.Context, source Source, cached string) error {
	failed := func(reason any) error {
		parsed, _ := url.Parse(source.URL)
		return fmt.Errorf("Error: %v reading %s", reason, parsed.Path)
	}
	request, tagFile := web.Request{URL: source.URL, Insecure: source.Insecure, Header: http.Header{}}, cached+".etag"
	if tag, err := os.ReadFile(tagFile); err == nil && source.UseETag && source.Sum == (Sum{}) && c.Cached(source.URL, source.Saltenv) != "" {
		request.Header.Set("If-None-Match", strings.TrimSpace(string(tag)))
	}
	response, err := web.Do(ctx, c.opts, request)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && len(request.Header) > 0 {
		return nil
	}
	if reason := web.Failure(response); reason != "" {
		return failed(reason)
	}
	_ = os.Remove(tagFile)
	err = c.store(cached, source.Sum, func(into *os.File) error {
		if _, err := io.Copy(into, response.Body); err != nil {
			return failed(err)
		}
		return into.Sync() // without a checksum, nothing would notice that a crash cut it short
	})
	if tag := response.Header.Get("ETag"); err == nil && source.UseETag && tag != "" {
		return os.WriteFile(tagFile, []byte(tag), 0o600)
	}
	return err
}

func (c *Client) answers(ctx context.Context, address string) bool {
	response, err := web.Do(ctx, c.opts, web.Request{Method: http.MethodHead, URL: address})
	return err == nil && response.Body.Close() == nil && web.Failure(response) == ""
}
