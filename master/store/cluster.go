package store

import (
	"cmp"
	"math"
	"strconv"
	"time"
)

// Running is the Until of the run that has not ended.
const Running = math.MaxInt64

// BeginRun ends the last run, at an event id or at the last event if that comes first, and begins another.
// The first run also takes in all that was stored before it.
func (t *Tx) BeginRun(id string, until int64) error {
	const end = "min(?3, ifnull((SELECT max(id) FROM events), 0))"
	_, ended := t.exec("UPDATE cluster_runs SET until = "+end+" WHERE until = ?2", id, Running, until)
	_, begun := t.exec(`INSERT INTO cluster_runs (id, after, until, shared) SELECT ?1, after, ?2, after FROM (SELECT
		iif(EXISTS (SELECT 1 FROM cluster_runs), `+end+`, (SELECT ifnull(min(id), 1) - 1 FROM events)) AS after)`, id, Running, until)
	_, pruned := t.exec("DELETE FROM cluster_runs WHERE shared >= until AND until < (SELECT min(id) FROM events)")
	return cmp.Or(ended, begun, pruned)
}

// SetShared notes how much of a run is in the cluster's database.
func (t *Tx) SetShared(run string, shared int64) error {
	_, err := t.exec("UPDATE cluster_runs SET shared = ? WHERE id = ?", shared, run)
	return err
}

// SetMark stores a mark or, for 0, removes it.
func (t *Tx) SetMark(name string, number int64) (err error) {
	if number == 0 {
		_, err = t.exec("DELETE FROM cluster_marks WHERE name = ?", name)
	} else {
		_, err = t.exec("INSERT OR REPLACE INTO cluster_marks (name, number) VALUES (?, ?)", name, number)
	}
	return err
}

// AddMemberEvent stores an event that came from a member of the cluster.
func (t *Tx) AddMemberEvent(at time.Time, member, tag string, data []byte) error {
	return t.addEvent("INSERT INTO events (time, tag, data, member) VALUES (?, ?, ?, ?)", at.UnixMicro(), tag, data, member)
}

// GrainsTime is when a minion's grains were stored, in Unix microseconds, or 0.
func (t *Tx) GrainsTime(minion string) (int64, error) {
	return t.number("SELECT time FROM minions WHERE id = ?", minion)
}

// MineTime is when a minion's mine last changed, in Unix microseconds, or 0.
func (t *Tx) MineTime(minion string) (int64, error) {
	return t.number("SELECT time FROM mines WHERE minion = ?", minion)
}

func (t *Tx) number(query string, args ...any) (int64, error) {
	text, err := t.text(query, args...)
	if text == "" {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}
