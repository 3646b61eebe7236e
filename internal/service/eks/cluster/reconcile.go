package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Nothing announces that an API server has become ready or has stopped answering, so it is polled.
const (
	startingPoll  = 40 * time.Millisecond
	unhealthyPoll = 500 * time.Millisecond
	healthyPoll   = 15 * time.Second
)

// reconciler is one executor's work on its cluster.
type reconciler struct {
	Config
	executor *executor.Executor
	began    time.Time // by the service clock
	// bootstrapped only spares repeats; after a restart the bootstrap simply runs again.
	bootstrapped bool
}

// Task drives a cluster from its creation to the end of its deletion.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	r := &reconciler{Config: s.config, executor: e, began: s.config.Calls.Now()}
	reconcile.New(reconcile.Config{
		Name: "cluster", DB: e.DB, Log: e.Log, Reconcile: r.reconcile,
		Keys:          func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Subscriptions: []reconcile.Subscription{{Topic: Changed, Key: e.ClusterID}, {Topic: fleet.OwnerReported, Key: e.ClusterID}},
	}).Run(ctx)
}

func (r *reconciler) reconcile(ctx context.Context, id string) (time.Duration, error) {
	var cl Cluster
	var all []Member
	err := r.executor.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if cl, err = Get(tx, id); err == nil {
			all, err = Members(tx, id)
		}
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound) || cl.Status == Failed:
		return 0, nil
	case err != nil:
		return 0, err
	case cl.Status == Deleting:
		return r.tearDown(ctx, cl)
	case len(all) == 0:
		return 0, r.addMember(ctx, cl)
	case cl.Status == Creating:
		return r.create(ctx, cl, all[0])
	case cl.Status == Updating:
		return r.followUpdate(ctx, cl, all[0])
	default:
		return r.watchHealth(ctx, cl, all[0])
	}
}

// report changes the cluster's row, unless its intent has changed since seen was read.
func (r *reconciler) report(ctx context.Context, seen Cluster, change func(*store.Tx, *Cluster) error) error {
	return r.write(ctx, seen, func(tx *store.Tx, cl Cluster) error {
		if err := change(tx, &cl); err != nil {
			return err
		}
		return save(tx, cl)
	})
}

// write runs fn on the current row, unless the cluster's intent has changed since seen was read.
func (r *reconciler) write(ctx context.Context, seen Cluster, fn func(*store.Tx, Cluster) error) error {
	return r.executor.Write(ctx, func(tx *store.Tx) error {
		cl, err := Get(tx, seen.ID)
		if errors.Is(err, store.ErrNotFound) || err == nil && cl.Generation != seen.Generation {
			return executor.ErrOutdated
		}
		if err != nil {
			return err
		}
		return fn(tx, cl)
	})
}

func (r *reconciler) reportIssue(ctx context.Context, seen Cluster, current issue) error {
	if current == (issue{seen.IssueCode, seen.IssueMessage}) {
		return nil
	}
	return r.report(ctx, seen, func(_ *store.Tx, cl *Cluster) error {
		cl.IssueCode, cl.IssueMessage = current.code, current.message
		return nil
	})
}

func (r *reconciler) observe(ctx context.Context, m Member) (observation, error) {
	seen := observation{member: m.ID}
	err := r.executor.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if seen.machine, err = fleet.GetStatus(tx, m.ID); err == nil {
			seen.forward, err = fleet.GetForward(tx, m.ClusterID)
		}
		return err
	})
	if err != nil || seen.machine.Phase != fleet.Running {
		return seen, err
	}
	if seen.notReady = controlplane.Ready(ctx, r.executor.Kube); ctx.Err() != nil {
		return seen, ctx.Err()
	}
	if seen.programs, err = r.Hosts.Programs(ctx, m.ID); err != nil {
		seen.notReady = errors.Join(seen.notReady, err)
	}
	return seen, nil
}

func (r *reconciler) create(ctx context.Context, cl Cluster, m Member) (time.Duration, error) {
	seen, err := r.observe(ctx, m)
	if err != nil {
		return 0, err
	}
	if seen.machine.Phase == fleet.Running && seen.notReady == nil {
		seen.notReady = r.bootstrap(ctx, cl, m)
	}
	cl.Deadline = binding(cl.Deadline, r.began)
	switch next := nextStep(seen, cl.Deadline, r.Calls.Now()); next.kind {
	case startDeadline:
		return 0, r.report(ctx, cl, func(_ *store.Tx, cl *Cluster) error {
			cl.Deadline = r.Calls.Now().Add(creationTime)
			return nil
		})
	case stopDeadline:
		return 0, r.report(ctx, cl, func(_ *store.Tx, cl *Cluster) error {
			cl.Deadline = time.Time{}
			return nil
		})
	case activate:
		return 0, r.report(ctx, cl, func(_ *store.Tx, cl *Cluster) error {
			cl.Status, cl.Deadline = Active, time.Time{}
			cl.Endpoint = "https://" + net.JoinHostPort(r.PublicHost, strconv.Itoa(int(seen.forward.Port)))
			return nil
		})
	case fail:
		return 0, r.report(ctx, cl, func(tx *store.Tx, cl *Cluster) error { return giveUp(tx, cl, next.issue) })
	}
	if cl.Deadline.IsZero() {
		return 0, nil // the host's report wakes it
	}
	return pollWhileStarting(cl.Deadline, r.Calls.Now()), nil
}

func (r *reconciler) bootstrap(ctx context.Context, cl Cluster, m Member) error {
	if !r.bootstrapped {
		var group errgroup.Group
		group.Go(func() error { return controlplane.Bootstrap(ctx, r.executor.Kube, []netip.Addr{m.Address}) })
		for _, h := range r.Hooks {
			if h.Bootstrap != nil {
				group.Go(func() error { return h.Bootstrap(ctx, r.executor, cl) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		r.bootstrapped = true
	}
	return controlplane.TakesPods(ctx, r.executor.Kube)
}

// giveUp fails a cluster. Stopping its machines revokes their credentials and keeps their logs.
func giveUp(tx *store.Tx, cl *Cluster, why issue) error {
	cl.Status, cl.Deadline, cl.IssueCode, cl.IssueMessage = Failed, time.Time{}, why.code, why.message
	_, err := retireMachines(tx, cl.ID, fleet.Stop)
	return err
}

// finishUpdate ends an update of settings. Those are rows, so they have held since their commit.
func (r *reconciler) finishUpdate(ctx context.Context, cl Cluster) error {
	return r.report(ctx, cl, func(tx *store.Tx, cl *Cluster) error {
		cl.Status = Active
		running, err := eksapi.RunningUpdate(tx, cl.ID)
		if err != nil || running == nil {
			return err
		}
		if err := finishLogging(cl, *running); err != nil {
			return err
		}
		return eksapi.FinishUpdate(tx, running.ID, nil)
	})
}

func (r *reconciler) watchHealth(ctx context.Context, cl Cluster, m Member) (time.Duration, error) {
	seen, err := r.observe(ctx, m)
	if err != nil {
		return 0, err
	}
	again := unhealthyPoll
	if seen.healthy() {
		again = healthyPoll
		// A control plane that is in trouble is not also restarted.
		if err := r.rotateKey(ctx, cl, m); err != nil {
			return 0, err
		}
	}
	// A changed message alone is not announced, or an outage would be probed without a pause.
	if health := seen.health(); health.code == cl.IssueCode && health.message != cl.IssueMessage {
		return again, r.write(ctx, cl, func(tx *store.Tx, cl Cluster) error {
			cl.IssueMessage = health.message
			return clusters.Update(tx, cl)
		})
	}
	return again, r.reportIssue(ctx, cl, seen.health())
}
