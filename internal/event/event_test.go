package event

import (
	"bytes"
	"encoding/binary"
	"io"
	"reflect"
	"testing"
	"testing/iotest"
	"time"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func TestBothFramingsAndAMalformedEventBetween(t *testing.T) {
	message, err := Event{Tag: "a/b", Data: value.NewDict().SetStr("text", "x\n\ny")}.Encode()
	testfleet.Must(t, err)
	prefixed := append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
	stream := bytes.Join([][]byte{message, prefixed, Message("bad", []byte{0xc1}), message, message[:9]}, nil)
	reader := NewReader(iotest.OneByteReader(bytes.NewReader(stream)))
	for _, want := range []error{nil, nil, ErrMalformed, nil, io.ErrUnexpectedEOF} {
		e, err := reader.Next()
		if testfleet.ExpectError(t, "Next", err, want); err == nil {
			testfleet.Expect(t, "event", e.Tag+value.Repr(e.Data), `a/b{'text': 'x\n\ny'}`)
		}
	}
}

func TestAStreamThatIsNoBusIsRefusedAtOnce(t *testing.T) {
	for _, stream := range []string{"GET / HTTP/1.1", "\x82\xa4body\xc6\xff\xff\xff\xff", "\x82\x91\x91", string(bytes.Repeat([]byte{0x82}, 1000))} {
		_, err := NewReader(bytes.NewBufferString(stream)).Next()
		testfleet.ExpectError(t, stream, err, errFraming)
	}
}

func TestStampsOfEveryRelease(t *testing.T) {
	for stamp, want := range map[string]string{
		"2026-01-02T03:04:05.123456": "03:04:05.123456", "2026-01-02T03:04:05.123456+00:00": "03:04:05.123456", "2026-01-02T03:04:05": "03:04:05",
	} {
		got, _ := ParseTime(stamp)
		testfleet.Expect(t, stamp, got.Format("15:04:05.999999 MST"), want+" UTC")
	}
}

func TestALinkReportSurvivesTheWireAndNamesOnlyItsSender(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)
	sent := LinkReport{
		Minion: "web1", Epoch: "e", Sequence: 3, Time: at, TTL: 150 * time.Second, Failover: true, Via: "b",
		Links:       []Link{{Master: "a", State: LinkDown, Since: at, Reason: ReasonClosed, LastError: "EOF", Address: "192.0.2.1:4506", RoundTrip: 1234 * time.Microsecond}},
		Transitions: []Transition{{Sequence: 2, Time: at, Master: "a", From: LinkUp, To: LinkDown, Reason: ReasonClosed, LastHeard: at}, {Sequence: 3}},
		Pillar:      PillarStatus{Digest: "d", Master: "b", Time: at, Revision: "r", Stale: true, Error: "broken"},
		Outbox:      OutboxStatus{Waiting: 1, Dropped: 2},
	}
	message, err := Event{Tag: sent.Tag(), Data: value.NewDict().SetStr("id", "web1").Set("data", sent.Data())}.Encode()
	testfleet.Must(t, err)
	e, err := decode(message)
	testfleet.Must(t, err)
	if got, _ := ParseLinkReport(e); !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v", got)
	}
	e.Data.SetStr("id", "db1")
	if _, ok := ParseLinkReport(e); ok {
		t.Error("one minion reported for another")
	}
}
