// Package store keeps Slipway's state in SQLite or PostgreSQL behind one set of queries.
//
// Queries number their arguments ($1, $2). Migrations use the column types TEXT, BIGINT,
// BOOLEAN and BLOB. TEXT sorts by bytes on both engines.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrNotFound reports that no row matched.
	ErrNotFound = errors.New("no such row")
	// ErrBadText reports text that PostgreSQL could not hold, which is refused on both engines.
	ErrBadText = errors.New("text holds a NUL character or is not valid UTF-8")
	// ErrUnavailable matches the errors of transactions that PostgreSQL did not answer. If it was the
	// commit that went unanswered, the write may have happened.
	ErrUnavailable = errors.New("the database is unavailable")
)

// DB is an open database. It is safe for concurrent use.
type DB struct {
	engine engine
	topics topics
	memory memory
}

// engine hides the differences between SQLite and PostgreSQL.
type engine interface {
	begin(ctx context.Context, write bool) (session, error)
	// retryable reports whether a transaction that failed so may succeed when run again.
	retryable(err error) bool
	// unavailable reports whether an error says that the database is away.
	unavailable(err error) bool
	// exclusively runs fn while no other process migrates.
	exclusively(ctx context.Context, fn func() error) error
	migrate(ctx context.Context, schema Schema) error
	// broadcast makes a transaction's commit tell other servers of its notices.
	broadcast(tx *Tx) error
	// shareLock ends a SELECT whose rows must not change until the commit.
	shareLock() string
	close() error
}

// session is one transaction on one connection. *sql.Tx is one.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	Commit() error
	Rollback() error
}

// Open opens a postgres:// URL, or else the SQLite file at that path, and brings the schemas up to date.
func Open(ctx context.Context, location string, schemas ...Schema) (*DB, error) {
	db := &DB{}
	var err error
	if IsPostgres(location) {
		db.engine, err = openPostgres(ctx, location, &db.topics)
	} else {
		db.engine, err = openSQLite(ctx, location)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	err = db.engine.exclusively(ctx, func() error {
		for _, schema := range append([]Schema{ownSchema}, schemas...) {
			if err := db.engine.migrate(ctx, schema); err != nil {
				return fmt.Errorf("preparing the %s tables: %w", schema.Name, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Shared reports whether other servers can use the database too.
func (db *DB) Shared() bool {
	_, shared := db.engine.(*postgres)
	return shared
}

// IsPostgres reports whether a location names a PostgreSQL database.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Close closes every connection. No transaction may be running.
func (db *DB) Close() error { return db.engine.close() }
