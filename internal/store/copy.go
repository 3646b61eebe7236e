package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Copy puts every row of some SQLite databases into a PostgreSQL database that was opened with all
// their schemas, replacing what those tables held. It is one transaction, and returns the number of rows.
func Copy(ctx context.Context, to *DB, from ...*DB) (rows int64, err error) {
	target, ok := to.engine.(*postgres)
	if !ok || slices.ContainsFunc(from, (*DB).Shared) {
		return 0, errors.New("only SQLite can be copied, and only to PostgreSQL")
	}
	conn, err := pgx.ConnectConfig(ctx, target.config)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx) //nolint:errcheck // the commit has been answered by then
	err = pgx.BeginFunc(ctx, conn, func(into pgx.Tx) error {
		if _, err := into.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
			return err
		}
		// The first database goes last, so that its settings are the ones that stay.
		for _, db := range slices.Backward(from) {
			n, err := Load(ctx, db, func(tx *Tx) (int64, error) { return copyTables(tx, into) })
			if rows += n; err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}

func copyTables(tx *Tx, into pgx.Tx) (rows int64, err error) {
	tables, err := parentsFirst(tx)
	if err != nil {
		return 0, err
	}
	quoted := make([]string, len(tables))
	for i, table := range tables {
		quoted[i] = pgx.Identifier{table}.Sanitize()
	}
	if _, err := into.Exec(tx.ctx, "TRUNCATE "+strings.Join(quoted, ", ")); err != nil {
		return 0, err
	}
	for _, table := range tables {
		n, err := copyTable(tx, into, table)
		if err != nil {
			return 0, fmt.Errorf("copying %s: %w", table, err)
		}
		rows += n
	}
	return rows, nil
}

// parentsFirst lists the tables, apart from the migrations' own, each after those that it refers to.
func parentsFirst(tx *Tx) (ordered []string, err error) {
	tables, err := Values[string](tx, `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'schema_*' ORDER BY name`)
	seen := map[string]bool{}
	var visit func([]string)
	visit = func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				parents, failure := Values[string](tx, `SELECT "table" FROM pragma_foreign_key_list($1)`, name)
				visit(parents)
				ordered, err = append(ordered, name), errors.Join(err, failure)
			}
		}
	}
	visit(tables)
	return ordered, err
}

func copyTable(tx *Tx, into pgx.Tx, table string) (int64, error) {
	rows, err := tx.session.QueryContext(tx.ctx, "SELECT * FROM "+pgx.Identifier{table}.Sanitize())
	if err != nil {
		return 0, err
	}
	defer rows.Close() //nolint:errcheck // rows.Err reports it
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name()
	}
	return into.CopyFrom(tx.ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return scanForPostgres(rows, columns)
	}))
}

func scanForPostgres(rows *sql.Rows, columns []*sql.ColumnType) ([]any, error) {
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	err := rows.Scan(targets...)
	for i, value := range values {
		switch value := value.(type) {
		case int64:
			if columns[i].DatabaseTypeName() == "BOOLEAN" {
				values[i] = value != 0
			}
		case []byte:
			values[i] = append([]byte{}, value...) // an empty one must not become NULL
		}
	}
	return values, err
}
