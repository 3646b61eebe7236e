package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// The child sorts before its parent, so a copy in the order of names would fail.
var familySchema = store.Schema{Name: "family", Files: fstest.MapFS{"001_family.sql": {Data: []byte(`-- +goose Up
CREATE TABLE parents (id TEXT PRIMARY KEY);
CREATE TABLE children (id TEXT PRIMARY KEY, parent TEXT NOT NULL REFERENCES parents (id), grown BOOLEAN NOT NULL, photo BLOB NOT NULL, age BIGINT);
CREATE VIEW adults AS SELECT id FROM children WHERE grown;
INSERT INTO parents (id) VALUES ('seeded');
`)}}}

type child struct {
	ID     string `db:"id"`
	Parent string `db:"parent"`
	Grown  bool   `db:"grown"`
	Photo  []byte `db:"photo"`
	Age    *int64 `db:"age"`
}

var children = store.NewTable[child]("children", "id")

func TestCopyKeepsEveryValue(t *testing.T) {
	from, to := storetest.OpenAt(t, storetest.SQLite(t), familySchema), storetest.OpenAt(t, storetest.Postgres(t), familySchema)
	want := []child{{"a", "seeded", true, []byte{0, 255}, new(int64(1 << 40))}, {"b 'é\n", "seeded", false, []byte{}, nil}}
	storetest.Write(t, from, func(tx *store.Tx) error {
		return errors.Join(children.Insert(tx, want[0]), children.Insert(tx, want[1]))
	})
	if rows, err := store.Copy(t.Context(), to, from); err != nil || rows != 3 {
		t.Fatalf("copied %d rows: %v", rows, err)
	}
	got := storetest.Load(t, to, func(tx *store.Tx) ([]child, error) { return children.All(tx, "ORDER BY id") })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestServersThatStartTogetherMakeTheTablesOnce(t *testing.T) {
	location := storetest.Postgres(t)
	var starting sync.WaitGroup
	for range 4 {
		starting.Go(func() {
			db, err := store.Open(t.Context(), location, familySchema)
			if err == nil {
				err = db.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
}

func TestAnotherServerHearsOfCommitsAndOfWhatItMissed(t *testing.T) {
	location := storetest.Postgres(t)
	here, there := storetest.OpenAt(t, location), storetest.OpenAt(t, location)
	heard := make(chan string, 10)
	for _, topic := range []store.Topic{"news", store.Missed} {
		there.Subscribe(topic, func(key string) { heard <- fmt.Sprint(topic, ":", key) })
	}
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-heard:
			if got != want {
				t.Fatalf("heard %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("never heard %q", want)
		}
	}
	notify := func(db *store.DB, key string, outcome error) {
		t.Helper()
		if err := db.Write(t.Context(), func(tx *store.Tx) error { tx.Notify("news", key); return outcome }); !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	notify(there, "its own, once", nil)
	notify(here, "rolled back", errors.New("no"))
	notify(here, `it's "here"`, nil)
	expect("news:its own, once")
	expect(`news:it's "here"`)
	notify(here, strings.Repeat("long", 3000), nil)
	expect("missed:")

	err := here.Write(t.Context(), func(tx *store.Tx) error {
		return tx.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() ORDER BY pid = pg_backend_pid()")
	})
	if !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a transaction whose connection was ended got %v", err)
	}
	expect("missed:")
}
