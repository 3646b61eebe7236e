package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// maxAttempts bounds the retries of a transaction that keeps colliding with others.
const maxAttempts = 50

// Tx is one transaction. It belongs to one goroutine, and ends when its function returns.
type Tx struct {
	ctx        context.Context
	db         *DB
	session    session
	writes     bool
	savepoints int
	notices    []notice
	finishers  []finisher
}

// Read runs fn on one snapshot. It never waits for a writer.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error { return db.run(ctx, false, fn) }

// Write runs fn as one serializable transaction, which is on disk when Write returns nil.
// It may run fn more than once, so fn must have no effect outside the transaction.
// SQLite has one writer, so fn must not call Write.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error { return db.run(ctx, true, fn) }

// Load returns what fn reads from one snapshot.
func Load[T any](ctx context.Context, db *DB, fn func(*Tx) (T, error)) (T, error) {
	var result T
	err := db.Read(ctx, func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

func (db *DB) run(ctx context.Context, write bool, fn func(*Tx) error) error {
	for attempt := 1; ; attempt++ {
		err := db.attempt(ctx, write, fn)
		if err != nil && ctx.Err() == nil && db.engine.unavailable(err) {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		if err == nil || attempt == maxAttempts || !db.engine.retryable(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(time.Duration(attempt) * 2 * time.Millisecond)):
		}
	}
}

func (db *DB) attempt(ctx context.Context, write bool, fn func(*Tx) error) error {
	s, err := db.engine.begin(ctx, write)
	if err != nil {
		return fmt.Errorf("beginning a transaction: %w", err)
	}
	return db.complete(&Tx{ctx: ctx, db: db, session: s, writes: write}, fn)
}

// complete runs fn in a transaction that has begun, and ends it.
func (db *DB) complete(tx *Tx, fn func(*Tx) error) error {
	defer tx.session.Rollback() //nolint:errcheck // does nothing after a commit, and otherwise fn's error matters more
	if err := fn(tx); err != nil {
		return err
	}
	for _, f := range tx.finishers {
		if err := f.run(); err != nil {
			return err
		}
	}
	if len(tx.notices) > 0 {
		if err := db.engine.broadcast(tx); err != nil {
			return fmt.Errorf("notifying other servers: %w", err)
		}
	}
	if err := tx.commit(); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	db.topics.publish(tx.notices)
	return nil
}

func (tx *Tx) commit() error {
	if tx.writes {
		return tx.db.memory.forgetDuring(tx.session.Commit)
	}
	return tx.session.Commit()
}

// Context is the context that the transaction was begun with.
func (tx *Tx) Context() context.Context { return tx.ctx }

// Now is the real time by the database's clock, which is the same for every server.
func (tx *Tx) Now() (time.Time, error) {
	if !tx.db.Shared() {
		return time.Now(), nil
	}
	return Value[time.Time](tx, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")
}

type finisher struct {
	key string
	run func() error
}

// BeforeCommit runs fn after the transaction's function has succeeded, once for each key, and fails the
// transaction with its error. It is for rows that are derived from others, so a failed savepoint does not cancel it.
func (tx *Tx) BeforeCommit(key string, fn func() error) {
	if !slices.ContainsFunc(tx.finishers, func(f finisher) bool { return f.key == key }) {
		tx.finishers = append(tx.finishers, finisher{key, fn})
	}
}

// Savepoint runs fn so that its failure undoes its own writes and notices, and no others.
func (tx *Tx) Savepoint(fn func() error) error {
	tx.savepoints++
	defer func() { tx.savepoints-- }()
	name, notices := fmt.Sprintf("level_%d", tx.savepoints), len(tx.notices)
	if err := tx.Exec("SAVEPOINT " + name); err != nil {
		return err
	}
	failure := fn()
	if failure != nil {
		tx.notices = tx.notices[:notices]
		if err := tx.Exec("ROLLBACK TO SAVEPOINT " + name); err != nil {
			return errors.Join(failure, err)
		}
	}
	if err := tx.Exec("RELEASE SAVEPOINT " + name); err != nil {
		return errors.Join(failure, err)
	}
	return failure
}

// ShareLock is the clause that keeps a SELECT's rows from changing until this write commits.
// In a read it is empty: a snapshot does not change, and PostgreSQL refuses a lock there.
func (tx *Tx) ShareLock() string {
	if !tx.writes {
		return ""
	}
	return tx.db.engine.shareLock()
}

// Exec runs a statement. Arguments are converted as a Table's fields are.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.exec(query, args)
	return err
}

// ExecOne runs a statement that must change a row, and returns ErrNotFound if it changed none.
func (tx *Tx) ExecOne(query string, args ...any) error {
	result, err := tx.exec(query, args)
	if err != nil {
		return err
	}
	n, err := result.RowsAffected()
	if err == nil && n == 0 {
		return ErrNotFound
	}
	return err
}

func (tx *Tx) exec(query string, args []any) (sql.Result, error) {
	values, err := encodeAll(args)
	if err != nil {
		return nil, err
	}
	result, err := tx.session.ExecContext(tx.ctx, query, values...)
	if err != nil {
		return nil, fmt.Errorf("%.60s: %w", query, err)
	}
	return result, nil
}

// scanner is the current row of a query. Its targets are all of the type field.
type scanner interface{ Scan(targets ...any) error }

// each calls scan for every row of a query.
func (tx *Tx) each(query string, args []any, scan func(scanner) error) error {
	values, err := encodeAll(args)
	if err != nil {
		return err
	}
	if r, recalls := tx.session.(*recollection); recalls {
		err = r.each(tx.ctx, query, values, scan)
	} else {
		err = eachRow(tx.ctx, tx.session, query, values, func(rows *sql.Rows) error { return scan(rows) })
	}
	if err != nil {
		return fmt.Errorf("%.60s: %w", query, err)
	}
	return nil
}

func eachRow(ctx context.Context, s session, query string, values []any, scan func(*sql.Rows) error) error {
	rows, err := s.QueryContext(ctx, query, values...)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // rows.Err reports it
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Values returns the only column of a query.
func Values[V any](tx *Tx, query string, args ...any) ([]V, error) {
	var values []V
	err := tx.each(query, args, func(rows scanner) error {
		var v V
		err := rows.Scan(scannerFor(&v))
		values = append(values, v)
		return err
	})
	return values, err
}

// Value returns the only column of a query's first row, or ErrNotFound.
func Value[V any](tx *Tx, query string, args ...any) (V, error) {
	return first(Values[V](tx, query, args...))
}

func first[T any](all []T, err error) (T, error) {
	var none T
	if err != nil {
		return none, err
	}
	if len(all) == 0 {
		return none, ErrNotFound
	}
	return all[0], nil
}
