package fargate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// refusedPoll is how often a pod is tried again whose role or subnets are in the way. Neither sends a notice.
const refusedPoll = 5 * time.Second

// reconciler is Fargate in one cluster, under one epoch.
type reconciler struct {
	*Service
	executor *executor.Executor
}

// Task is a cluster's Fargate scheduler. It runs while the cluster is serving.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	r := &reconciler{s, e}
	var (
		controller *reconcile.Controller
		watches    sync.WaitGroup
	)
	defer watches.Wait()
	// The watches begin once the API server has answered, or they would be deep in their backoff by then.
	watch := sync.OnceFunc(func() {
		wake := func(string) { controller.Wake(e.ClusterID) }
		watches.Go(func() { client.Pods.In(e.Kube, "").Watch(ctx, ownPods, wake) })
		watches.Go(func() { client.Nodes.In(e.Kube, "").Watch(ctx, ownNodes, wake) })
	})
	controller = reconcile.New(reconcile.Config{
		Name: "fargate", DB: e.DB, Log: e.Log,
		Keys: func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) {
			seen, err := r.observe(ctx)
			if err != nil {
				return 0, err
			}
			watch()
			return r.act(ctx, seen)
		},
		Subscriptions: []reconcile.Subscription{{Topic: changed, Key: e.ClusterID}, {Topic: fleet.OwnerReported, Key: e.ClusterID}},
	})
	controller.Run(ctx)
}

// act takes one step for each worker, pod and profile. One's failure holds no other back.
func (r *reconciler) act(ctx context.Context, seen snapshot) (again time.Duration, err error) {
	note := func(wait time.Duration, failure error) {
		if wait > 0 && (again == 0 || wait < again) {
			again = wait
		}
		err = errors.Join(err, failure)
	}
	for _, w := range seen.workers {
		next, wait := w.next(r.Clock.Now(), time.Now())
		if failure := r.take(ctx, next, w, seen.cluster.Scope); failure != nil {
			note(0, fmt.Errorf("worker %s of %s/%s: %s: %w", w.ID, w.Namespace, w.PodName, next, failure))
		}
		note(wait, nil)
	}
	for _, pod := range seen.waiting {
		note(r.schedule(ctx, seen, pod))
	}
	for _, p := range seen.profiles {
		switch {
		case p.Status == creating:
			note(0, r.activate(ctx, seen, p))
		case p.Status == deleting && seen.drained(p):
			note(0, r.remove(ctx, seen, p))
		}
	}
	return again, err
}

func (r *reconciler) schedule(ctx context.Context, seen snapshot, pod *corev1.Pod) (time.Duration, error) {
	if seen.abandoned(pod) {
		return 0, r.deletePod(ctx, pod) // its controller makes one that can run elsewhere
	}
	if len(pod.Spec.SchedulingGates) > 0 {
		return 0, nil
	}
	size, refusal := fit(pod, r.Booter.Host)
	if refusal != "" {
		return 0, r.refuse(ctx, pod, refusal)
	}
	refusal, err := refusalOf(r.write(ctx, func(tx *store.Tx) error { return r.launch(tx, seen.cluster.ID, pod, size) }))
	if refusal != "" {
		return refusedPoll, r.refuse(ctx, pod, refusal)
	}
	return 0, err
}

func (r *reconciler) activate(ctx context.Context, seen snapshot, p profile) error {
	if err := r.Access.MapFargateRole(ctx, r.executor, seen.cluster, p.RoleARN); err != nil {
		return fmt.Errorf("adding %s to aws-auth: %w", p.RoleARN, err)
	}
	return r.write(ctx, func(tx *store.Tx) error {
		return tx.Exec("UPDATE eks_fargate_profiles SET status = $2 WHERE id = $1 AND status = $3", p.ID, active, creating)
	})
}

// remove can trust the snapshot about who shares the role, because no profile is made or deleted while this one is DELETING.
func (r *reconciler) remove(ctx context.Context, seen snapshot, p profile) error {
	last := !seen.sharesRole(p)
	if last {
		if err := r.Access.UnmapFargateRole(ctx, r.executor, seen.cluster, p.RoleARN); err != nil {
			return fmt.Errorf("removing %s from aws-auth: %w", p.RoleARN, err)
		}
	}
	return r.write(ctx, func(tx *store.Tx) error {
		if last {
			if err := r.Access.DismissFargateRole(tx, seen.cluster, p.RoleARN); err != nil {
				return err
			}
		}
		return errors.Join(eksapi.RemoveResource(tx, p.ARN), profiles.Delete(tx, p.ID))
	})
}

// write also wakes the reconciler for its next step.
func (r *reconciler) write(ctx context.Context, fn func(*store.Tx) error) error {
	return r.executor.Write(ctx, func(tx *store.Tx) error {
		tx.Notify(changed, r.executor.ClusterID)
		return fn(tx)
	})
}
