package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"sync"
)

// The memory that remembered answers may take, each and together.
const (
	maxAnswerBytes = 32 << 10
	maxMemoryBytes = 1 << 20
)

var errOvertaken = errors.New("a commit came between two queries")

// Recall is Read for a hot path. A query that has been answered since the last commit gets the same answer
// without the database, so the result is just as current. It may run fn twice, as Write may.
// With PostgreSQL, where other servers commit too, it is Read.
func (db *DB) Recall(ctx context.Context, fn func(*Tx) error) error {
	if db.Shared() {
		return db.Read(ctx, fn)
	}
	r := &recollection{db: db, version: db.memory.current()}
	err := db.complete(&Tx{ctx: ctx, db: db, session: r}, fn)
	if r.overtaken {
		return db.Read(ctx, fn)
	}
	return err
}

// Recalled is Load through Recall.
func Recalled[T any](ctx context.Context, db *DB, fn func(*Tx) (T, error)) (result T, _ error) {
	err := db.Recall(ctx, func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

// memory holds the answers to queries since the last commit.
type memory struct {
	mu         sync.RWMutex
	version    int64 // rises when a commit begins, and when it ends
	committing int
	answers    map[question][]row
	bytes      int
}

// unsettled is the version during a commit, when a query may see either side of it.
const unsettled = -1

type question struct{ query, args string }

// row is the columns as the driver gave them.
type row []any

func (r row) Scan(targets ...any) error {
	for i, target := range targets {
		if err := target.(sql.Scanner).Scan(r[i]); err != nil {
			return fmt.Errorf("column %d: %w", i, err)
		}
	}
	return nil
}

func (r row) size() (bytes int) {
	for _, column := range r {
		text, _ := column.(string)
		blob, _ := column.([]byte)
		bytes += 32 + len(text) + len(blob)
	}
	return bytes
}

func (m *memory) current() int64 {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.committing > 0 {
		return unsettled
	}
	return m.version
}

// forgetDuring runs a commit.
func (m *memory) forgetDuring(commit func() error) error {
	m.advance(1)
	defer m.advance(-1)
	return commit()
}

func (m *memory) advance(committing int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.version++
	m.committing += committing
	m.answers, m.bytes = nil, 0
}

func (m *memory) get(version int64, q question) (answer []row, known bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	answer, known = m.answers[q]
	return answer, known && version == m.version
}

func (m *memory) put(version int64, q question, answer []row, bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if version != m.version || m.bytes+bytes > maxMemoryBytes {
		return
	}
	if m.answers == nil {
		m.answers = map[question][]row{}
	}
	m.answers[q], m.bytes = answer, m.bytes+bytes
}

// recollection is a session that begins only when memory has no answer.
type recollection struct {
	db      *DB
	version int64
	live    session // nil until then

	// unconfirmed is set while answers have come from memory, and no snapshot is known to agree with them.
	unconfirmed, hasSnapshot, overtaken bool
}

func (r *recollection) each(ctx context.Context, query string, args []any, scan func(scanner) error) error {
	q := question{query, spell(args)}
	if answer, known := r.db.memory.get(r.version, q); known {
		r.unconfirmed = !r.hasSnapshot
		for _, columns := range answer {
			if err := scan(columns); err != nil {
				return err
			}
		}
		return nil
	}
	var answer []row
	bytes := 64 + len(q.args)
	err := eachRow(ctx, r, query, args, func(rows *sql.Rows) error {
		if bytes > maxAnswerBytes {
			return scan(rows)
		}
		columns, err := rawRow(rows)
		if err != nil {
			return err
		}
		answer, bytes = append(answer, columns), bytes+columns.size()
		return scan(columns)
	})
	if r.unconfirmed && r.db.memory.current() != r.version {
		r.overtaken = true
		return errOvertaken
	}
	if err != nil {
		return err
	}
	r.unconfirmed, r.hasSnapshot = false, true
	if bytes <= maxAnswerBytes {
		r.db.memory.put(r.version, q, answer, bytes)
	}
	return nil
}

// spell writes encoded arguments so that different ones differ.
func spell(args []any) string {
	text := make([]byte, 0, 128)
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			text = append(append(append(text, '"'), arg...), 0) // text holds no NUL
		case int64:
			text = append(strconv.AppendInt(text, arg, 10), 0)
		default:
			text = fmt.Appendf(text, "%v\x00", arg)
		}
	}
	return string(text)
}

func rawRow(rows *sql.Rows) (row, error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	columns, targets := make(row, len(names)), make([]any, len(names))
	for i := range columns {
		targets[i] = &columns[i]
	}
	return columns, rows.Scan(targets...)
}

func (r *recollection) begin(ctx context.Context) (err error) {
	if r.live == nil {
		r.live, err = r.db.engine.begin(ctx, false)
	}
	return err
}

func (r *recollection) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	return r.live.ExecContext(ctx, query, args...)
}

func (r *recollection) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	return r.live.QueryContext(ctx, query, args...)
}

// Commit leaves the end to Rollback, which follows it: there is nothing to keep.
func (*recollection) Commit() error { return nil }

func (r *recollection) Rollback() error {
	if r.live == nil {
		return nil
	}
	return r.live.Rollback()
}
