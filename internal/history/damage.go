package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"modernc.org/sqlite"
	code "modernc.org/sqlite/lib"

	"brine/internal/value"
)

// ErrDamaged is damage that SQLite itself has no error for.
var ErrDamaged = errors.New("it is damaged")

// IsDamage reports whether err says that the file's content is broken, which waiting will not mend.
func IsDamage(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return errors.Is(err, ErrDamaged)
	}
	switch failure.Code() {
	case code.SQLITE_NOTADB, code.SQLITE_IOERR_SHORT_READ, code.SQLITE_IOERR_CORRUPTFS:
		return true
	}
	return failure.Code()&0xff == code.SQLITE_CORRUPT
}

// unreadable stands in for a stored value that does not decode, so that it hides no other row.
func unreadable(why error) *value.Dict { return value.NewDict().SetStr("brine_damaged", why.Error()) }

// Inspect looks for damage in the schema, and in the tables that a master must read in order to start.
// The others may be huge, so damage there is found when it is met.
func Inspect(ctx context.Context, db *sql.DB) error {
	model, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	defer model.Close()
	if err := Migrate(ctx, model); err != nil {
		return err
	}
	wanted, err := tablesOf(ctx, model)
	if err != nil {
		return err
	}
	found, err := tablesOf(ctx, db)
	if err != nil {
		return err
	}
	for _, want := range wanted {
		if !slices.ContainsFunc(found, func(t table) bool { return t.name == want.name && slices.Equal(t.columns, want.columns) }) {
			return fmt.Errorf("%w: the table %s is missing or has other columns", ErrDamaged, want.name)
		}
	}
	for _, name := range []string{"minions", "mines", "cluster_runs", "cluster_marks"} {
		var verdict string
		if err := db.QueryRowContext(ctx, "PRAGMA quick_check("+name+")").Scan(&verdict); err != nil {
			return err
		} else if verdict != "ok" {
			return fmt.Errorf("%w: the table %s fails its check", ErrDamaged, name)
		}
	}
	return nil
}
