package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/etcd"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// refusalRetry paces membership changes. etcd refuses them until its peers have been connected for five seconds.
const refusalRetry = 200 * time.Millisecond

// orders applies each order for a machine of this host at most once.
type orders struct {
	agent      *Agent
	db         *store.DB
	controller *reconcile.Controller
}

func newOrders(a *Agent) *orders {
	o := &orders{agent: a, db: a.config.DB}
	o.controller = reconcile.New(reconcile.Config{
		Name: "orders", DB: o.db, Log: a.config.Log,
		Keys: fleet.OpenOrders, Reconcile: o.reconcile, Topics: []store.Topic{fleet.OrderWanted},
	})
	return o
}

func (o *orders) reconcile(ctx context.Context, id string) (time.Duration, error) {
	err := o.take(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil // its issuer has given it up
	}
	return 0, err
}

func (o *orders) take(ctx context.Context, id string) error {
	order, err := store.Load(ctx, o.db, func(tx *store.Tx) (fleet.Order, error) { return fleet.GetOrder(tx, id) })
	if err != nil {
		return err
	}
	if here, err := o.agent.driver.List(); err != nil || !slices.Contains(here, order.MachineID) {
		return err
	}
	if order.State != fleet.OrderPending {
		// A claim that this call did not make is left from a crash. Its issuer decides whether to try again.
		return o.report(ctx, order, errors.New("the host was interrupted while it applied the order"))
	}
	attempt, cancel := context.WithTimeout(ctx, order.Kind.Timeout())
	defer cancel()
	var lease reconcile.Lease
	var target wish
	err = o.db.Write(ctx, func(tx *store.Tx) (err error) {
		if lease, err = reconcile.GetLease(tx, order.Owner); err != nil {
			return err
		}
		if target, err = readWish(tx, o.agent.config.Host.Name, order.MachineID); err != nil {
			return err
		}
		return fleet.ClaimOrder(tx, id)
	})
	if err != nil {
		return err
	}
	if lease.Epoch != order.Epoch {
		return o.report(ctx, order, reconcile.ErrFenced)
	}
	return o.report(ctx, order, o.apply(attempt, order, target))
}

func (o *orders) report(ctx context.Context, order fleet.Order, outcome error) error {
	var problem string
	if outcome != nil {
		problem = storable(outcome)
	}
	return o.db.Write(ctx, func(tx *store.Tx) error { return fleet.ReportOrder(tx, order, problem) })
}

func (o *orders) apply(ctx context.Context, order fleet.Order, target wish) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch order.Kind {
	case fleet.RestartMachine:
		if err := o.agent.driver.Kill(ctx, target.ID); !errors.Is(err, machine.ErrNotRunning) {
			return err
		}
		return nil // it is about to boot as it is
	case fleet.AddLearner:
		return o.changeMembership(ctx, order, target, (*etcd.Client).AddLearner)
	case fleet.PromoteLearner:
		return o.changeMembership(ctx, order, target, (*etcd.Client).Promote)
	case fleet.RemovePeer:
		return o.changeMembership(ctx, order, target, (*etcd.Client).Remove)
	case fleet.SaveSnapshot, fleet.SalvageSnapshot:
		return o.save(ctx, order, target)
	case fleet.RestoreSnapshot:
		return o.restore(ctx, order, target)
	}
	return fmt.Errorf("this host does not know orders of the kind %q", order.Kind)
}

func (o *orders) changeMembership(ctx context.Context, order fleet.Order, via wish, change func(*etcd.Client, context.Context, string) error) error {
	client, err := o.etcdOf(via)
	if err != nil {
		return err
	}
	for {
		err := change(client, ctx, fleet.EtcdPeerURL(order.Peer))
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(refusalRetry):
		}
	}
}

func (o *orders) etcdOf(w wish) (*etcd.Client, error) {
	files := map[string][]byte{}
	for _, f := range w.spec.Files {
		files[f.Path] = f.Content
	}
	return etcd.NewClient(files[fleet.EtcdCAPath], files[fleet.EtcdCertPath], files[fleet.EtcdKeyPath], func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return o.agent.Dial(ctx, w.Network, netip.AddrPortFrom(w.Address, fleet.EtcdClientPort))
	})
}
