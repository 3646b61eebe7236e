// Package storetest opens throwaway databases. Its users run under package testenv.
package storetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Open returns an empty database that is closed when the test ends. It is SQLite,
// or PostgreSQL if SLIPWAYTEST_ENGINE is "postgres".
func Open(t testing.TB, schemas ...store.Schema) *store.DB {
	t.Helper()
	if os.Getenv("SLIPWAYTEST_ENGINE") == "postgres" {
		return OpenAt(t, Postgres(t), schemas...)
	}
	return OpenAt(t, SQLite(t), schemas...)
}

// OpenAt opens the database at a location, and closes it when the test ends.
func OpenAt(t testing.TB, location string, schemas ...store.Schema) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), location, schemas...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

// SQLite returns the location of an empty SQLite database.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "state.db") }

// OnBothEngines runs a test once for each engine, with the location of an empty database.
func OnBothEngines(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Write runs a transaction that must succeed.
func Write(t testing.TB, db *store.DB, fn func(*store.Tx) error) {
	t.Helper()
	if err := db.Write(t.Context(), fn); err != nil {
		t.Fatal(err)
	}
}

// Load returns the result of a read that must succeed.
func Load[T any](t testing.TB, db *store.DB, fn func(*store.Tx) (T, error)) T {
	t.Helper()
	result, err := store.Load(t.Context(), db, fn)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
