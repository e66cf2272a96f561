package store

import (
	"context"
	"database/sql"
	"errors"
)

// Tx is the transaction of one batch.
type Tx struct{ store *Store }

func (t *Tx) prepare(text string) (*sql.Stmt, error) {
	if statement, ok := t.store.statements[text]; ok {
		return statement, nil
	}
	statement, err := t.store.conn.PrepareContext(context.Background(), text)
	if err == nil {
		t.store.statements[text] = statement
	}
	return statement, err
}

// exec returns the number of rows changed.
func (t *Tx) exec(text string, args ...any) (int64, error) {
	result, err := t.run(text, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (t *Tx) run(text string, args ...any) (sql.Result, error) {
	statement, err := t.prepare(text)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

// text returns the first column of the first row, or "" if there is none.
func (t *Tx) text(query string, args ...any) (string, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return "", err
	}
	var column string
	if err := statement.QueryRow(args...).Scan(&column); !errors.Is(err, sql.ErrNoRows) {
		return column, err
	}
	return "", nil
}
