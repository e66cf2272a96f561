package fileclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"brine/agent/system/safefile"
	"brine/internal/value"
)

// MaxRead bounds a file that is held in memory, such as a template. Larger ones are only streamed.
const MaxRead = 256 << 20

// ReadFile returns the file at a path of the tree. The bytes are only read.
func (c *Client) ReadFile(ctx context.Context, saltenv, path string) ([]byte, error) {
	return remember(ctx, question{"read", saltenv, path}, func() ([]byte, error) {
		if c.local != nil {
			return c.local.ReadFile(ctx, cmp.Or(saltenv, "base"), literal(path))
		}
		cached, err := c.CacheFile(ctx, saltenv, path)
		if isFull(err) { // the state that is being read may be what frees the disk
			return c.readPastCache(ctx, saltenv, path)
		}
		if err != nil {
			return nil, err
		}
		return safefile.ReadUpTo(cached, MaxRead)
	})
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (c *Client) readPastCache(ctx context.Context, saltenv, path string) ([]byte, error) {
	info, err := c.stat(ctx, saltenv, path)
	if err != nil {
		return nil, err
	}
	var content boundedBuffer
	if err := c.stream(ctx, saltenv, path, &content); err != nil {
		return nil, err
	}
	if SumBytes(content, info.Sum.Type) != info.Sum {
		return nil, fmt.Errorf("salt://%s changed while it was fetched", path)
	}
	return content, nil
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(*b)+len(data) > MaxRead {
		return 0, fmt.Errorf("the file is larger than %d MiB", MaxRead>>20)
	}
	*b = append(*b, data...)
	return len(data), nil
}

// CacheDir is the minion's cache folder.
func (c *Client) CacheDir() string { return c.opts.Str("cachedir") }

// place returns where the cache keeps name, below a section such as "files".
func (c *Client) place(section, saltenv, name string) (string, bool) {
	saltenv, name = cmp.Or(saltenv, "base"), filepath.FromSlash(name)
	return filepath.Join(c.CacheDir(), section, saltenv, name), filepath.IsLocal(saltenv) && filepath.IsLocal(name)
}

// CacheFile brings the cache's copy of a file of the tree up to date, and returns where it is.
func (c *Client) CacheFile(ctx context.Context, saltenv, path string) (string, error) {
	const tries = 3 // the file may change on the master while it is fetched
	cached, ok := c.place("files", saltenv, path)
	if !ok {
		return "", absent(path)
	}
	info, err := c.Stat(ctx, saltenv, path)
	for try := 1; err == nil && !info.Sum.Matches(cached); try++ {
		err = c.store(cached, info.Sum, func(into *os.File) error { return c.stream(ctx, saltenv, path, into) })
		if _, changed := errors.AsType[*MismatchError](err); !changed {
			break
		} else if try == tries {
			return "", fmt.Errorf("salt://%s kept changing while it was fetched: %w", path, err)
		}
		info, err = c.stat(ctx, saltenv, path)
	}
	if err != nil {
		return "", err
	}
	return cached, nil
}

func (c *Client) stream(ctx context.Context, saltenv, path string, into io.Writer) error {
	const cmd = "_serve_file"
	for offset := 0; ; {
		reply, err := c.ask(ctx, request(cmd, saltenv).SetStr("path", literal(path)).Set("loc", value.Int(offset)))
		if err != nil {
			return fmt.Errorf("salt://%s: %w", path, err)
		}
		chunk, ok := reply.(*value.Dict)
		switch {
		case !ok:
			return badReply(cmd, reply)
		case chunk.Str("dest") == "":
			return absent(path)
		case chunk.Str("data") == "":
			return nil
		}
		written, err := io.WriteString(into, chunk.Str("data"))
		if offset += written; err != nil {
			return err
		}
	}
}

// MismatchError is content that lacks the checksum that was promised.
type MismatchError struct{ Want, Got Sum }

func (e *MismatchError) Error() string {
	return fmt.Sprintf("its %s checksum is %s, not %s", e.Want.Type, e.Got.Hex, e.Want.Hex)
}

// store puts what fill writes at cached, unless it lacks a wanted checksum.
func (c *Client) store(cached string, want Sum, fill func(*os.File) error) error {
	if err := c.makeRoom(cached); isFull(err) {
		return err
	} else if err != nil {
		return fmt.Errorf("cannot write the file cache: %v", err) //nolint:errorlint // it must not pass for a missing source
	}
	partial, err := os.CreateTemp(filepath.Dir(cached), ".brine-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(fill(partial), partial.Close()); err != nil {
		return err
	}
	if want != (Sum{}) {
		if got, err := SumFile(partial.Name(), want.Type); err != nil {
			return err
		} else if got != want {
			return &MismatchError{want, got}
		}
	}
	return os.Rename(partial.Name(), cached)
}

// makeRoom clears what is left of a file that has become a folder, or the reverse.
func (c *Client) makeRoom(cached string) error {
	if info, err := os.Lstat(cached); err == nil && info.IsDir() {
		return os.RemoveAll(cached)
	}
	top := filepath.Clean(c.CacheDir())
	for dir := filepath.Dir(cached); len(dir) > len(top); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.Mode().IsRegular() {
			if err := os.Remove(dir); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(filepath.Dir(cached), 0o700)
}
