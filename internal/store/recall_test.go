package store_test

import (
	"sync"
	"testing"

	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

const left, right store.Setting = "left", "right"

func setBoth(t *testing.T, db *store.DB, value string) {
	storetest.Write(t, db, func(tx *store.Tx) error {
		if err := left.Set(tx, value); err != nil {
			return err
		}
		return right.Set(tx, value)
	})
}

// recallBoth calls between after the first of its two queries.
func recallBoth(t *testing.T, db *store.DB, between func()) (l, r string) {
	err := db.Recall(t.Context(), func(tx *store.Tx) (err error) {
		if l, err = left.Get(tx); err != nil {
			return err
		}
		between()
		r, err = right.Get(tx)
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return l, r
}

func TestRecallSeesEveryCommitAndOneSnapshot(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location)
		for _, remembered := range []bool{false, true} {
			setBoth(t, db, "old")
			if remembered {
				recallBoth(t, db, func() {})
			}
			if l, r := recallBoth(t, db, sync.OnceFunc(func() { setBoth(t, db, "new") })); l != r {
				t.Errorf("remembered %v: one read saw both %q and %q", remembered, l, r)
			}
			if l, r := recallBoth(t, db, func() {}); l != "new" || r != "new" {
				t.Errorf("remembered %v: after the commit, got %q and %q", remembered, l, r)
			}
		}
	})
}

func TestRecallKeepsUpWithAWriter(t *testing.T) {
	db := storetest.OpenAt(t, storetest.SQLite(t))
	done := make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	for range 3 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				if l, r := recallBoth(t, db, func() {}); l != r {
					t.Errorf("one read saw both %q and %q", l, r)
					return
				}
			}
		})
	}
	for _, value := range "abcdefghijklmnopqrstuvwxyz" {
		setBoth(t, db, string(value))
		if l, _ := recallBoth(t, db, func() {}); l != string(value) {
			t.Fatalf("after writing %q, got %q", value, l)
		}
	}
}

func TestRecallAnswersARepeatedQueryFromMemory(t *testing.T) {
	db := storetest.OpenAt(t, storetest.SQLite(t))
	draw := func(arg any) (n int64) {
		if err := db.Recall(t.Context(), func(tx *store.Tx) (err error) {
			n, err = store.Value[int64](tx, "SELECT random() WHERE $1 IS NOT NULL", arg)
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return n
	}
	if first, other, again := draw(1), draw("1"), draw(1); first != again || first == other {
		t.Errorf("got %d and %d for the same argument, and %d for another", first, again, other)
	}
}

func TestReadsNestDeeperThanThePoolKeeps(t *testing.T) {
	db := storetest.OpenAt(t, storetest.SQLite(t))
	setBoth(t, db, "deep")
	var descend func(depth int) (string, error)
	descend = func(depth int) (string, error) {
		return store.Load(t.Context(), db, func(tx *store.Tx) (string, error) {
			if depth == 0 {
				return left.Get(tx)
			}
			return descend(depth - 1)
		})
	}
	if got, err := descend(20); got != "deep" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
