package fargate

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/drain"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// take performs a step. Each is safe to repeat.
func (r *reconciler) take(ctx context.Context, next step, w sighting, scope api.Scope) error {
	switch next {
	case rest:
	case bindPod:
		return r.bind(ctx, w)
	case showProblem:
		return r.refuse(ctx, w.pod, "The pod's worker cannot start: "+w.report.Problem)
	case startTimer:
		return r.write(ctx, func(tx *store.Tx) error {
			current, err := workers.Get(tx, w.ID) // a patch may have marked it since
			if err != nil {
				return err
			}
			current.JoinDeadline = r.Clock.Now().Add(joinTimeout)
			return workers.Update(tx, current)
		})
	case giveUp:
		return errors.Join(r.explainTimeout(ctx, w), r.take(ctx, destroy, w, scope))
	case drainPod:
		_, err := drain.EvictPod(ctx, r.executor.Kube, w.pod)
		return err
	case patchPod:
		return r.evictForPatch(ctx, w)
	case expelPod:
		if refusal, err := drain.EvictPod(ctx, r.executor.Kube, w.pod); refusal == "" {
			return err
		}
		return r.deletePod(ctx, w.pod)
	case endPatch:
		return r.write(ctx, func(tx *store.Tx) error {
			return tx.Exec("UPDATE eks_fargate_workers SET patching = $2 WHERE id = $1", w.ID, false)
		})
	case destroy:
		return r.write(ctx, func(tx *store.Tx) error { return fleet.SetDesire(tx, w.ID, fleet.Destroy) })
	case buryPod:
		// A finalizer may keep the pod for long, and must not keep the worker.
		if err := r.deletePodAtOnce(ctx, w.pod); err != nil {
			return err
		}
		w.pod = nil
		return r.take(ctx, w.afterMachine(), w, scope)
	case deleteNode:
		return unlessSuperseded(client.Nodes.In(r.executor.Kube, "").Delete(ctx, w.node.Name, w.node.UID))
	case forget:
		return r.write(ctx, func(tx *store.Tx) error {
			return errors.Join(r.EC2.DeleteManagedInterface(r.Calls.AsService(tx, servicePrincipal, scope), w.InterfaceID), workers.Delete(tx, w.ID))
		})
	}
	return nil
}

// explainTimeout tells a pod why its worker is given up.
func (r *reconciler) explainTimeout(ctx context.Context, w sighting) error {
	way, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (topology.Verdict, error) { return cluster.WayFrom(tx, w.ID) })
	return errors.Join(err, r.refuse(ctx, w.pod, w.timeout(way)))
}

// timeout names the route or rule that kept the worker from its cluster, if one did.
func (s sighting) timeout(way topology.Verdict) string {
	cause := "Its node " + s.NodeName + " did not become Ready."
	if blocked := way.Err(); blocked != nil {
		cause = "Its node cannot reach the API server: " + blocked.Error() + "."
	}
	return "Pod provisioning timed out (will retry) for pod: " + s.Namespace + "/" + s.PodName + ". " + cause
}
