package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Nothing announces that an API server has become ready or has stopped answering, so it is polled.
const (
	startingPoll  = 25 * time.Millisecond
	unhealthyPoll = 500 * time.Millisecond
	healthyPoll   = 15 * time.Second
)

// reconciler is one executor's work on its cluster.
type reconciler struct {
	Config
	executor *executor.Executor
	ahead    *ahead
	began    time.Time // by the service clock
	// watchedSince is the same moment in real time.
	watchedSince time.Time
	probes       probes
	// bootstrapped only spares repeats; after a restart the bootstrap simply runs again.
	bootstrapped bool
	takesPods    bool // it has seen that, and so has no more to wait for than readiness
	startedCold  bool // it has seen the API server before that was ready
	founded      bool // it launched the members itself, so no other build of Slipway has written to their etcd
}

// Task drives a cluster from its creation to the end of its deletion.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	r := &reconciler{Config: s.config, executor: e, ahead: &s.ahead, began: s.config.Calls.Now(), watchedSince: time.Now()}
	defer r.probes.keep(func(string) bool { return false })
	var loops sync.WaitGroup
	defer loops.Wait()
	run := func(name string, step func(context.Context, string) (time.Duration, error), topics ...store.Topic) {
		config := reconcile.Config{
			Name: name, DB: e.DB, Log: e.Log, Reconcile: step,
			Keys: func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		}
		for _, topic := range topics {
			config.Subscriptions = append(config.Subscriptions, reconcile.Subscription{Topic: topic, Key: e.ClusterID})
		}
		loops.Go(func() { reconcile.New(config).Run(ctx) })
	}
	run("cluster", r.reconcile, Changed, fleet.OwnerReported)
	run("kubernetes-endpoints", r.advertise, Changed)
	run("snapshots", r.keepSnapshots, Changed, fleet.OwnerReported, fleet.SnapshotChanged)
}

func (r *reconciler) reconcile(ctx context.Context, id string) (time.Duration, error) {
	var cl Cluster
	var all []Member
	var recovery *Recovery
	err := r.executor.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if cl, err = Get(tx, id); err != nil {
			return err
		}
		if all, err = Members(tx, id); err != nil {
			return err
		}
		recovery, err = runningRecovery(tx, id)
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound) || cl.Status == Failed:
		return 0, nil
	case err != nil:
		return 0, err
	case cl.Status == Deleting:
		return r.tearDown(ctx, cl)
	case recovery != nil:
		return r.recover(ctx, cl, *recovery)
	case len(all) == 0:
		return 0, r.found(ctx, cl)
	}
	p, err := r.look(ctx, cl)
	if err != nil {
		return 0, err
	}
	if cl.Status == Creating {
		return r.create(ctx, cl, p)
	}
	return r.serve(ctx, cl, p)
}

// serve looks after a cluster that has been ACTIVE. Repair goes on during an update.
func (r *reconciler) serve(ctx context.Context, cl Cluster, p plane) (time.Duration, error) {
	stepped, obstacle, err := r.tend(ctx, cl, &p)
	if err != nil || stepped {
		return 0, err
	}
	// A lone member is expected to be away during an update.
	if cl.Status == Active || cl.Replicated() {
		if err := r.showHealth(ctx, cl, cmp.Or(p.health(cl, time.Now()), obstacle)); err != nil {
			return 0, err
		}
	}
	switch {
	case cl.Status == Updating:
		return r.followUpdate(ctx, cl, p)
	case !p.whole(cl):
		return unhealthyPoll, nil
	case p.locked == issue{}:
		// A control plane that is in trouble is not also restarted.
		err = r.rotateKey(ctx, cl)
	}
	if cl.Replicated() {
		return memberPoll, err
	}
	return reconcile.NextMultiple(healthyPoll), err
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

func (r *reconciler) create(ctx context.Context, cl Cluster, p plane) (time.Duration, error) {
	seen := p.slowestFounder()
	if seen.machine.Phase == fleet.Running && controlplane.TakesWrites(seen.notReady) {
		if seen.notReady == nil {
			seen.notReady = r.finishStart(ctx, cl, p, &seen)
		} else if r.useIdleStart(ctx, cl, p) {
			return time.Millisecond, nil
		}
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
	return pollWhileStarting(cl, cl.Deadline, r.Calls.Now()), nil
}

// giveUp fails a cluster. Stopping its machines revokes their credentials and keeps their logs.
func giveUp(tx *store.Tx, cl *Cluster, why issue) error {
	cl.Status, cl.Deadline, cl.IssueCode, cl.IssueMessage = Failed, time.Time{}, why.code, why.message
	_, err := retireMachines(tx, cl.ID, fleet.Stop)
	return err
}

// finishUpdate ends an update of settings. Those that no member needs have held since their commit.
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

func (r *reconciler) showHealth(ctx context.Context, cl Cluster, health issue) error {
	// A changed message alone is not announced, or an outage would be probed without a pause.
	if health.code == cl.IssueCode && health.message != cl.IssueMessage {
		return r.write(ctx, cl, func(tx *store.Tx, cl Cluster) error {
			cl.IssueMessage = health.message
			return clusters.Update(tx, cl)
		})
	}
	return r.reportIssue(ctx, cl, health)
}
