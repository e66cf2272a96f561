package cluster

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"brine/internal/history"
	"brine/internal/value"
	"brine/master/store"
)

// record is an event on its way between members, with the job and the return that were stored beside it.
type record struct {
	id, at      int64
	tag         string
	data        []byte
	job, answer []byte
}

// jobTag splits a job's tag. The minion is empty for the job's publication.
func jobTag(tag string) (jid, minion string, ok bool) {
	rest, isJob := strings.CutPrefix(tag, "salt/job/")
	jid, kind, _ := strings.Cut(rest, "/")
	if minion, returned := strings.CutPrefix(kind, "ret/"); returned {
		return jid, minion, isJob
	}
	return jid, "", isJob && kind == "new"
}

// attach takes the job and the return from their tables, so that an event which only imitates one brings neither.
func (r *record) attach(ctx context.Context, from *history.Reader) (err error) {
	jid, minion, ok := jobTag(r.tag)
	if ok && minion != "" {
		r.answer, err = from.PackedReturn(ctx, jid, minion)
	}
	// The job of a salt-call is never published. Only its return names a target.
	if ok && err == nil && (minion == "" || bytes.Contains(r.answer, []byte("tgt_type"))) {
		r.job, err = from.PackedJob(ctx, jid)
	}
	return err
}

// storeAttached stores the job and the return, unless the file has them.
func (r *record) storeAttached(tx *store.Tx, at time.Time) (err error) {
	jid, minion, _ := jobTag(r.tag)
	if len(r.job) > 0 {
		_, err = tx.AddJob(at, jid, "", r.job)
	}
	if len(r.answer) > 0 && err == nil {
		err = tx.AddReturn(at, jid, minion, r.answer)
	}
	return err
}

func (r *record) size() int { return len(r.tag) + len(r.data) + len(r.job) + len(r.answer) }

// packRecords makes a batch's payload: a list of [id, time, tag, data, job, return], where a return of true is the event's data.
func packRecords(records []record) ([]byte, error) {
	list := value.NewList()
	for _, r := range records {
		var answer value.Value = value.Bytes(r.answer)
		if bytes.Equal(r.answer, r.data) {
			answer = value.Bool(true)
		}
		list.Append(value.NewList(value.Int(r.id), value.Int(r.at), value.Bytes(r.tag), value.Bytes(r.data), value.Bytes(r.job), answer))
	}
	return value.Pack(list)
}

func unpackRecords(payload []byte) (records []record, _ error) {
	list, err := value.Unpack(payload)
	items, _ := value.AsItems(list)
	for _, item := range items {
		fields, _ := value.AsItems(item)
		if len(fields) != 6 {
			return nil, errors.New("a record does not have six fields")
		}
		id, _ := fields[0].(value.Int)
		at, _ := fields[1].(value.Int)
		r := record{int64(id), int64(at), string(raw(fields[2])), raw(fields[3]), raw(fields[4]), raw(fields[5])}
		if fields[5] == value.Bool(true) {
			r.answer = r.data
		}
		records = append(records, r)
	}
	return records, err
}

func raw(v value.Value) []byte {
	data, _ := v.(value.Bytes)
	return []byte(data)
}
