package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"regexp"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

type postgres struct{ db *sql.DB }

func openPostgres(ctx context.Context, url string) (engine, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	// A paused server must lose its row locks before it loses its leases.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "8s"
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(32)
	db.SetMaxIdleConns(8)
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return postgres{db}, nil
}

func (p postgres) begin(ctx context.Context, write bool) (session, error) {
	if write {
		return p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
	}
	return p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

func (postgres) retryable(err error) bool {
	const serializationFailure, deadlock = "40001", "40P01"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == serializationFailure || failure.Code == deadlock)
}

func (postgres) shareLock() string { return " FOR SHARE" }

func (p postgres) close() error { return p.db.Close() }

var textType, blobType = regexp.MustCompile(`\bTEXT\b`), regexp.MustCompile(`\bBLOB\b`)

func (p postgres) migrate(ctx context.Context, schema Schema) error {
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
