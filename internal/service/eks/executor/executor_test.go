package executor_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type oneCluster struct{ ca []byte }

func (oneCluster) IDs(*store.Tx) ([]string, error) { return []string{"demo"}, nil }

func (c oneCluster) Target(*store.Tx, string) (executor.Target, error) {
	return executor.Target{CA: c.ca}, nil
}

type started struct {
	*executor.Executor
	ctx  context.Context
	stop func() // returns once the manager has
}

// manage runs a host's manager. It beats no heart, so it looks paused to the others.
func manage(t *testing.T, db *store.DB, host string, patience time.Duration) started {
	t.Helper()
	ca, err := pki.NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	clusters, running := oneCluster{ca.Cert}, make(chan started, 1)
	manager := executor.NewManager(executor.Config{
		DB: db, Log: slog.New(slog.DiscardHandler), Holder: reconcile.NewHolder(db, host, patience),
		Clusters: clusters, Clients: executor.NewClients(db, nil, clusters),
		Always: []executor.Task{func(ctx context.Context, e *executor.Executor) { running <- started{Executor: e, ctx: ctx} }},
	})
	ctx, cancel := context.WithCancel(t.Context())
	var done sync.WaitGroup
	done.Go(func() { manager.Run(ctx) })
	stop := func() { cancel(); done.Wait() }
	t.Cleanup(stop)
	select {
	case s := <-running:
		s.stop = stop
		return s
	case <-time.After(time.Minute):
		t.Fatalf("%s never became the executor", host)
		return started{}
	}
}

func TestAPausedExecutorThatWakesChangesNothing(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location, reconcile.Schema)
		const report store.Setting = "report"
		write := func(s started, value string, result error) error {
			return s.Write(t.Context(), func(tx *store.Tx) error { return errors.Join(report.Set(tx, value), result) })
		}
		old := manage(t, db, "a", time.Hour)
		successor := manage(t, db, "b", time.Millisecond)

		if err := write(successor, "current", nil); err != nil {
			t.Fatal(err)
		}
		if err := write(old, "from the old epoch", nil); !errors.Is(err, reconcile.ErrFenced) || old.ctx.Err() == nil {
			t.Errorf("the old executor got %v, and its tasks %v", err, old.ctx.Err())
		}
		if err := write(successor, "for an old generation", executor.ErrOutdated); err != nil {
			t.Error(err)
		}
		lease := storetest.Load(t, db, func(tx *store.Tx) (reconcile.Lease, error) { return reconcile.GetLease(tx, "demo") })
		want := reconcile.Lease{Resource: "demo", Host: "b", Epoch: 2, Dropped: 2}
		if got := storetest.Load(t, db, report.Get); got != "current" || lease != want {
			t.Errorf("stored %q under %+v", got, lease)
		}
	})
}

func TestAnIdleExecutorFindsOutThatItWasFenced(t *testing.T) {
	db := storetest.OpenAt(t, storetest.SQLite(t), reconcile.Schema)
	old := manage(t, db, "a", time.Hour)
	successor := manage(t, db, "b", time.Millisecond)
	select {
	case <-old.ctx.Done():
	case <-time.After(time.Minute):
		t.Fatal("the old executor's tasks still run")
	}
	if err := successor.ctx.Err(); err != nil {
		t.Errorf("the successor's tasks ended: %v", err)
	}
}

func TestAShortTermDoesNotSpareTheNextHolderItsWait(t *testing.T) {
	db := storetest.OpenAt(t, storetest.SQLite(t), reconcile.Schema)
	released := func() bool {
		return storetest.Load(t, db, func(tx *store.Tx) (reconcile.Lease, error) { return reconcile.GetLease(tx, "demo") }).Released
	}
	manage(t, db, "a", time.Hour).stop()
	if !released() {
		t.Fatal("the first holder kept the lease")
	}
	manage(t, db, "a", time.Hour)
	takeover := time.Now()
	manage(t, db, "b", time.Millisecond).stop()
	if released() && time.Since(takeover) < executor.WriteTimeout {
		t.Error("the lease was released while its last holder's writes could still land")
	}
}

func TestATokenHoldsForOneClusterAndEpoch(t *testing.T) {
	secret := []byte("this cluster's")
	token := executor.Token(secret, 7)
	if epoch, ok := executor.ParseToken(secret, token); !ok || epoch != 7 {
		t.Errorf("got %d, %t", epoch, ok)
	}
	for _, forged := range []string{executor.Token([]byte("another's"), 7), strings.Replace(token, ".7.", ".8.", 1), token[:len(token)-1], executor.TokenPrefix, ""} {
		if _, ok := executor.ParseToken(secret, forged); ok {
			t.Errorf("accepted %q", forged)
		}
	}
}
