package outbox

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"brine/internal/atomicfile"
)

// The file is fileHeader, then frames: marker, length and CRC-32 (big-endian), then a msgpack record.
// The marker lets reading go on after a damaged stretch. It is random for each
// rewrite, so that a job's output cannot hold something that reads as a frame.
const (
	fileKind    = "brine outbox "
	fileHeader  = fileKind + "1\n"
	markerBytes = 8
	frameHeader = markerBytes + 8
)

// File is a Journal on disk.
type File struct {
	path   string
	marker []byte
	file   *os.File // nil until a Rewrite has worked
}

// OpenFile reads the journal at path, which need not exist.
func OpenFile(path string) (*File, Recovered, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Recovered{}, err
	}
	frames, known := bytes.CutPrefix(content, []byte(fileHeader))
	if !known && bytes.HasPrefix(content, []byte(fileKind)) {
		return nil, Recovered{}, fmt.Errorf("%s was written by a newer brine", path)
	}
	return &File{path: path}, readFrames(frames), nil
}

func readFrames(rest []byte) (found Recovered) {
	marker := rest[:min(len(rest), markerBytes)]
	for intact := true; len(rest) > 0; {
		record, ok := readFrame(rest, marker)
		if ok {
			found.Records, rest, intact = append(found.Records, record), rest[frameHeader+len(record):], true
			continue
		}
		if intact {
			found.Damaged++
		}
		next := bytes.Index(rest[1:], marker)
		if next < 0 {
			break
		}
		rest, intact = rest[1+next:], false
	}
	return found
}

func readFrame(data, marker []byte) ([]byte, bool) {
	if len(data) < frameHeader || !bytes.HasPrefix(data, marker) {
		return nil, false
	}
	size, sum := binary.BigEndian.Uint32(data[markerBytes:]), binary.BigEndian.Uint32(data[markerBytes+4:])
	if int64(size) > int64(len(data)-frameHeader) {
		return nil, false
	}
	record := data[frameHeader : frameHeader+int(size)]
	return record, crc32.ChecksumIEEE(record) == sum
}

func appendFrames(out, marker []byte, records [][]byte) []byte {
	for _, record := range records {
		out = binary.BigEndian.AppendUint32(append(out, marker...), uint32(len(record)))
		out = append(binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(record)), record...)
	}
	return out
}

// Append implements Journal.
func (f *File) Append(records [][]byte, sync bool) error {
	if _, err := f.file.Write(appendFrames(nil, f.marker, records)); err != nil || !sync {
		return err
	}
	return f.file.Sync()
}

// Rewrite implements Journal.
func (f *File) Rewrite(records [][]byte) error {
	f.Close()
	f.marker = make([]byte, markerBytes)
	_, _ = rand.Read(f.marker) // it never fails
	err := os.MkdirAll(filepath.Dir(f.path), 0o700)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(f.path, appendFrames([]byte(fileHeader), f.marker, records), 0o600); err != nil {
		return err
	}
	f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// Close closes the file.
func (f *File) Close() {
	_ = f.file.Close() // all that had to be on disk was synced
	f.file = nil
}
