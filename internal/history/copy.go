package history

import (
	"context"
	"math"
	"net/url"
	"os"
)

// Copy writes all of a file, as of one moment, to a path that is free. The master may go on writing.
// Of a damaged file it writes what can be read, and says what that was.
func Copy(ctx context.Context, from, to string) (*Salvaged, error) {
	if _, err := os.Stat(from); err != nil {
		return nil, err
	}
	db, err := Connect(from, url.Values{"mode": {"ro"}})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if _, err = Version(ctx, db); err == nil {
		_, err = db.ExecContext(ctx, "VACUUM INTO ?", to)
	}
	if !IsDamage(err) {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	found, err := Salvage(ctx, conn, to, math.MaxInt64)
	return &found, err
}
