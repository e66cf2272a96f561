package store

import (
	"cmp"
	"time"
)

// SetMine stores one packed entry of a minion's mine.
func (t *Tx) SetMine(at time.Time, minion, name string, data []byte) error {
	_, err := t.exec(`INSERT INTO mine_entries (minion, name, data) VALUES (?1, ?2, ?3)
		ON CONFLICT (minion, name) DO UPDATE SET data = ?3 WHERE data != ?3`, minion, name, data)
	return cmp.Or(err, t.touchMine(at, minion))
}

// MineBesides counts the entries of a minion's mine other than one, and their bytes.
func (t *Tx) MineBesides(minion, name string) (count, size int, err error) {
	statement, err := t.prepare("SELECT count(*), coalesce(sum(length(data)), 0) FROM mine_entries WHERE minion = ? AND name != ?")
	if err == nil {
		err = statement.QueryRow(minion, name).Scan(&count, &size)
	}
	return count, size, err
}

// DeleteMine removes one entry of a minion's mine.
func (t *Tx) DeleteMine(at time.Time, minion, name string) error {
	_, err := t.exec("DELETE FROM mine_entries WHERE minion = ? AND name = ?", minion, name)
	return cmp.Or(err, t.touchMine(at, minion))
}

// FlushMine empties a minion's mine.
func (t *Tx) FlushMine(at time.Time, minion string) error {
	return cmp.Or(t.forgetMine(minion), t.touchMine(at, minion))
}

// touchMine notes the time of a change, so that an older copy from elsewhere cannot undo a deletion.
func (t *Tx) touchMine(at time.Time, minion string) error {
	_, err := t.exec("INSERT OR REPLACE INTO mines (minion, time) VALUES (?, ?)", minion, at.UnixMicro())
	return err
}

func (t *Tx) forgetMine(minion string) error {
	if _, err := t.exec("DELETE FROM mine_entries WHERE minion = ?", minion); err != nil {
		return err
	}
	_, err := t.exec("DELETE FROM mines WHERE minion = ?", minion)
	return err
}
