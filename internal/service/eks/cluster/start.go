package cluster

import (
	"context"
	"net/netip"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
)

// ahead is what the server has at hand to shorten the next creation.
type ahead struct {
	keys  keyStock
	roles roleStock
}

// useIdleStart works on an API server that takes writes and is not ready yet. It reports whether the controller
// manager has just begun, which it does only once the API server is ready. What fails here, finishStart repeats.
func (r *reconciler) useIdleStart(ctx context.Context, cl Cluster, p plane) bool {
	var headStart sync.WaitGroup
	if !r.startedCold {
		r.startedCold = true
		headStart.Go(func() {
			if err := controlplane.HeadStart(ctx, r.executor.Kube, r.ahead.roles.of(ctx, cl.Version)); err != nil {
				r.executor.Log.Debug("the control plane makes some of its own objects", "error", err)
			}
		})
	}
	err := r.bootstrap(ctx, cl, p)
	headStart.Wait()
	if err != nil || cl.Replicated() || r.takesPods {
		return false
	}
	r.takesPods = controlplane.TakesPods(ctx, r.executor.Kube) == nil
	return r.takesPods
}

// bootstrap makes a cluster's first objects.
func (r *reconciler) bootstrap(ctx context.Context, cl Cluster, p plane) error {
	if r.bootstrapped {
		return nil
	}
	var addresses []netip.Addr
	for _, m := range p.members {
		addresses = append(addresses, m.Address)
	}
	var group errgroup.Group
	group.Go(func() error { return controlplane.Bootstrap(ctx, r.executor.Kube, addresses) })
	for _, h := range r.Hooks {
		if h.Bootstrap != nil {
			group.Go(func() error { return h.Bootstrap(ctx, r.executor, cl) })
		}
	}
	err := group.Wait()
	r.bootstrapped = err == nil
	return err
}

// finishStart says why a cluster whose API server is ready cannot be used yet, or returns nil.
func (r *reconciler) finishStart(ctx context.Context, cl Cluster, p plane, seen *observation) error {
	if err := r.bootstrap(ctx, cl, p); err != nil {
		return err
	}
	if err := controlplane.TakesPods(ctx, r.executor.Kube); err != nil {
		return err
	}
	if r.founded && r.ahead.roles.of(ctx, cl.Version) == nil {
		roles, err := controlplane.ReadDefaultRoles(ctx, r.executor.Kube)
		if err != nil {
			return err
		}
		if err := r.ahead.roles.keep(ctx, cl.Version, roles); err != nil {
			r.executor.Log.Warn("the next server's first cluster will start more slowly", "error", err)
		}
	}
	if cl.Replicated() {
		return nil
	}
	// A spare takes up the certificate for its cluster's names as it runs.
	conn, err := r.Hosts.Dial(ctx, cl.VPCID, p.members[0].API())
	if err == nil {
		err = controlplane.Presents(ctx, conn, cl.CACertificate, cl.InternalHost())
	}
	if err == nil {
		seen.programs, err = r.Hosts.Programs(ctx, seen.member) // some have started during the wait
	}
	return err
}
