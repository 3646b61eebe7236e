package executor_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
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
	ctx context.Context
}

// manage runs a host's manager. It beats no heart, so it looks paused to the others.
func manage(t *testing.T, db *store.DB, host string, patience time.Duration) started {
	t.Helper()
	ca, err := pki.NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	clusters, running := oneCluster{ca.Cert}, make(chan started, 1)
	gatewaytest.Go(t, executor.NewManager(executor.Config{
		DB: db, Log: slog.New(slog.DiscardHandler), Holder: reconcile.NewHolder(db, host, patience),
		Clusters: clusters, Clients: executor.NewClients(db, nil, clusters),
		Always: []executor.Task{func(ctx context.Context, e *executor.Executor) { running <- started{e, ctx} }},
	}).Run)
	select {
	case s := <-running:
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
