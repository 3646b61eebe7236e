package server

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// patchTimeout is how long a patch waits to learn what became of its evictions.
const patchTimeout = time.Minute

func (b backend) PatchFargate(ctx context.Context, name, namespace, pod string) ([]operator.PatchedPod, error) {
	cl, err := b.findCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patchTimeout)
	defer cancel()
	outcomes, err := b.fargate.Patch(ctx, cl.ID, namespace, pod)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, operator.Refusef("cluster %s has not answered every eviction in %s; the patch goes on when it does", cl.Name, patchTimeout)
	case err == nil && len(outcomes) == 0:
		return nil, operator.Refusef("cluster %s has no Fargate pod that matches", cl.Name)
	}
	var pods []operator.PatchedPod
	for _, o := range outcomes {
		pods = append(pods, operator.PatchedPod{Namespace: o.Namespace, Name: o.Pod, Node: o.Node, ScheduledTermination: o.TerminationAt, Refusal: o.Refusal})
	}
	return pods, err
}

func (b backend) findCluster(ctx context.Context, nameOrARN string) (cluster.Cluster, error) {
	all, err := store.Load(ctx, b.db, cluster.All)
	switch all = slices.DeleteFunc(all, func(cl cluster.Cluster) bool { return cl.Name != nameOrARN && cl.ARN() != nameOrARN }); {
	case err != nil:
		return cluster.Cluster{}, err
	case len(all) == 0:
		return cluster.Cluster{}, operator.Refusef("there is no cluster %q; `slipway status` shows them", nameOrARN)
	case len(all) > 1:
		return cluster.Cluster{}, operator.Refusef("%d clusters are called %s; give an ARN, such as %s", len(all), nameOrARN, all[0].ARN())
	}
	return all[0], nil
}
