package cluster

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// migrations take the database from each version to the next. Never edit a released one.
//
// Nothing is followed by a sequence's values, which commit out of order. A stream and a
// run's jobs have one writer each, and a serial is drawn from a row that stays locked until the commit.
func migrations() []string {
	return []string{`
CREATE FUNCTION brine_now() RETURNS bigint LANGUAGE sql AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint';
CREATE TABLE brine_serials (name text PRIMARY KEY, serial bigint NOT NULL);
INSERT INTO brine_serials VALUES ('keys', 0), ('data', 0);
CREATE TABLE brine_members (
	id text PRIMARY KEY, run text NOT NULL, address text NOT NULL, seen bigint NOT NULL, stopped boolean NOT NULL,
	published bigint NOT NULL, presence bigint NOT NULL, present text[] NOT NULL);
CREATE TABLE brine_streams (run text PRIMARY KEY, member text NOT NULL, shipped bigint NOT NULL, begun bigint NOT NULL);
CREATE TABLE brine_batches (
	run text NOT NULL, after bigint NOT NULL, last bigint NOT NULL, at bigint NOT NULL, events integer NOT NULL, payload bytea NOT NULL,
	PRIMARY KEY (run, last));
CREATE INDEX brine_batches_by_time ON brine_batches (at);
CREATE TABLE brine_jobs (run text NOT NULL, number bigint NOT NULL, at bigint NOT NULL, jid text NOT NULL, payload bytea NOT NULL, PRIMARY KEY (run, number));
CREATE TABLE brine_keys (id text PRIMARY KEY, folder text NOT NULL, pem text NOT NULL, version bigint NOT NULL, removed bigint NOT NULL, serial bigint NOT NULL);
CREATE INDEX brine_keys_by_serial ON brine_keys (serial);
CREATE TABLE brine_data (
	bank text NOT NULL, minion text NOT NULL, at bigint NOT NULL, member text NOT NULL, run text NOT NULL, serial bigint NOT NULL, payload bytea NOT NULL,
	PRIMARY KEY (bank, minion));
CREATE INDEX brine_data_by_serial ON brine_data (serial);
CREATE TABLE brine_claims (key text NOT NULL, at bigint NOT NULL, winner text NOT NULL, members text[] NOT NULL, tokens text[] NOT NULL, PRIMARY KEY (key, at, winner));
CREATE INDEX brine_claims_by_time ON brine_claims (at);
CREATE FUNCTION brine_claim(wanted text, member text, token text, moment bigint, within bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	earlier brine_claims;
BEGIN
	PERFORM pg_advisory_xact_lock(1, hashtext('brine ' || wanted));
	SELECT * INTO earlier FROM brine_claims WHERE key = wanted
		AND (within = 0 OR at > moment - within - 3600000000 AND token = ANY (tokens)) LIMIT 1;
	IF FOUND THEN
		RETURN earlier.winner = token;
	END IF;
	SELECT * INTO earlier FROM brine_claims WHERE key = wanted AND at BETWEEN moment - within AND moment + within
		AND member <> ALL (members) ORDER BY at LIMIT 1;
	IF FOUND THEN
		UPDATE brine_claims SET members = members || member, tokens = tokens || token WHERE key = wanted AND at = earlier.at AND winner = earlier.winner;
		RETURN false;
	END IF;
	INSERT INTO brine_claims VALUES (wanted, moment, token, ARRAY[member], ARRAY[token]);
	RETURN true;
END $$;
`}
}

// migrate brings the database up to date in one transaction, under a lock for masters that start together.
func migrate(ctx context.Context, conn *pgx.Conn) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(0, hashtext('brine schema'));
			CREATE TABLE IF NOT EXISTS brine_schema (version integer PRIMARY KEY)`)
		var version int
		if err == nil {
			err = tx.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM brine_schema").Scan(&version)
		}
		for ; err == nil && version < len(migrations()); version++ {
			_, err = tx.Exec(ctx, fmt.Sprintf("%s INSERT INTO brine_schema VALUES (%d)", migrations()[version], version+1))
		}
		if err != nil {
			return err
		}
		return checkVersion(version)
	})
}

func checkVersion(version int) error {
	if known := len(migrations()); version != known {
		return fmt.Errorf("the database's schema is version %d, and this brine works with %d; upgrade this master", version, known)
	}
	return nil
}
