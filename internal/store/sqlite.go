package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// Queries are fixed strings, so this is reached only if one is built from its input.
const maxStatements = 512

// sqlite keeps its own connections so that each can keep its prepared statements:
// parsing a query costs more than running it.
type sqlite struct {
	db      *sql.DB
	writer  chan *sqliteConn // holds the one writing connection while it is free, or nil before its first use
	readers *readerPool
}

type sqliteConn struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func openSQLite(ctx context.Context, path string) (engine, error) {
	// SQLite gives its side files the mode of the database, which holds secrets.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := f.Close(); err != nil {
		return nil, err
	}
	pragmas := url.Values{"_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)"}}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?"+pragmas.Encode())
	if err != nil {
		return nil, err
	}
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &sqlite{db: db, writer: make(chan *sqliteConn, 1), readers: newReaderPool()}
	s.writer <- nil
	return s, nil
}

func (s *sqlite) begin(ctx context.Context, write bool) (session, error) {
	tx, statement := &sqliteTx{engine: s, write: write}, "BEGIN"
	var err error
	if write {
		statement = "BEGIN IMMEDIATE"
		select {
		case tx.sqliteConn = <-s.writer:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if tx.sqliteConn == nil {
			tx.sqliteConn, err = s.connect(ctx, true)
		}
	} else {
		tx.sqliteConn, err = s.readers.take(ctx, func() (*sqliteConn, error) { return s.connect(ctx, false) })
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, statement)
	}
	if err != nil {
		tx.release(false)
		return nil, err
	}
	return tx, nil
}

func (s *sqlite) connect(ctx context.Context, write bool) (*sqliteConn, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	s.db.SetMaxIdleConns(0) // the migrations are over, so a connection that is given back is not wanted
	// A commit empties a reader's cache, and the kernel has the pages too.
	pragma := "PRAGMA query_only = ON; PRAGMA cache_size = -512"
	if write {
		pragma = "PRAGMA query_only = OFF"
	}
	if _, err := conn.ExecContext(ctx, pragma); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &sqliteConn{conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

func (*sqlite) retryable(error) bool { return false }

func (*sqlite) unavailable(error) bool { return false }

func (*sqlite) exclusively(_ context.Context, fn func() error) error { return fn() }

func (*sqlite) broadcast(*Tx) error { return nil }

func (*sqlite) shareLock() string { return "" }

func (s *sqlite) migrate(ctx context.Context, schema Schema) error {
	return migrate(ctx, s.db, goose.DialectSQLite3, schema.Name, schema.Files)
}

func (s *sqlite) close() error {
	s.readers.closeAll()
	for len(s.writer) > 0 {
		(<-s.writer).close()
	}
	s.writer <- nil // a late writer then fails to connect instead of waiting forever
	return s.db.Close()
}

func (c *sqliteConn) close() {
	if c != nil {
		c.forgetStatements()
		_ = c.conn.Close()
	}
}

func (c *sqliteConn) forgetStatements() {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	clear(c.statements)
}

func (c *sqliteConn) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	if len(c.statements) >= maxStatements {
		c.forgetStatements()
	}
	statement, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

// ExecContext checks ctx and then runs to the end, as an interrupt could hit the connection's next user.
func (c *sqliteConn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(context.Background(), args...)
}

// QueryContext treats ctx as ExecContext does.
func (c *sqliteConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.Background(), args...)
}

type sqliteTx struct {
	*sqliteConn
	engine *sqlite
	write  bool
	ended  bool
}

func (tx *sqliteTx) Commit() error {
	_, err := tx.ExecContext(context.Background(), "COMMIT")
	if err == nil {
		tx.release(true)
	}
	return err
}

func (tx *sqliteTx) Rollback() error {
	if tx.ended {
		return sql.ErrTxDone
	}
	_, err := tx.ExecContext(context.Background(), "ROLLBACK")
	tx.release(err == nil)
	return err
}

func (tx *sqliteTx) release(reusable bool) {
	tx.ended = true
	conn := tx.sqliteConn
	if !reusable {
		conn.close()
		conn = nil
	}
	if !tx.write {
		if conn != nil {
			tx.engine.readers.give(conn)
		}
		return
	}
	select {
	case tx.engine.writer <- conn:
	default: // the database has been closed
		conn.close()
	}
}
