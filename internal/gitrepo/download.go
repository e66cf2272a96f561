package gitrepo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"brine/internal/config"
)

// upstream is one conversation with a remote.
type upstream interface {
	// refs lists the remote's refs under its own names.
	refs(ctx context.Context) (refs, error)
	// pack streams the objects that wants need, less those that haves reach.
	pack(ctx context.Context, wants, haves []plumbing.Hash) (io.Reader, error)
	io.Closer
}

// Redact returns a remote's address without the password or token that it may hold.
func Redact(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User == nil {
		return address
	}
	scheme, rest, ok := strings.Cut(address, "://")
	at := strings.LastIndex(rest, "@")
	if !ok || at < 0 || scheme == "file" || scheme == "ssh" && !strings.Contains(rest[:at], ":") {
		return address
	}
	return scheme + "://" + rest[at+1:]
}

func connect(ctx context.Context, remote config.GitRemote) (upstream, error) {
	if path, ok := strings.CutPrefix(remote.URL, "file://"); ok {
		if unescaped, err := url.PathUnescape(path); err == nil {
			path = unescaped
		}
		return openLocal(path)
	}
	endpoint, err := transport.NewEndpoint(remote.URL)
	if err != nil {
		return nil, fmt.Errorf("'%s' is not a git address", Redact(remote.URL)) // err would quote the password
	}
	switch endpoint.Protocol {
	case "file":
		return openLocal(endpoint.Path)
	case "http", "https":
		return dialHTTP(endpoint, remote)
	case "ssh", "git+ssh":
		return dialSSH(ctx, endpoint, remote)
	}
	return nil, fmt.Errorf("brine fetches over file, http, https and ssh, but not %s", endpoint.Protocol)
}

// download stores in dir the objects that the remote's refs need, and returns those refs.
func download(ctx context.Context, remote config.GitRemote, dir string, known refs) (latest refs, downloaded bool, err error) {
	up, err := connect(ctx, remote)
	if err != nil {
		return nil, false, err
	}
	defer up.Close()
	offered, err := up.refs(ctx)
	if err != nil {
		return nil, false, err
	}
	if latest, err = mapRefs(offered, remote.Refspecs); err != nil {
		return nil, false, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, false, err
	}
	removeAbandonedPacks(dir)
	storage := openStorage(dir)
	defer storage.Close()
	stored := func(hash plumbing.Hash) bool { return storage.HasEncodedObject(hash) == nil }
	wants := slices.DeleteFunc(distinct(latest), stored)
	if len(wants) == 0 {
		return latest, false, nil
	}
	haves := slices.DeleteFunc(distinct(known), func(hash plumbing.Hash) bool { return !stored(hash) })
	pack, err := up.pack(ctx, wants, haves)
	if err != nil {
		return nil, false, err
	}
	if err := packfile.UpdateObjectStorage(storage, pack); err != nil {
		return nil, false, err
	}
	if missing := slices.DeleteFunc(wants, stored); len(missing) > 0 {
		return nil, false, fmt.Errorf("the remote did not send %s", missing[0])
	}
	return latest, true, syncPacks(dir)
}

func distinct(named refs) []plumbing.Hash {
	hashes := slices.Collect(maps.Values(named))
	plumbing.HashesSort(hashes)
	return slices.Compact(hashes)
}

func mapRefs(offered refs, refspecs []string) (refs, error) {
	mapped := refs{}
	for _, text := range refspecs {
		spec := gitconfig.RefSpec(text)
		if err := spec.Validate(); err != nil {
			return nil, fmt.Errorf("refspec '%s': %w", text, err)
		}
		for name, hash := range offered {
			if name := plumbing.ReferenceName(name); spec.Match(name) {
				mapped[spec.Dst(name).String()] = hash
			}
		}
	}
	return mapped, nil
}
