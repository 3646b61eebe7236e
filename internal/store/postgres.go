package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"io/fs"
	"net"
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// maxConnections bounds one DB's pool. Its listener takes one more.
const maxConnections = 20

// sessionSettings are set on every connection.
var sessionSettings = map[string]string{
	// A paused server must lose its row locks before it loses its leases.
	"idle_in_transaction_session_timeout": "6s",
	// The same for a server that was cut off in the middle of a result.
	"tcp_user_timeout": "6s",
	// A scan locks its whole table against serializable writers, and the planner would choose one for any small table.
	"enable_seqscan": "off",
	// The cost that this puts on an unavoidable scan would otherwise start the compiler.
	"jit": "off",
}

type postgres struct {
	db      *sql.DB
	config  *pgx.ConnConfig // for connections outside the pool
	origin  string          // marks this process's own notices
	sockets sockets
	stop    func() // ends the listener and waits for it
}

func openPostgres(ctx context.Context, url string, heard *topics) (engine, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = answerTimeout
	}
	for name, value := range sessionSettings {
		config.RuntimeParams[name] = value
	}
	p := &postgres{config: config, origin: rand.Text()}
	pooled := config.Copy()
	pooled.DialFunc = p.sockets.track(config.DialFunc)
	if p.stop, err = p.startListening(ctx, heard); err != nil {
		return nil, err
	}
	p.db = stdlib.OpenDB(*pooled)
	p.db.SetMaxOpenConns(maxConnections)
	p.db.SetMaxIdleConns(maxConnections / 2)
	return p, nil
}

func (p *postgres) begin(ctx context.Context, write bool) (session, error) {
	if write {
		return p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
	}
	return p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

func (*postgres) retryable(err error) bool {
	// A command looks before it inserts, so a duplicate key means that another server came in between.
	const serializationFailure, deadlock, duplicateKey = "40001", "40P01", "23505"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == serializationFailure || failure.Code == deadlock || failure.Code == duplicateKey)
}

func (*postgres) unavailable(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		const connection, resources, shutdown, standby, idleTooLong = "08", "53", "57P", "25006", "25P03"
		for _, code := range []string{connection, resources, shutdown, standby, idleTooLong} {
			if strings.HasPrefix(failure.Code, code) {
				return true
			}
		}
		return false
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, socket := errors.AsType[*net.OpError](err)
	return connecting || socket || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

func (*postgres) shareLock() string { return " FOR SHARE" }

func (p *postgres) close() error {
	p.stop()
	return p.db.Close()
}

var textType, blobType = regexp.MustCompile(`\bTEXT\b`), regexp.MustCompile(`\bBLOB\b`)

// migrationLock is the advisory lock under which one server at a time changes the tables. It spells "slipway".
const migrationLock = 0x736c6970776179

// exclusively keeps servers that start together from making the same tables.
func (p *postgres) exclusively(ctx context.Context, fn func() error) error {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // the lock goes with the connection, however that ends
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1)", int64(migrationLock)); err != nil {
		return err
	}
	return fn()
}

func (p *postgres) migrate(ctx context.Context, schema Schema) error {
	names, err := fs.Glob(schema.Files, "*.sql")
	if err != nil {
		return err
	}
	translated := fstest.MapFS{}
	for _, name := range names {
		text, err := fs.ReadFile(schema.Files, name)
		if err != nil {
			return err
		}
		text = textType.ReplaceAllLiteral(text, []byte(`TEXT COLLATE "C"`))
		translated[name] = &fstest.MapFile{Data: blobType.ReplaceAllLiteral(text, []byte("BYTEA"))}
	}
	return migrate(ctx, p.db, goose.DialectPostgres, schema.Name, translated)
}
