package source

import (
	"bufio"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"

	"brine/internal/value"
)

// Recorder writes a recording.
type Recorder struct {
	file *os.File
	out  *bufio.Writer
	key  []byte // for stand-ins; nil when pillar values are written as they are
}

// Record creates a recording that only its owner can read. It refuses to replace
// a file that holds anything. Unless reveal is set, no pillar value is written.
func Record(path string, reveal bool) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > 0 {
		err = fmt.Errorf("%s is not empty; remove it or choose another name", path)
	}
	if err == nil && info.Mode().IsRegular() {
		err = file.Chmod(0o600)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r := &Recorder{file: file, out: bufio.NewWriterSize(file, 64<<10)}
	if !reveal {
		r.key = []byte(rand.Text())
	}
	_, _ = fmt.Fprintf(r.out, "{%q:%d}\n", versionKey, recordingVersion) // a failure shows at Flush
	return r, nil
}

// Write adds an observation. A failure shows at Flush.
func (r *Recorder) Write(o Observation) {
	if r.key != nil {
		switch fact := o.Fact.(type) {
		case Event:
			o.Fact, _ = fact.Masked()
		case Grains:
			o.Fact = fact.Masked()
		case Pillar:
			o.Fact = r.maskPillar(fact)
		}
	}
	_, _ = r.out.WriteString(o.JSON() + "\n")
}

// maskPillar keeps diffs possible: equal values get equal stand-ins. Their key is
// never stored, so a guess cannot be checked against them, or against the digest.
func (r *Recorder) maskPillar(p Pillar) Pillar {
	standIn := func(text string) string {
		mac := hmac.New(sha256.New, r.key)
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil)[:8])
	}
	p.Data, _ = maskLeaves(p.Data, func(v value.Value) value.Value {
		return value.Str("masked:" + standIn(value.Digest(v)))
	}).(*value.Dict)
	p.Digest, p.Masked = standIn(p.Digest), true
	return p
}

// Flush writes out what has been added.
func (r *Recorder) Flush() error { return r.out.Flush() }

// Close flushes and closes the file.
func (r *Recorder) Close() error { return errors.Join(r.Flush(), r.file.Close()) }
