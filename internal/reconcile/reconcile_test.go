package reconcile_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAStuckKeyDelaysNoOtherAndEveryCauseWakesIt(t *testing.T) {
	db := storetest.Open(t)
	serviceClock, err := clock.Open(t.Context(), db, clock.Fast)
	if err != nil {
		t.Fatal(err)
	}
	calls, results := make(chan time.Time), make(chan error)
	controller := reconcile.New(reconcile.Config{
		Name: "test", DB: db, Log: slog.New(slog.DiscardHandler), Topics: []store.Topic{"own"},
		Subscriptions: []reconcile.Subscription{{Topic: "other", Key: "ours"}},
		Keys:          func(*store.Tx) ([]string, error) { return []string{"stuck", "live"}, nil },
		Reconcile: func(ctx context.Context, key string) (time.Duration, error) {
			if key == "stuck" {
				<-ctx.Done()
				return 0, nil
			}
			calls <- serviceClock.Now()
			return 0, <-results
		},
	})
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { controller.Run(ctx); close(stopped) }()
	expect := func(cause string, result error) time.Time {
		t.Helper()
		select {
		case at := <-calls:
			results <- result
			return at
		case <-time.After(30 * time.Second):
			t.Fatalf("%s did not wake the key", cause)
			return time.Time{}
		}
	}
	notify := func(topic store.Topic, key string) {
		storetest.Write(t, db, func(tx *store.Tx) error { tx.Notify(topic, key); return nil })
	}

	expect("the start", errors.New("try again"))
	expect("an error", nil)
	notify("own", "live")
	expect("its topic", nil)
	notify("other", "ours")
	expect("a subscription", nil)
	if err := serviceClock.Advance(t.Context(), 48*time.Hour); err != nil {
		t.Fatal(err)
	}
	if at := expect("the clock", nil); time.Until(at) < 47*time.Hour {
		t.Errorf("it woke before the clock had moved, at %s", at)
	}
	cancel()
	<-stopped
}

func TestALeasePassesOnOnlyAfterSilenceAndFencesItsLastHolder(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location, reconcile.Schema)
		take := func(h *reconcile.Holder, wantEpoch int64, wantClean bool) reconcile.Lease {
			t.Helper()
			lease, clean, err := h.Take(t.Context(), "cluster")
			if err != nil || lease.Epoch != wantEpoch || clean != wantClean {
				t.Fatalf("got epoch %d, clean %t, %v; want %d, %t", lease.Epoch, clean, err, wantEpoch, wantClean)
			}
			return lease
		}
		fenced := func(l reconcile.Lease) bool { return errors.Is(db.Write(t.Context(), l.Check), reconcile.ErrFenced) }

		first := take(reconcile.NewHolder(db, "a", time.Hour), 1, true)
		restarted := take(reconcile.NewHolder(db, "a", time.Hour), 2, false)
		if !fenced(first) || fenced(restarted) {
			t.Fatal("a restart must fence the earlier epoch, and only that")
		}

		if _, _, err := reconcile.NewHolder(db, "b", time.Hour).Take(t.Context(), "cluster"); !errors.Is(err, reconcile.ErrHeld) {
			t.Fatalf("taking a live host's lease: %v", err)
		}
		const duration = 50 * time.Millisecond
		other := reconcile.NewHolder(db, "b", duration)
		time.Sleep(duration)
		takenOver := take(other, 3, false)
		storetest.Write(t, db, restarted.Release)
		if !fenced(restarted) || fenced(takenOver) {
			t.Fatal("the old holder must be fenced, and must not be able to release its successor's lease")
		}

		storetest.Write(t, db, takenOver.Release)
		if !fenced(takenOver) {
			t.Fatal("a released lease still passes its check")
		}
		take(reconcile.NewHolder(db, "c", time.Hour), 4, true)
	})
}

func TestAnOutageOfTheDatabaseCountsAgainstNobody(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location, reconcile.Schema)
		a, b := reconcile.NewHolder(db, "a", time.Hour), reconcile.NewHolder(db, "b", time.Hour)
		take := func(h *reconcile.Holder) error {
			_, _, err := h.Take(t.Context(), "cluster")
			return err
		}
		pass := func(d time.Duration) {
			storetest.Write(t, db, func(tx *store.Tx) error {
				return tx.Exec("UPDATE heartbeats SET beat_at = beat_at - $1, steady_since = steady_since - $1", d.Microseconds())
			})
		}
		storetest.Write(t, db, b.BeatOnce)
		if err := take(a); err != nil {
			t.Fatal(err)
		}
		pass(24 * time.Hour)
		for range 3 {
			storetest.Write(t, db, b.BeatOnce)
			if err := take(b); !errors.Is(err, reconcile.ErrHeld) {
				t.Fatalf("the first host to come back took the other's lease: %v", err)
			}
			pass(25 * time.Minute)
		}
		if err := take(b); err != nil {
			t.Errorf("after a whole lease of its own steady beats: %v", err)
		}
	})
}
