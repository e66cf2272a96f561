package unpack

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"brine/internal/testfleet"
)

func TestAnArchiveIsRefusedByTheSizeThatItDeclares(t *testing.T) {
	var archive bytes.Buffer
	testfleet.Must(t, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "huge", Typeflag: tar.TypeReg, Size: MaxBytes + 1}))
	names, err := extract(t, t.TempDir(), archive.Bytes(), "")
	testfleet.Expect(t, "what was extracted", names, "[]")
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "more than 2000000 entries or 256 GiB")
}

func TestAnArchiveOfTooManyEntriesIsRefused(t *testing.T) {
	testfleet.Large(t)
	const headerBytes, inOneFrame = 512, 1000
	encoder, err := zstd.NewWriter(nil)
	testfleet.Must(t, err)
	frame := encoder.EncodeAll(bytes.Repeat(pack(t, tar.Header{Name: "d", Typeflag: tar.TypeDir})[:headerBytes], inOneFrame), nil)
	path := t.TempDir() + "/archive"
	testfleet.Write(t, path, strings.Repeat(string(frame), MaxEntries/inOneFrame+1))
	_, err = List(t.Context(), path, Options{Format: "tar"})
	testfleet.ExpectText(t, "the error", fmt.Sprint(err), "more than 2000000 entries")
}
