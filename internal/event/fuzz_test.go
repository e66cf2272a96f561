package event

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"brine/internal/value"
)

// encodedEvents reads a stream as far as it goes.
func encodedEvents(t *testing.T, stream io.Reader) (messages [][]byte) {
	for reader := NewReader(stream); ; {
		e, err := reader.Next()
		if errors.Is(err, ErrMalformed) {
			continue
		} else if err != nil {
			return messages
		}
		message, err := e.Encode()
		if err != nil {
			t.Fatal(err)
		}
		messages = append(messages, message)
	}
}

// A stream gives the same events however it is cut up, and again once written in either framing.
func FuzzStream(f *testing.F) {
	message, _ := Event{Tag: "salt/job/1/ret/a", Data: value.NewDict().SetStr("id", "a")}.Encode()
	prefixed := func(message []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
	}
	f.Add(slices.Concat(message, prefixed([]byte("junk")), prefixed(message), message))
	f.Fuzz(func(t *testing.T, stream []byte) {
		want := encodedEvents(t, bytes.NewReader(stream))
		var rewritten []byte
		for i, message := range want {
			if i%2 == 1 {
				message = prefixed(message)
			}
			rewritten = append(rewritten, message...)
		}
		for _, again := range []io.Reader{iotest.OneByteReader(bytes.NewReader(stream)), bytes.NewReader(rewritten)} {
			if got := encodedEvents(t, again); !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
