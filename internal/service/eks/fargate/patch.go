package fargate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/drain"
	"github.com/slipway-k8s/slipway/internal/store"
)

// terminationNotice is how long after a refused eviction a patch takes the pod anyway.
const terminationNotice = 3 * 24 * time.Hour

// Patched is what a patch did to one pod.
type Patched struct {
	Namespace, Pod, Node string
	// These are zero for a pod that was evicted.
	TerminationAt time.Time
	Refusal       string
}

// Patch evicts a cluster's Fargate pods, as AWS does to patch their workers: all of them, or those with
// the namespace and the name that are not empty. It returns once each eviction has been tried.
// If ctx ends first, the patch still goes on. A termination that is already scheduled keeps its time.
func (s *Service) Patch(ctx context.Context, clusterID, namespace, pod string) ([]Patched, error) {
	news := make(chan struct{}, 1)
	defer s.DB.Subscribe(changed, func(string) {
		select {
		case news <- struct{}{}:
		default:
		}
	})()
	var chosen []podWorker
	err := s.DB.Write(ctx, func(tx *store.Tx) (err error) {
		chosen, err = markForPatch(tx, clusterID, namespace, pod)
		return err
	})
	if err != nil {
		return nil, err
	}
	outcomes := make([]Patched, len(chosen))
	for i, w := range chosen {
		if outcomes[i], err = s.awaitEviction(ctx, w, news); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func markForPatch(tx *store.Tx, clusterID, namespace, pod string) ([]podWorker, error) {
	all, err := workersOf(tx, clusterID)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(all, func(w podWorker) bool {
		return namespace != "" && w.Namespace != namespace || pod != "" && w.PodName != pod
	})
	for _, w := range chosen {
		w.Patching = true
		if err := workers.Update(tx, w); err != nil {
			return nil, err
		}
	}
	tx.Notify(changed, clusterID)
	return chosen, nil
}

func (s *Service) awaitEviction(ctx context.Context, w podWorker, news <-chan struct{}) (Patched, error) {
	outcome := Patched{Namespace: w.Namespace, Pod: w.PodName, Node: w.NodeName}
	for {
		current, err := store.Load(ctx, s.DB, func(tx *store.Tx) (podWorker, error) { return workers.Get(tx, w.ID) })
		switch {
		case errors.Is(err, store.ErrNotFound), err == nil && !current.Patching:
			return outcome, nil
		case err != nil, !current.TerminationAt.IsZero():
			outcome.TerminationAt, outcome.Refusal = current.TerminationAt, current.Refusal
			return outcome, err
		}
		select {
		case <-news:
		case <-ctx.Done():
			return outcome, ctx.Err()
		}
	}
}

// evictForPatch schedules the pod's termination if its eviction is refused.
func (r *reconciler) evictForPatch(ctx context.Context, w sighting) error {
	refusal, err := drain.EvictPod(ctx, r.executor.Kube, w.pod)
	if refusal == "" {
		return err
	}
	return r.write(ctx, func(tx *store.Tx) error { return r.scheduleTermination(tx, w, refusal) })
}
