package wire

import (
	"crypto/rsa"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"brine/internal/value"
)

// BroadcastTopic carries, under zmq_filtering, the jobs whose targets the master cannot list.
const BroadcastTopic = "broadcast"

// ErrUnsigned is the error for a publication with no signature, which any minion could have made.
var ErrUnsigned = fmt.Errorf("%w: the master does not sign its jobs; turn sign_pub_messages on there", ErrBadSignature)

// MinionTopic carries one minion's jobs under zmq_filtering.
func MinionTopic(id string) string {
	sum := sha1.Sum([]byte(id))
	return hex.EncodeToString(sum[:])
}

// SealPublication returns the frame that publishes job.
func SealPublication(master *rsa.PrivateKey, algorithm Signing, shared *Key, job *value.Dict) ([]byte, error) {
	sealed, err := shared.Seal(job, "")
	if err != nil {
		return nil, err
	}
	signature, err := algorithm.Sign(master, string(sealed))
	if err != nil {
		return nil, err
	}
	return value.Pack(value.NewDict().SetStr("enc", "aes").Set("load", sealed).
		SetStr("sig_algo", string(algorithm)).Set("sig", signature))
}

// OpenPublication checks a publication's signature and returns its job.
// ErrWrongKey means that the shared key was rotated: sign in and open it again.
func (s Session) OpenPublication(frame []byte) (*value.Dict, error) {
	outer, err := UnpackDict(frame)
	if err != nil {
		return nil, err
	}
	if !outer.Has("sig") {
		return nil, ErrUnsigned
	}
	if !Signing(outer.Str("sig_algo")).verifies(s.Master.RSA, outer.Str("load"), outer.Str("sig")) {
		return nil, fmt.Errorf("%w on a job", ErrBadSignature)
	}
	return s.Shared.openDict(outer.Str("load"), "")
}

const noticeTopicPrefix = "brine:"

// NoticeTopic is a subscription by which a brine minion asks a brine master for
// notices meant for it alone. The nonce is new for each connection and is sealed
// into each notice, so one cannot be replayed on another. Stock masters publish nothing there.
type NoticeTopic struct {
	Minion, Nonce string
}

func (t NoticeTopic) String() string { return noticeTopicPrefix + t.Nonce + t.Minion }

// ParseNoticeTopic reads a subscription that is a NoticeTopic.
func ParseNoticeTopic(topic string) (NoticeTopic, bool) {
	rest, ok := strings.CutPrefix(topic, noticeTopicPrefix)
	if !ok || len(rest) <= nonceChars {
		return NoticeTopic{}, false
	}
	return NoticeTopic{Nonce: rest[:nonceChars], Minion: rest[nonceChars:]}, true
}

// Notice is a brine master's word to one brine minion.
type Notice struct {
	Sequence      int64 // rises, so that a notice cannot be replayed on its own connection
	PillarChanged bool
	Shared        *Key // a new shared key, which saves the minion a sign-in; may be nil
}

// Seal returns the notice's frame.
func (n Notice) Seal(session *Key, topic NoticeTopic) ([]byte, error) {
	fields := value.NewDict().Set("sequence", value.Int(n.Sequence)).Set("pillar_changed", value.Bool(n.PillarChanged))
	if n.Shared != nil {
		fields.SetStr("aes", n.Shared.text)
	}
	sealed, err := session.Seal(fields, topic.Nonce)
	return []byte(sealed), err
}

// OpenNotice reads a notice's frame.
func (s Session) OpenNotice(frame []byte, topic NoticeTopic) (Notice, error) {
	fields, err := s.Key.openDict(string(frame), topic.Nonce)
	if err != nil {
		return Notice{}, err
	}
	notice := Notice{Sequence: fields.Int("sequence"), PillarChanged: fields.Bool("pillar_changed")}
	if fields.Has("aes") {
		notice.Shared, err = ParseKey(fields.Str("aes"))
	}
	return notice, err
}

// Subscription is the message by which a subscriber asks for a topic.
func Subscription(topic string) []byte { return []byte("\x01" + topic) }

// ParseSubscription reads a subscriber's message: the topic, and whether it is wanted or cancelled.
func ParseSubscription(frames [][]byte) (topic string, wanted bool, err error) {
	if len(frames) != 1 || len(frames[0]) == 0 || frames[0][0] > 1 {
		return "", false, errors.New("not a subscription")
	}
	return string(frames[0][1:]), frames[0][0] == 1, nil
}
