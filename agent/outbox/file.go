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
	"strconv"

	"brine/internal/atomicfile"
)

// The file is fileHeader, then frames: a marker, the record's length, a CRC-32 of
// those two and the record (both big-endian), then the record, in msgpack.
// The marker lets reading go on after a damaged stretch. It is random for each
// rewrite, so that a job's output cannot hold something that reads as a frame.
const (
	fileKind    = "brine outbox "
	fileVersion = 1
	fileHeader  = fileKind + "1\n"
	markerBytes = 8
	frameHeader = markerBytes + 8
)

// File is a Journal on disk.
type File struct {
	path   string
	marker []byte
	file   *os.File // nil until a Rewrite has worked
	size   int64    // what has been written to it
}

// errDisplaced is a file that someone else has removed or changed, so that appending would save nothing.
var errDisplaced = errors.New("it was removed or changed while in use")

// OpenFile reads the journal at path, which need not exist.
func OpenFile(path string) (*File, Recovered, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Recovered{}, err
	}
	if line, _, whole := bytes.Cut(content, []byte("\n")); whole {
		digits, ours := bytes.CutPrefix(line, []byte(fileKind))
		if version, err := strconv.Atoi(string(digits)); ours && err == nil && version > fileVersion {
			return nil, Recovered{}, fmt.Errorf("%s was written by a newer brine: its format is %d, and this one reads %d", path, version, fileVersion)
		}
	}
	// A damaged header is one more damaged stretch.
	return &File{path: path}, readFrames(bytes.TrimPrefix(content, []byte(fileHeader))), nil
}

// findMarker returns the marker of the first sound frame, or nil.
func findMarker(data []byte) []byte {
	for start := 0; start+frameHeader <= len(data); start++ {
		rest := data[start:]
		marker, end := rest[:markerBytes], frameHeader+int64(binary.BigEndian.Uint32(rest[markerBytes:]))
		if end > int64(len(rest)) {
			continue
		}
		// Looking at what follows first spares a checksum at each byte of a damaged stretch.
		following := rest[end:min(end+markerBytes, int64(len(rest)))]
		if start > 0 && !bytes.HasPrefix(marker, following) {
			continue
		}
		if _, ok := readFrame(rest, marker); ok {
			return marker
		}
	}
	return nil
}

func readFrames(rest []byte) (found Recovered) {
	marker := findMarker(rest)
	if marker == nil {
		return Recovered{Damaged: min(len(rest), 1)}
	}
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
	return record, checksum(data[:markerBytes+4], record) == sum
}

func checksum(head, record []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, record)
}

func appendFrames(out, marker []byte, records [][]byte) []byte {
	for _, record := range records {
		start := len(out)
		out = binary.BigEndian.AppendUint32(append(out, marker...), uint32(len(record)))
		out = append(binary.BigEndian.AppendUint32(out, checksum(out[start:], record)), record...)
	}
	return out
}

// Append implements Journal.
func (f *File) Append(records [][]byte, sync bool) error {
	held, err := f.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(f.path); err != nil || !os.SameFile(named, held) || held.Size() != f.size {
		return fmt.Errorf("%s: %w", f.path, errDisplaced)
	}
	written, err := f.file.Write(appendFrames(nil, f.marker, records))
	if f.size += int64(written); err != nil || !sync {
		return err
	}
	return f.file.Sync()
}

// Rewrite implements Journal.
func (f *File) Rewrite(records [][]byte) error {
	marker := make([]byte, markerBytes)
	_, _ = rand.Read(marker) // it never fails
	// One name, so that crashes in mid-rewrite cannot pile up copies.
	draft := f.path + ".new"
	defer os.Remove(draft)
	content := appendFrames([]byte(fileHeader), marker, records)
	if err := writeSynced(draft, content); err != nil {
		return err
	}
	f.Close()
	err := os.Rename(draft, f.path)
	if err != nil {
		return err
	}
	atomicfile.SyncDir(filepath.Dir(f.path))
	f.marker, f.size = marker, int64(len(content))
	f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func writeSynced(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// SetAside gives the file a second name, under which it outlasts the next Rewrite, and returns that.
func (f *File) SetAside() (string, error) {
	kept := f.path + ".damaged"
	_ = os.Remove(kept) // only the last is kept
	return kept, os.Link(f.path, kept)
}

// Close closes the file.
func (f *File) Close() {
	_ = f.file.Close() // all that had to be on disk was synced
	f.file = nil
}
