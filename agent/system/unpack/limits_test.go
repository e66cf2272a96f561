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

func TestAnArchiveThatAsksForTooLargeAWindowIsRefused(t *testing.T) {
	// Headers that ask for 512 MiB, each with the start of a first block.
	for header, want := range map[string]string{
		"\x28\xb5\x2f\xfd\x00\x98\x01\x00\x00":                                     "window size exceeded",
		"\x5d\x00\x00\x00\x20\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00\x00": "dictionary size",
	} {
		_, err := extract(t, t.TempDir(), []byte(header), "")
		testfleet.ExpectText(t, "the error", fmt.Sprint(err), want)
	}
}
