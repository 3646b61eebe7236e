package store_test

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type thing struct {
	Name     string            `db:"name"`
	Count    int               `db:"count"`
	Enabled  bool              `db:"enabled"`
	Optional *bool             `db:"optional"`
	At       time.Time         `db:"at"`
	Address  netip.Addr        `db:"address"`
	Data     []byte            `db:"data"`
	Tags     map[string]string `db:"tags"`
}

var (
	things = store.NewTable[thing]("things", "name")
	first  = &fstest.MapFile{Data: []byte(`-- +goose Up
CREATE TABLE things (name TEXT PRIMARY KEY, count BIGINT NOT NULL, enabled BOOLEAN NOT NULL, optional BOOLEAN,
  at BIGINT NOT NULL, address TEXT NOT NULL, data BLOB NOT NULL, tags TEXT NOT NULL);`)}
	schema = store.Schema{Name: "things", Files: fstest.MapFS{"001_things.sql": first}}
)

func onBothEngines(t *testing.T, test func(*testing.T, *store.DB)) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) { test(t, storetest.OpenAt(t, location, schema)) })
}

func names(t *testing.T, db *store.DB) string {
	return strings.Join(storetest.Load(t, db, func(tx *store.Tx) ([]string, error) {
		return store.Values[string](tx, "SELECT name FROM things ORDER BY name")
	}), " ")
}

func TestRowsComeBackAsTheyWereStored(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		full := thing{
			Name: "it's $1; --", Count: -1 << 40, Enabled: true, Optional: new(false), At: time.UnixMicro(1234567890123456).UTC(),
			Address: netip.MustParseAddr("10.0.0.1"), Data: []byte{0, 255}, Tags: map[string]string{"ключ": `"`},
		}
		for _, want := range []thing{full, {Name: "zero"}} {
			storetest.Write(t, db, func(tx *store.Tx) error { return things.Put(tx, thing{Name: want.Name, Count: 7}) })
			storetest.Write(t, db, func(tx *store.Tx) error { return things.Put(tx, want) })
			got := storetest.Load(t, db, func(tx *store.Tx) (thing, error) { return things.Get(tx, want.Name) })
			if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}), cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		for name, c := range map[string]struct {
			do   func(*store.Tx) error
			want error
		}{
			"update of nothing": {func(tx *store.Tx) error { return things.Update(tx, thing{Name: "absent"}) }, store.ErrNotFound},
			"NUL":               {func(tx *store.Tx) error { return things.Insert(tx, thing{Name: "a\x00"}) }, store.ErrBadText},
			"broken UTF-8":      {func(tx *store.Tx) error { return things.Insert(tx, thing{Name: "\xff"}) }, store.ErrBadText},
		} {
			if err := db.Write(t.Context(), c.do); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		}
		if err := db.Read(t.Context(), func(tx *store.Tx) error { return things.Insert(tx, thing{Name: "a"}) }); err == nil {
			t.Error("a read wrote a row")
		}
	})
}

func TestTextSortsByBytes(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		for _, name := range []string{"a", "B", "_", "é", "Z"} {
			storetest.Write(t, db, func(tx *store.Tx) error { return things.Insert(tx, thing{Name: name}) })
		}
		if got := names(t, db); got != "B Z _ a é" {
			t.Errorf("order is %s", got)
		}
	})
}

func TestOnlyWhatCommitsIsStoredAndAnnounced(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		var heard []string
		cancel := db.Subscribe("things", func(key string) { heard = append(heard, key) })
		add := func(tx *store.Tx, name string) error {
			tx.Notify("things", name)
			return things.Insert(tx, thing{Name: name})
		}
		refused := errors.New("refused")
		if err := db.Write(t.Context(), func(tx *store.Tx) error { return errors.Join(add(tx, "lost"), refused) }); !errors.Is(err, refused) {
			t.Fatal(err)
		}
		storetest.Write(t, db, func(tx *store.Tx) error {
			if err := add(tx, "before"); err != nil {
				return err
			}
			// The duplicate fails in the engine, which on PostgreSQL would spoil the whole transaction.
			if tx.Savepoint(func() error { return errors.Join(add(tx, "undone"), add(tx, "before")) }) == nil {
				t.Error("a duplicate key was accepted")
			}
			return tx.Savepoint(func() error { return add(tx, "kept") })
		})
		cancel()
		storetest.Write(t, db, func(tx *store.Tx) error { return add(tx, "unheard") })
		if got := names(t, db); got != "before kept unheard" {
			t.Errorf("stored %s", got)
		}
		if got := strings.Join(heard, " "); got != "before kept" {
			t.Errorf("heard %s", got)
		}
	})
}

func TestRacingWritersCannotPassALimitThatEachCounted(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		var writers sync.WaitGroup
		for _, name := range strings.Split("abcdefghijkl", "") {
			writers.Go(func() {
				err := db.Write(t.Context(), func(tx *store.Tx) error {
					if n, err := things.Count(tx, ""); err != nil || n == 5 {
						return err
					}
					return things.Insert(tx, thing{Name: name})
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if got := names(t, db); len(strings.Fields(got)) != 5 {
			t.Errorf("stored %s, want five rows", got)
		}
	})
}

func TestAReadDoesNotWaitForAWriter(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		storetest.Write(t, db, func(tx *store.Tx) error {
			err := things.Insert(tx, thing{Name: "uncommitted"})
			if got := names(t, db); got != "" {
				t.Errorf("the read saw %s", got)
			}
			return err
		})
	})
}

func TestACancelledWriteLeavesTheStoreUsable(t *testing.T) {
	onBothEngines(t, func(t *testing.T, db *store.DB) {
		ctx, cancel := context.WithCancel(t.Context())
		err := db.Write(ctx, func(tx *store.Tx) error {
			err := things.Insert(tx, thing{Name: "first"})
			cancel()
			return errors.Join(err, things.Insert(tx, thing{Name: "second"}))
		})
		if err == nil {
			t.Error("the cancelled write succeeded")
		}
		storetest.Write(t, db, func(tx *store.Tx) error { return things.Insert(tx, thing{Name: "later"}) })
		if got := names(t, db); got != "later" {
			t.Errorf("stored %s", got)
		}
	})
}

func TestMigrationsKeepRowsAndAnOlderProgramRefusesThem(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		storetest.Write(t, storetest.OpenAt(t, location, schema), func(tx *store.Tx) error { return things.Insert(tx, thing{Name: "old"}) })
		newer := store.Schema{Name: schema.Name, Files: fstest.MapFS{
			"001_things.sql": first,
			"002_colour.sql": {Data: []byte("-- +goose Up\nALTER TABLE things ADD COLUMN colour TEXT NOT NULL DEFAULT 'red';")},
		}}
		colour := storetest.Load(t, storetest.OpenAt(t, location, newer), func(tx *store.Tx) (string, error) {
			return store.Value[string](tx, "SELECT colour FROM things WHERE name = $1", "old")
		})
		if colour != "red" {
			t.Errorf("colour is %q", colour)
		}
		if _, err := store.Open(t.Context(), location, schema); err == nil || !strings.Contains(err.Error(), "a newer Slipway") {
			t.Errorf("got %v", err)
		}
	})
}

func TestSQLiteFilesArePrivateWhateverTheirPath(t *testing.T) {
	path := t.TempDir() + "/a b?c#d%20.db"
	storetest.OpenAt(t, path, schema)
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}
