package unpack

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"brine/internal/testfleet"
)

func file(name string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o644, Size: 3}
}

func link(kind byte, name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: kind, Linkname: target}
}

func pack(t *testing.T, headers ...tar.Header) []byte {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, header := range headers {
		testfleet.Must(t, writer.WriteHeader(&header))
		_, err := writer.Write([]byte("new")[:header.Size])
		testfleet.Must(t, err)
	}
	testfleet.Must(t, writer.Close())
	return packed.Bytes()
}

func extract(t *testing.T, base string, archive []byte, options string) ([]string, error) {
	testfleet.Must(t, os.WriteFile(base+"/archive", archive, 0o600))
	testfleet.Must(t, os.MkdirAll(base+"/target", 0o700))
	o, lacking := ParseOptions("tar", options)
	testfleet.Expect(t, "lacking", lacking, "[]")
	return Extract(t.Context(), base+"/archive", base+"/target", o)
}

func TestNothingIsWrittenOutsideTheTarget(t *testing.T) {
	base := t.TempDir()
	outside := filepath.Join(base, "outside")
	testfleet.Write(t, outside, "old")
	for name, c := range map[string]struct {
		refused bool
		headers []tar.Header
	}{
		"dots":                {true, []tar.Header{file("../outside")}},
		"dots below":          {true, []tar.Header{file("a/../../outside")}},
		"through a link":      {true, []tar.Header{link(tar.TypeSymlink, "up", ".."), file("up/outside")}},
		"through a full path": {true, []tar.Header{link(tar.TypeSymlink, "up", base), file("up/outside")}},
		"hard link":           {true, []tar.Header{link(tar.TypeLink, "same", "../outside"), file("same")}},
		"hard link by a link": {true, []tar.Header{link(tar.TypeSymlink, "up", ".."), link(tar.TypeLink, "same", "up/outside")}},
		"device":              {true, []tar.Header{{Name: "null", Typeflag: tar.TypeChar}}},
		"over a link":         {false, []tar.Header{link(tar.TypeSymlink, "f", outside), file("f")}},
		"absolute":            {false, []tar.Header{file(outside)}},
	} {
		testfleet.Must(t, os.RemoveAll(base+"/target"))
		if _, err := extract(t, base, pack(t, c.headers...), ""); (err != nil) != c.refused {
			t.Errorf("%s gave %v", name, err)
		}
		content, _ := os.ReadFile(outside)
		testfleet.Expect(t, name, string(content), "old")
	}
}

func TestAFileThatIsCutShortIsNotLeft(t *testing.T) {
	base := t.TempDir()
	if _, err := extract(t, base, pack(t, file("f"))[:513], ""); err == nil {
		t.Error("the archive passed for whole")
	}
	entries, _ := os.ReadDir(base + "/target")
	testfleet.Expect(t, "the target", entries, "[]")
}

func TestOptionsChooseAndPlaceEntries(t *testing.T) {
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	testfleet.Must(t, err)
	archive := compressor.EncodeAll(pack(t, file("top/bin/a"), file("top/bin/a.md"), file("top/doc/b")), nil)
	for options, left := range map[string]string{
		"xzf --strip 1": "[bin/a bin/a.md doc/b]",
		"--strip-components=1 --exclude='*.md' -p": "[bin/a doc/b]",
		"--zstd --strip-components=1 top/doc":      "[doc/b]",
	} {
		base := t.TempDir()
		_, err := extract(t, base, archive, options)
		testfleet.Must(t, err)
		paths, _ := filepath.Glob(base + "/target/*/*")
		for i := range paths {
			paths[i] = paths[i][len(base+"/target/"):]
		}
		testfleet.Expect(t, options, paths, left)
	}
	_, lacking := ParseOptions("tar", "-z --transform=s/a/b/ -P")
	testfleet.Expect(t, "unknown options", lacking, "[the archive option --transform=s/a/b/ the archive option -P]")
}
