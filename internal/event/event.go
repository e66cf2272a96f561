// Package event is Salt's event bus: the events, their framing on the Unix
// sockets, and the events that only brine sends.
package event

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"brine/internal/value"
)

// The master's sockets, in its sock_dir.
const (
	PubSocket  = "master_event_pub.ipc"
	PullSocket = "master_event_pull.ipc"
	// Stock commands take this as a sign that the master runs. It is a socket of a stock master, and a plain file of brine's.
	RunningMarker = "publish_pull.ipc"
)

// OriginKey is the field of a brine minion's events and returns that holds their
// origin id, "<epoch>-<sequence>". It is unique only together with the minion id.
const OriginKey = "brine_origin"

const (
	stampKey     = "_stamp"
	stampLayout  = "2006-01-02T15:04:05.000000-07:00"
	tagSeparator = "\n\n"
)

// Event is one message on a bus.
type Event struct {
	Tag  string
	Data *value.Dict
}

// Stamped returns an event that carries now as its _stamp. It changes data.
func Stamped(tag string, data *value.Dict, now time.Time) Event {
	return Event{Tag: tag, Data: data.SetStr(stampKey, FormatTime(now))}
}

// Time is the event's _stamp, which it may lack.
func (e Event) Time() (time.Time, bool) { return ParseTime(e.Data.Str(stampKey)) }

// FormatTime writes t as Salt 3008 writes a _stamp.
func FormatTime(t time.Time) string { return t.UTC().Format(stampLayout) }

// ParseTime reads a _stamp of any Salt release. One without a zone is in UTC.
func ParseTime(stamp string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999"} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// Encode returns the event as a message with no length before it.
func (e Event) Encode() ([]byte, error) {
	data, err := value.Pack(e.Data)
	if err != nil {
		return nil, fmt.Errorf("event %q: %w", e.Tag, err)
	}
	return Message(e.Tag, data), nil
}

// Message is Encode for data that is already packed.
func Message(tag string, data []byte) []byte {
	body := value.Bytes(tag + tagSeparator + string(data))
	message, _ := value.Pack(value.NewDict().Set("head", value.NewDict()).Set("body", body)) // these types always pack
	return message
}

func decode(message []byte) (Event, error) {
	frame, err := value.UnpackDict(message)
	if err != nil {
		return Event{}, err
	}
	tag, packed, found := bytes.Cut([]byte(frame.Str("body")), []byte(tagSeparator))
	if !found {
		return Event{}, errors.New("the message has no tag")
	}
	data, err := value.UnpackDict(packed)
	if err != nil {
		return Event{}, fmt.Errorf("tag %q: %w", tag, err)
	}
	return Event{Tag: string(tag), Data: data}, nil
}

// ReturnTag is the tag of a minion's return for a job.
func ReturnTag(jid, minion string) string { return "salt/job/" + jid + "/ret/" + minion }
