package store

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Table maps the struct T to a table. A field tagged `db:"name"` is a column, and the
// fields of an embedded struct without a tag are T's own.
//
//	integers, time.Time, time.Duration   BIGINT; a time is in microseconds, and the zero time is 0
//	strings, encoding.TextMarshaler      TEXT
//	bool                                 BOOLEAN
//	[]byte                               BLOB
//	plain lists and maps                 TEXT holding JSON
//	a pointer to one of these            the same, or NULL
type Table[T any] struct {
	name    string
	fields  [][]int // the index path of each column's field
	byKey   string  // a WHERE clause that takes the key's columns as arguments
	selects string
	insert  string
	update  string
	upsert  string
}

// NewTable describes a table whose primary key is the given columns.
func NewTable[T any](name string, key ...string) *Table[T] {
	t := &Table[T]{name: name}
	var columns, marks, sets, matches []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		column := f.Tag.Get("db")
		if column == "" {
			continue
		}
		t.fields = append(t.fields, f.Index)
		mark := fmt.Sprintf("$%d", len(t.fields))
		columns, marks = append(columns, column), append(marks, mark)
		if slices.Contains(key, column) {
			matches = append(matches, column+" = "+mark)
		} else {
			sets = append(sets, column+" = "+mark)
		}
	}
	if len(sets) == 0 {
		sets = matches
	}
	byKey := make([]string, len(key))
	for i, column := range key {
		byKey[i] = fmt.Sprintf("%s = $%d", column, i+1)
	}
	list := func(s []string) string { return strings.Join(s, ", ") }
	t.byKey = "WHERE " + strings.Join(byKey, " AND ")
	t.selects = "SELECT " + list(columns) + " FROM " + name + " "
	t.insert = "INSERT INTO " + name + " (" + list(columns) + ") VALUES (" + list(marks) + ")"
	t.update = "UPDATE " + name + " SET " + list(sets) + " WHERE " + strings.Join(matches, " AND ")
	t.upsert = t.insert + " ON CONFLICT (" + list(key) + ") DO UPDATE SET " + list(sets)
	return t
}

// Insert adds a row.
func (t *Table[T]) Insert(tx *Tx, row T) error { return tx.Exec(t.insert, t.values(row)...) }

// Update overwrites the row with the same key, or returns ErrNotFound.
func (t *Table[T]) Update(tx *Tx, row T) error { return tx.ExecOne(t.update, t.values(row)...) }

// Put adds a row, or overwrites the one with the same key.
func (t *Table[T]) Put(tx *Tx, row T) error { return tx.Exec(t.upsert, t.values(row)...) }

// Get returns the row with this key, or ErrNotFound.
func (t *Table[T]) Get(tx *Tx, key ...any) (T, error) { return t.One(tx, t.byKey, key...) }

// Delete removes the row with this key, if there is one.
func (t *Table[T]) Delete(tx *Tx, key ...any) error { return t.DeleteAll(tx, t.byKey, key...) }

// One returns the first row that the clauses select, or ErrNotFound.
func (t *Table[T]) One(tx *Tx, clauses string, args ...any) (T, error) {
	return first(t.All(tx, clauses, args...))
}

// All returns the rows that the clauses select, as in "WHERE vpc_id = $1 ORDER BY id".
func (t *Table[T]) All(tx *Tx, clauses string, args ...any) ([]T, error) {
	var all []T
	targets := make([]any, len(t.fields))
	err := tx.each(t.selects+clauses, args, func(rows scanner) error {
		var row T
		v := reflect.ValueOf(&row).Elem()
		for i, path := range t.fields {
			targets[i] = field{v.FieldByIndex(path)}
		}
		err := rows.Scan(targets...)
		all = append(all, row)
		return err
	})
	return all, err
}

// Count returns the number of rows that a WHERE clause selects.
func (t *Table[T]) Count(tx *Tx, where string, args ...any) (int, error) {
	return Value[int](tx, "SELECT COUNT(*) FROM "+t.name+" "+where, args...)
}

// SurelyFewerThan reports whether the table is known to have fewer than n rows, without counting them.
// Only SQLite can tell, by the numbers that it gives rows.
func (t *Table[T]) SurelyFewerThan(tx *Tx, n int) (bool, error) {
	if tx.db.Shared() {
		return false, nil
	}
	highest, err := Value[int](tx, "SELECT MAX(rowid) FROM "+t.name)
	return highest < n, err
}

// DeleteAll removes the rows that a WHERE clause selects.
func (t *Table[T]) DeleteAll(tx *Tx, where string, args ...any) error {
	return tx.Exec("DELETE FROM "+t.name+" "+where, args...)
}

func (t *Table[T]) values(row T) []any {
	v, values := reflect.ValueOf(row), make([]any, len(t.fields))
	for i, path := range t.fields {
		values[i] = v.FieldByIndex(path).Interface()
	}
	return values
}
