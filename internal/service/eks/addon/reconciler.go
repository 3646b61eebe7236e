package addon

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// sweepKey is the controller's key for retired objects. Its other keys are add-ons' names, which cannot look like it.
const sweepKey = "(retired)"

// reconciler delivers one cluster's add-ons under one epoch.
type reconciler struct {
	*executor.Executor
	clock   *clock.Clock
	roles   Associations
	cluster *apply.Cluster
	watches *watches
	stamped sync.Map // the ids of the add-ons whose objects carry this epoch
}

// Task delivers and repairs a cluster's add-ons until ctx ends. It is an executor.Task for a serving cluster.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	r := &reconciler{Executor: e, clock: s.config.Clock, roles: s.config.Associations, cluster: apply.New(e.Kube, e.Epoch)}
	controller := reconcile.New(reconcile.Config{
		Name: "addon", DB: e.DB, Log: e.Log, Reconcile: r.reconcile, Topics: []store.Topic{changedIn(e.ClusterID)},
		Keys: func(tx *store.Tx) ([]string, error) {
			names, err := namesIn(tx, e.ClusterID)
			return append(names, sweepKey), err
		},
	})
	r.watches = newWatches(e.Kube, controller.Wake)
	controller.Run(ctx)
	r.watches.running.Wait()
}

func (r *reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	if name == sweepKey {
		return 0, r.sweep(ctx)
	}
	var p pass
	err := r.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if p.addon, err = named(tx, r.ClusterID, name); err == nil {
			p.inventory, err = inventoryOf(tx, r.ClusterID)
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		r.watches.set(ctx, name, nil)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if p.wanted, err = p.addon.wanted(); err != nil {
		return 0, err
	}
	p.err = r.attempt(ctx, &p)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	now := r.clock.Now()
	v := decide(p.addon, p.outcome, now)
	if changed := !reflect.DeepEqual(v.addon, p.addon); changed || v.gone || len(p.handovers) > 0 {
		err := r.Write(ctx, func(tx *store.Tx) error { return report(tx, r.roles, p, v) })
		if err != nil || v.gone || v.addon.Step != p.addon.Step {
			return 0, err
		}
	}
	if permanent(p.err) {
		// It is in the add-on's health already, and the next change or the safety net tries again.
		return 0, nil
	}
	return p.addon.Deadline.Sub(now), p.err
}

// report stores a verdict, unless a command has overtaken the row that it was reached on.
func report(tx *store.Tx, roles Associations, p pass, v verdict) error {
	a := v.addon
	current, err := addons.Get(tx, a.ID)
	if errors.Is(err, store.ErrNotFound) || err == nil && current.Generation != a.Generation {
		return executor.ErrOutdated
	} else if err != nil {
		return err
	}
	if p.addon.Step == checking && a.Step == applying {
		// Another add-on may have claimed an object during the dry run. The next pass reports that.
		inv, err := inventoryOf(tx, a.ClusterID)
		if err = cmp.Or(err, inv.checkClaim(a.Name, p.wanted)); err != nil {
			return err
		}
	}
	for _, h := range p.handovers {
		if err := record(tx, a.ClusterID, a.Name, h.refs, h.to); err != nil {
			return err
		}
	}
	if a, err = settleRoles(tx, roles, v); err != nil {
		return err
	}
	if v.ended != "" {
		if err := eksapi.FinishUpdate(tx, v.ended, v.failure); err != nil {
			return err
		}
	}
	if !v.gone && a.Step == p.addon.Step {
		// Health alone wakes nobody: a refusal that is worded anew each time would be retried without a pause.
		return addons.Put(tx, a)
	}
	if !v.gone {
		return save(tx, a)
	}
	tx.Notify(changedIn(a.ClusterID), a.Name)
	if err := eksapi.RemoveResource(tx, a.ARN); err != nil {
		return err
	}
	return addons.Delete(tx, a.ID)
}

// sweep deletes what an earlier epoch's late create has brought back.
func (r *reconciler) sweep(ctx context.Context) error {
	inv, err := store.Load(ctx, r.DB, func(tx *store.Tx) (inventory, error) { return inventoryOf(tx, r.ClusterID) })
	if err != nil {
		return err
	}
	refs := inv.refs(func(e entry) bool { return e.Custody == retired })
	selections, err := r.selectObjects(ctx, refs, "")
	if err != nil {
		return err
	}
	r.watches.set(ctx, sweepKey, selections)
	return r.cluster.DeleteLate(ctx, refs)
}
