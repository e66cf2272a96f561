package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"brine/agent/system/safefile"
)

// Limits on one archive. The last is on the memory that a compressor may ask of its reader.
const (
	MaxEntries = 2_000_000
	MaxBytes   = 256 << 30
	maxWindow  = 256 << 20
)

// entry is one member of an archive, of either format, as a tar header. A folder's name ends in a slash.
type entry struct {
	*tar.Header
	// place is its path below the target.
	place string
	// noMode says that the archive records no mode.
	noMode bool
	open   func() (io.ReadCloser, error)
}

// each visits the entries that options select, and stops at one that is unsafe or over a limit.
func each(ctx context.Context, archive string, o Options, visit func(entry) error) error {
	file, err := safefile.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	read, count, size := eachInTar, 0, int64(0)
	if o.Format == "zip" {
		read = eachInZip
	}
	err = read(file, func(e entry) error {
		if count, size = count+1, size+min(e.Size, MaxBytes+1); count > MaxEntries || size > MaxBytes || e.Size < 0 {
			return fmt.Errorf("it holds more than %d entries or %d GiB", MaxEntries, MaxBytes>>30)
		}
		if e.Typeflag == tar.TypeDir {
			e.Name = strings.TrimRight(e.Name, "/") + "/"
		}
		if e.place = o.place(e.Name); e.place == "" {
			return nil
		}
		if err := e.check(); err != nil {
			return err
		}
		return visit(e)
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func isInside(name string) bool {
	return filepath.IsLocal(name) && !slices.Contains(strings.Split(name, "/"), "..")
}

func (e entry) check() error {
	switch {
	case !isInside(e.place) || e.Typeflag == tar.TypeLink && !isInside(strings.TrimLeft(e.Linkname, "/")):
		return fmt.Errorf("%q would be extracted outside the target", e.Name)
	case e.Typeflag == tar.TypeChar || e.Typeflag == tar.TypeBlock || e.Typeflag == tar.TypeFifo:
		return fmt.Errorf("%q is a device or a pipe, which brine does not extract", e.Name)
	}
	return nil
}

func eachInTar(file *os.File, visit func(entry) error) error {
	stream, err := decompress(bufio.NewReaderSize(file, 64<<10))
	if err != nil {
		return err
	}
	defer stream.Close()
	for reader := tar.NewReader(stream); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of the compressed stream comes after the archive's end.
			_, err = io.CopyN(io.Discard, stream, 1<<20)
			if errors.Is(err, gzip.ErrChecksum) {
				return err
			}
			return nil
		}
		if err == nil && header.Typeflag != tar.TypeXGlobalHeader {
			err = visit(entry{Header: header, open: func() (io.ReadCloser, error) { return io.NopCloser(reader), nil }})
		}
		if err != nil {
			return err
		}
	}
}

func decompress(raw *bufio.Reader) (io.ReadCloser, error) {
	start, _ := raw.Peek(6)
	switch has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }; {
	case has("\x1f\x8b"):
		return gzip.NewReader(raw)
	case has("BZh") && bytes.HasSuffix(start, []byte("1A")):
		return io.NopCloser(bzip2.NewReader(raw)), nil
	case has("\xfd7zXZ\x00"):
		stream, err := xz.NewReader(raw)
		return io.NopCloser(stream), err
	case has("\x5d\x00\x00"):
		stream, err := lzma.ReaderConfig{DictCap: maxWindow}.NewReader(raw)
		return io.NopCloser(stream), err
	case has("\x28\xb5\x2f\xfd"):
		stream, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return stream.IOReadCloser(), nil
	}
	return io.NopCloser(raw), nil
}

func eachInZip(file *os.File, visit func(entry) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	reader, err := zip.NewReader(file, info.Size())
	if err != nil {
		return err
	}
	for _, member := range reader.File {
		e, err := zipEntry(member)
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func zipEntry(member *zip.File) (entry, error) {
	const encrypted, longestLink = 1, 4096
	if member.Flags&encrypted != 0 {
		return entry{}, errors.New("it is password-protected, and brine does not decrypt archives")
	}
	e := entry{open: member.Open, noMode: member.ExternalAttrs>>16 == 0, Header: &tar.Header{
		Name: member.Name, Typeflag: tar.TypeReg, Mode: int64(member.ExternalAttrs >> 16 & 0o7777), Size: int64(member.UncompressedSize64),
	}}
	switch member.Mode().Type() {
	case fs.ModeDir:
		e.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		content, err := member.Open()
		if err != nil {
			return e, err
		}
		defer content.Close()
		target, err := io.ReadAll(io.LimitReader(content, longestLink))
		e.Typeflag, e.Linkname = tar.TypeSymlink, string(target)
		return e, err
	}
	return e, nil
}
