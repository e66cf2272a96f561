package fileclient

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/safefile"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/web"
)

// Source is a file by its address: salt://, http://, https://, file:// or an absolute path.
type Source struct {
	URL, Saltenv string
	// Sum, if set, is what the file must have. A download that is cached with it is not repeated.
	Sum Sum
	// Insecure accepts any certificate, and UseETag asks a web server whether the cached copy will do.
	Insecure, UseETag bool
}

func scheme(url string) string {
	if name, _, found := strings.Cut(url, "://"); found && !strings.Contains(name, "/") {
		return strings.ToLower(name)
	}
	return ""
}

// IsWeb reports whether an address is http:// or https://.
func IsWeb(url string) bool { return scheme(url) == "http" || scheme(url) == "https" }

// LocalPath returns the path that an address means on this machine, if it means one.
func LocalPath(url string) (string, bool) {
	if scheme(url) == "file" {
		return url[len("file://"):], true
	}
	return url, scheme(url) == ""
}

// Lacks names the kinds of address in a source argument, which may be a list, that brine cannot fetch.
func Lacks(source value.Value) (lacking []string) {
	for _, candidate := range candidates(source, "") {
		if kind := scheme(candidate.URL); !slices.Contains([]string{"", "file", "salt", "http", "https"}, kind) {
			lacking = append(lacking, kind+":// sources")
		}
	}
	return lacking
}

// Cache returns the path of a file on this machine, after fetching it if need be.
// Content that lacks source.Sum gives a *MismatchError.
func (c *Client) Cache(ctx context.Context, source Source) (string, error) {
	if IsWeb(source.URL) {
		return c.download(ctx, source)
	}
	path, err := c.reach(ctx, source)
	if err != nil || source.Sum == (Sum{}) {
		return path, err
	}
	got, err := SumFile(path, source.Sum.Type)
	if err == nil && got != source.Sum {
		err = &MismatchError{source.Sum, got}
	}
	return path, err
}

func (c *Client) reach(ctx context.Context, source Source) (string, error) {
	if env, path, ok := SplitURL(source.URL, source.Saltenv); ok {
		return c.CacheFile(ctx, env, path)
	}
	path, ok := LocalPath(source.URL)
	switch {
	case !ok:
		return "", lack.Errorf("brine does not support %s:// sources", scheme(source.URL))
	case !filepath.IsAbs(path):
		return "", fmt.Errorf("Path '%s' is not absolute", path)
	}
	_, err := os.Stat(path)
	if err == nil {
		err = safefile.CheckLinks(path)
	}
	return path, err
}

// Read returns a file of up to MaxRead bytes. They are only read.
func (c *Client) Read(ctx context.Context, source Source) ([]byte, error) {
	if env, path, ok := SplitURL(source.URL, source.Saltenv); ok && source.Sum == (Sum{}) {
		return c.ReadFile(ctx, env, path)
	}
	path, err := c.Cache(ctx, source)
	if err != nil {
		return nil, err
	}
	return safefile.ReadUpTo(path, MaxRead)
}

// CachePath returns where the cache would keep an address.
func (c *Client) CachePath(url, saltenv string) (string, error) {
	if path, ok := LocalPath(url); ok {
		return path, nil
	}
	section := "files"
	saltenv, name, inTree := SplitURL(url, saltenv)
	if !inTree {
		section, name = "extrn_files", downloadName(url)
	}
	path, ok := c.place(section, saltenv, name)
	if !ok {
		return "", fmt.Errorf("%s is not a valid source", web.Redact(url))
	}
	return path, nil
}

// Cached returns the cache's copy of a remote file, however old, or "".
func (c *Client) Cached(url, saltenv string) string {
	_, local := LocalPath(url)
	path, err := c.CachePath(url, saltenv)
	if info, _ := os.Stat(path); local || err != nil || info == nil || info.IsDir() {
		return ""
	}
	return path
}

// Candidate is one entry of a source argument, with its source_hash.
type Candidate struct{ URL, Hash string }

func candidates(source value.Value, hash string) (all []Candidate) {
	items, isList := value.AsItems(source)
	if !isList {
		items = []value.Value{source}
	}
	for _, item := range items {
		if url, ok := value.AsString(item); ok {
			all = append(all, Candidate{url, hash})
		} else if pair, ok := item.(*value.Dict); ok && pair.Len() == 1 {
			url, own := pair.At(0)
			if !value.Truthy(own) {
				own = value.Str(hash)
			}
			all = append(all, Candidate{value.Text(url), value.Text(own)})
		}
	}
	return all
}

// ErrNoSource says that nothing in a list of sources exists.
var ErrNoSource = errors.New("none of the specified sources were found")

// Choose reads a state's source argument. From a list it takes the first entry that exists.
func (c *Client) Choose(ctx context.Context, source value.Value, hash, saltenv string) (Candidate, error) {
	if url, ok := value.AsString(source); ok {
		return Candidate{url, hash}, nil
	}
	for _, candidate := range candidates(source, hash) {
		if found, err := c.exists(ctx, candidate.URL, saltenv); found || err != nil {
			return candidate, err
		}
	}
	return Candidate{}, ErrNoSource
}

func (c *Client) exists(ctx context.Context, url, saltenv string) (bool, error) {
	if IsWeb(url) {
		return c.answers(ctx, url), context.Cause(ctx)
	}
	env, path, inTree := SplitURL(url, saltenv)
	if !inTree {
		path, local := LocalPath(url)
		_, err := os.Stat(path)
		return local && filepath.IsAbs(path) && !errors.Is(err, fs.ErrNotExist), nil
	}
	// Formulas try a dozen paths for each file, and one listing answers for them all.
	files, err := c.fileList(ctx, env)
	if slices.Contains(files, path) || err != nil {
		return err == nil, err
	}
	dirs, err := c.ListDirs(ctx, env)
	return slices.Contains(dirs, path), err
}
