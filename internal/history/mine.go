package history

import (
	"context"
	"database/sql"
	"iter"
	"time"

	"brine/internal/value"
)

// The first version that has a mine. A reader may open the file of an older master.
const mineVersion = 2

// MineEntry is one function's result in a minion's mine, as the minion sent it.
type MineEntry struct {
	Minion, Name string
	Data         value.Value
}

// MineNamed yields every minion's entry of a name, by minion. It decodes only those of the minions that wanted accepts.
func (r *Reader) MineNamed(ctx context.Context, name string, wanted func(minion string) bool) iter.Seq2[MineEntry, error] {
	return r.mine(ctx, wanted, "WHERE name = ? ORDER BY minion", name)
}

// MineOf yields a minion's entries, oldest first.
func (r *Reader) MineOf(ctx context.Context, minion string) iter.Seq2[MineEntry, error] {
	return r.mine(ctx, func(string) bool { return true }, "WHERE minion = ? ORDER BY rowid", minion)
}

func (r *Reader) mine(ctx context.Context, wanted func(minion string) bool, clause, arg string) iter.Seq2[MineEntry, error] {
	return func(yield func(MineEntry, error) bool) {
		if version, err := Version(ctx, r.current()); err == nil && version < mineVersion {
			return
		}
		var data sql.RawBytes
		for e, err := range query(ctx, r, func(rows *sql.Rows) (e MineEntry, err error) {
			if err = rows.Scan(&e.Minion, &e.Name, &data); err == nil && wanted(e.Minion) {
				var broken error
				if e.Data, broken = value.Unpack(data); broken != nil {
					e.Data = unreadable(broken)
				}
			}
			return e, err
		}, "SELECT minion, name, data FROM mine_entries "+clause, arg) {
			if (err != nil || wanted(e.Minion)) && !yield(e, err) {
				return
			}
		}
	}
}

// MineTimes returns when each minion's mine last changed.
func (r *Reader) MineTimes(ctx context.Context) (map[string]time.Time, error) {
	return r.times(ctx, "SELECT minion, time FROM mines")
}
