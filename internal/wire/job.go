package wire

import (
	"strings"
	"time"
)

// OnceField, in a job's metadata, holds a key that a brine minion runs only
// once. Metadata is the one free field that stock masters pass on.
const OnceField = "brine_once"

// RequestField, in a clear request, is a random id that stays the same when the client
// repeats it. It also marks a brine client, which needs no job cache on disk and
// takes a runner's result in the reply.
const RequestField = "brine_request"

// RetryField, in the reply to an event or return, says why a brine master could
// not store it. Any other reply is an acknowledgement.
const RetryField = "brine_retry"

const jobIDLayout = "20060102150405.000000"

// JobID is the job id for a moment.
func JobID(t time.Time) string { return strings.Replace(t.UTC().Format(jobIDLayout), ".", "", 1) }

// JobTime undoes JobID.
func JobTime(jid string) (time.Time, bool) {
	const seconds, micros = 14, 20
	stamp, _, _ := strings.Cut(jid, "_")
	if len(stamp) != micros {
		return time.Time{}, false
	}
	t, err := time.Parse(jobIDLayout, stamp[:seconds]+"."+stamp[seconds:])
	return t, err == nil
}

// ValidJobID reports whether jid is safe in a tag and in a path.
// Besides Salt's own form this admits the ids that people pass with --jid.
func ValidJobID(jid string) bool {
	const marks, others = "_-", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return jid != "" && len(jid) <= 64 && strings.Trim(jid[:1], others) == "" && strings.Trim(jid, others+marks) == ""
}
